"""`export` and `import`: Tenants and Workspaces as the YAML of their CRs."""
