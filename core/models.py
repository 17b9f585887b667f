"""Where Django looks for this app's models."""

from core.audit.models import AuditEntry
from core.sync.models import Heartbeat, Hold, IssuedSpec, ManagedNamespace

__all__ = ["AuditEntry", "Heartbeat", "Hold", "IssuedSpec", "ManagedNamespace"]
