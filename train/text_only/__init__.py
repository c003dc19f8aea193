"""Training on captions that have no image."""
