"""What people see and answer: report files, pages, labeling tools and the corrected dataset."""
