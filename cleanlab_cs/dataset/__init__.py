"""Reads a source into a `Manifest`, opens its images with `ImageStore`, and writes datasets.

`source.py` is the entry point. Nothing here imports torch.
"""
