"""The REST API of platforms and links."""
