"""A real Kubernetes node for the local stack, shut into namespaces of its own so that the host stays as it is."""
