"""From a picture's `Facts` to `Draft`s of its caption. No writer needs PyTorch."""
