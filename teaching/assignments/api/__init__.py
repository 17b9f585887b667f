"""The routes of the REST API for assignments."""
