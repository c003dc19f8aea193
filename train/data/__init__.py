"""From a run's sources to the tensors of each step."""
