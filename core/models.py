"""Where Django looks for this app's models."""

from core.audit.models import AuditEntry
from core.sync.models import Checkpoint, Heartbeat, Hold, IssuedSpec, ManagedNamespace, SeenVersion, UnpublishedChange

__all__ = [
    "AuditEntry",
    "Checkpoint",
    "Heartbeat",
    "Hold",
    "IssuedSpec",
    "ManagedNamespace",
    "SeenVersion",
    "UnpublishedChange",
]
