"""`unicap search`: bring the index up to date with the folders, then rank their photos."""
