"""Training the small models that read a graphic: its form, its lines' roles and its caption's worth."""
