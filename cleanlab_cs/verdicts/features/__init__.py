"""Arithmetic on features that several verdicts share: scaling, neighbours and linear models."""
