"""What people ask of the admins: a workspace, more quota for one, or a personal quota for a while."""
