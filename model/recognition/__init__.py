"""What the image features show without the decoder: the kind of picture, proper names and things."""
