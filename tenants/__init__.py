"""A person: account, SSH keys, quota, namespaces."""

import core  # noqa: F401 - it keeps the names of earlier releases importable
