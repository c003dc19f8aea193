"""Building the keyword dictionary, and teaching the decoder to use it."""
