"""Writes the files that labeling tools import.

Each tool has a `write` function, which fills `folder` and returns the steps that the user takes
next. That folder is temporary, and `shown` is the name that it will have.
"""
