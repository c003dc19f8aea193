"""CLIP on a Triton server: the model repository, its configs and the client."""
