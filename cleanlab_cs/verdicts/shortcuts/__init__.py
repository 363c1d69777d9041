"""Can a class be told from the rest without looking at its subject? See `judge.py`."""
