"""Trains the two heads of `--boxes`, and runs them. They are small, and stay on the CPU."""
