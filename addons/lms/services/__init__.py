"""Registering platforms, linking their courses to workspaces, and syncing those."""
