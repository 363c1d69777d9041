"""What each labeling tool imports. A writer fills a folder, and returns the steps that follow."""
