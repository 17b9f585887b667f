"""The routes of the REST API under `tenants/` and `me/`."""
