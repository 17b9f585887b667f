"""Rosters that keep themselves: a workspace follows a course of a learning platform, by LTI 1.3."""
