"""An audit: read, embed, screen, train, judge, write. `audit.py` has it top to bottom."""
