"""The parts that every page of the Django admin is built from, and the pages of this app's own tables."""

from core.admin import audit, brake, namespaces

__all__ = ["audit", "brake", "namespaces"]
