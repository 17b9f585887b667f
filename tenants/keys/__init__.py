"""A tenant's SSH public keys."""
