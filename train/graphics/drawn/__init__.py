"""Graphics that are drawn for training, so that the role of each line is known."""
