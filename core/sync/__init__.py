"""The sync engine: the queue in the database, passes, merging, the watcher and the brake."""
