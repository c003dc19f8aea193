"""What `add-style` learns from its captions besides the weights."""
