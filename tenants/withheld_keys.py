"""A lapsed or suspended tenant's keys in their CR.

CrownLabs' bastion serves whatever is in `spec.publicKeys`, so the keys leave it. They wait in an annotation, since the
cluster must be enough to recover from.
"""

import json
from collections.abc import Mapping
from contextlib import suppress

from django.conf import settings

from core.kube import metadata
from tenants.models import Tenant

MAX_ANNOTATION = 128 * 1024  # the API server allows 256 KiB for all, and a CR that it refused would keep its keys


def applies_to(tenant: Tenant) -> bool:
    """Not to keys that a GitOps file owns: it would put them back.

    `kubectl` cannot remove a withheld key, and a stolen key is a common reason to suspend. So a suspension withholds
    them only where there is a bastion that reads the CR.
    """
    is_barred = tenant.lapsed_at or (tenant.suspended_at and settings.PORTAL_CROWNLABS)
    return bool(is_barred) and not tenant.file_owns("publicKeys")


def in_spec(tenant: Tenant) -> list[str]:
    return [] if applies_to(tenant) else [key.line for key in tenant.keys.all()]


def annotation(tenant: Tenant) -> str:
    text = json.dumps([key.line for key in tenant.keys.all()]) if applies_to(tenant) else ""
    return text if len(text) <= MAX_ANNOTATION else "null"


def read(annotations: Mapping[str, str]) -> list[str] | None:
    """None if the annotation is unreadable, or the keys were too long for it. A CR without it withholds none."""
    with suppress(ValueError, TypeError, RecursionError):
        lines = json.loads(annotations.get(metadata.WITHHELD_KEYS, "[]"))
        "".join(lines).encode()  # each must be text, and JSON can spell half a surrogate pair
        return lines if isinstance(lines, list) else None
    return None
