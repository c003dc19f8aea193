"""How true a caption is of an image or a video."""
