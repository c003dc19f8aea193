"""The files that are written beside a photo: plain text, and XMP."""
