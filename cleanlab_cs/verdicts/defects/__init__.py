"""Is the file too poor to use? The entry point is `judge.py`."""
