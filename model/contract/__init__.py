"""The values that pass between the parts, and to callers. None of them needs PyTorch."""
