"""What people answer: the review page, labeling tools, and the corrections that follow."""
