"""One file an algorithm. `table.py` pairs a selection method with a generative term."""
