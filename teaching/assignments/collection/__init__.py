"""Collecting what the teams of an assignment have made."""
