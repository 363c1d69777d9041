"""Turns verdicts, people's answers and flags into a plan, and the plan into a dataset.

`plan.py` is the entry point. A plan gives each row one action, one reason and one split.
"""
