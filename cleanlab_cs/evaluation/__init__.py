"""Planting label noise, and scoring a report against the truth."""
