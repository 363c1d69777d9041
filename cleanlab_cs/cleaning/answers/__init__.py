"""People's answers, from any tool, as one list; and what they come to for each image."""
