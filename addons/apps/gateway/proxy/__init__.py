"""The process `tenant-portal gateway`. It reads no database and holds no credentials: it asks the web process.

nginx and Traefik can ask too, but only when a request begins. They could not end a WebSocket when access is withdrawn.
"""
