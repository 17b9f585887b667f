"""Counters that all processes and pods add up in the database, for /metrics."""
