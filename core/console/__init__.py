"""The parts that every screen of the Django admin is built from."""
