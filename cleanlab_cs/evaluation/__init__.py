"""Measures results: plants label noise, scores verdicts and models, and compares two datasets."""
