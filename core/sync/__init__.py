"""The sync engine: the queue in the database, reconciles, merging, the watcher and the brake."""
