"""What does a batch have that its reference lacks? docs/verdicts.md explains the methods.

The numbers in this folder were chosen by hand, on seeds of `benchmarks/batches.py` that
docs/results.md does not report.
"""
