"""The folder that training hands to serving."""
