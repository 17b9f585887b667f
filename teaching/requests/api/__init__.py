"""The routes of the REST API under `requests/`."""
