"""Is the given label wrong? The entry point is `judge.py`, and its input is in `evidence.py`."""
