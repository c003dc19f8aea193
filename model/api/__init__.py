"""What the service sends, and a client for it. Nothing here imports PyTorch."""
