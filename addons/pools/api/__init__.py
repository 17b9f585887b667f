"""The routes of the REST API for pools and claims."""
