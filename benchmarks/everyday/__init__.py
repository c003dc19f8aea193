"""Pictures drawn at random from public sites, and a blind reading of their captions."""
