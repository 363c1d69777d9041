"""The stages of an audit, which `audit.py` runs in order, and other jobs that need a network."""
