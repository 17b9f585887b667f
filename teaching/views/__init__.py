"""The pages in which a manager runs a workspace."""
