"""The audit trail. Services write it themselves, so background work is in it too."""
