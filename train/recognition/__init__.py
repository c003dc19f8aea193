"""Making model/extras/recognition: the vectors of its questions and names, and its head for things."""
