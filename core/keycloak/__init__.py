"""Talking to Keycloak's admin API."""
