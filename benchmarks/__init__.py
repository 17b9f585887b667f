"""Measurements against real servers that are started for the purpose. `make bench` runs them."""
