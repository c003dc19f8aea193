"""Between text and the decoder's tokens, and text made safe to show."""
