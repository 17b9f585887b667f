"""Assignments: a namespace for each team, with a quota, a starter and a time window."""
