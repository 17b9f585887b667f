"""What every route of the REST API is made of. The routes themselves are in each app's `api` package."""
