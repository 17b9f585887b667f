"""API tokens that the portal issues."""
