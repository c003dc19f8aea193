"""Runs over folders: `unicap caption`, and `unicap search` with the index that both of them fill."""
