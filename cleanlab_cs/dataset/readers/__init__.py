"""One reader for each kind of source. Each gives a `Manifest`, and `source.py` chooses one."""
