"""A person: account, SSH keys, quota, namespaces."""
