"""My workloads. A page is drawn from the database, and fetches what only the cluster knows as a part of its own."""
