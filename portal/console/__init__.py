"""The operator's console: the Django admin, with every change made by a service."""
