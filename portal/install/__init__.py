"""What an operator runs once: manifests, admission policies, the realm, the chart's values, and `doctor`."""
