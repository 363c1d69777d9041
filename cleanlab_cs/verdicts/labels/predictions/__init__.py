"""The verdict on labels from a classifier's out-of-sample probabilities, with no features.

The numbers in this folder were chosen by hand, on cases 0 to 399 of `benchmarks/predictions.py`
and on the sets of `benchmarks/arrays.py`.
"""
