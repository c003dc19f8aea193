"""Captions put together from evidence: for graphics, names, text in a photo, and long descriptions."""
