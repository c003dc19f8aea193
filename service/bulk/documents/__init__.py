"""`unicap alt`: alt text in sites and documents."""
