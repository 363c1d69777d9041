"""Which files are copies or near relatives of each other? The entry point is `judge.py`."""
