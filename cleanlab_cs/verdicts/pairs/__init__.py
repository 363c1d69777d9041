"""How two files are related, from their pixels. The entry point is `relation.py`."""
