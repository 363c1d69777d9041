"""What people answer: the review page and the labeling tools."""
