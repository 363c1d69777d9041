"""Reads people's answers from any tool into one list, and works out their effect on each image.

`decided.py` is the entry point, and `outcome.py` holds the rules.
"""
