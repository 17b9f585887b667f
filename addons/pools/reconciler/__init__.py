"""Making a pool's servers match its spec. Start at `pools`."""
