"""Does the image belong to none of the classes? The entry point is `judge.py`."""
