"""A folder or a CSV becomes a `Manifest`; its files become pictures. No torch here."""
