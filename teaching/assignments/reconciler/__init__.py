"""Making the cluster match the assignments and teams, and the other way round after a restore."""
