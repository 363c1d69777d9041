"""The steps of `audit` that need torch: each hands one layer's results to the next."""
