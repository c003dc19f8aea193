"""Captions for regions that the caller picks (Show, Control and Tell)."""
