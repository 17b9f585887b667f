"""The pages of a launch, a manager's tab, and the admins' list of platforms."""
