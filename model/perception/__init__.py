"""From a picture's features and text to its `Facts`. docs/recognition.md describes what is recognised."""
