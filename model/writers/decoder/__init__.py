"""The writer for photos, which starts from the decoder's sentences."""
