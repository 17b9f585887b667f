"""Mail is stored with the change that causes it (`outbox`) or gathered (`digests`); a worker sends it (`delivery`)."""
