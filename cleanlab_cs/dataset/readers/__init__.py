"""From each kind of source to a `Manifest`. `dataset/source.py` chooses among them."""
