"""The part of the overview that pools add."""
