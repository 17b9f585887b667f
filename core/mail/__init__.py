"""Mail is stored with the change that causes it (`outbox`), and a worker sends it (`delivery`)."""
