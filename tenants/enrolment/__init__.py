"""A person in a workspace: memberships, invitations and rosters."""
