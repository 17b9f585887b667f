"""Finding, joining and leaving workspaces."""
