"""A folder or a CSV becomes a `Manifest`, and `ImageStore` opens its images. No torch here."""
