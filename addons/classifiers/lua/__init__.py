"""Lua 5.1 for classifiers, in a process of its own."""
