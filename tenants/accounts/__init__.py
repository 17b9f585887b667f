"""Keycloak accounts: who is signed in, which tenant is theirs, and keeping both sides in step."""
