"""The admission webhook for Tenants: a server of its own, which only the API server needs to reach."""
