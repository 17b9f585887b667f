"""A course on its own, without its members."""
