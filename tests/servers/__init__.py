"""Fixtures that run real servers. Each starts when a test first asks for it."""
