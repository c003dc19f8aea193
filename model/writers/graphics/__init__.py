"""The writer for pictures that are not photos, which starts from their own text."""
