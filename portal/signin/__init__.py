"""Who is calling: sign-in through Keycloak, sessions, and Keycloak access tokens."""
