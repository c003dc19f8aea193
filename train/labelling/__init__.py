"""Captions for a folder of pictures, from a larger model. docs/labelling.md describes it."""
