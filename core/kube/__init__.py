"""Talking to Kubernetes, in plain JSON."""
