"""Collects people's answers, on the local review page or through a labeling tool."""
