"""Importing and exporting the members of a workspace."""
