"""A person in a workspace: the memberships and invitations that a tenant's quota and rights depend on."""
