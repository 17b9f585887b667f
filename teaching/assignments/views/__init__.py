"""The pages of assignments: for managers, for staff, and for students."""
