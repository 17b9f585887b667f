"""The root of the REST API: who is calling, how often, and the schema. `core.api` has the parts of a route."""
