"""The HTTP client of a running service."""
