"""The text in a picture: reading it, and finding its main line."""
