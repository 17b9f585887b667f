"""Tenants and accounts in the Django admin."""

from tenants.admin import accounts, tenants

__all__ = ["accounts", "tenants"]
