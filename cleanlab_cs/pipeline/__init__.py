"""An audit: read, embed, train, judge, write. `audit.py` has it top to bottom."""
