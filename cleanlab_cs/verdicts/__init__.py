"""Arrays in, arrays out: error probabilities, duplicates and outliers."""
