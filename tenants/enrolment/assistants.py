"""Where a tenant is an assistant, as an annotation of their CR, so that an empty or restored database gets it back.

It is read only when a CR is adopted, recovered from or imported. An edit to it is put back, like one to any record of
ours. Only admins can write annotations: a tenant's own role allows no write, or else the webhook refuses this one.
"""

import json
from collections.abc import Mapping
from contextlib import suppress

from core.actor import CLUSTER
from core.kube import metadata
from tenants.enrolment import memberships
from tenants.enrolment.entitlements import Entitlements
from tenants.enrolment.models import Membership, Role, ShownRole
from tenants.models import Tenant


def annotation(tenant: Tenant) -> str:
    names = Entitlements.of(tenant).assisted
    return json.dumps(sorted(names)) if names else ""


def read(annotations: Mapping[str, str]) -> list[str] | None:
    """None if it is not a list of names."""
    listed = None
    with suppress(ValueError, RecursionError):
        listed = json.loads(annotations.get(metadata.ASSISTANT_IN, "[]"))
    return listed if isinstance(listed, list) and all(isinstance(name, str) for name in listed) else None


def recover(tenant: Tenant, annotations: Mapping[str, str]) -> None:
    """It marks only entries with the role `user`. An annotation that is missing or unreadable leaves no mark."""
    names = read(annotations) or []
    for entry in Membership.objects.filter(tenant=tenant, role=Role.USER):
        if entry.assistant != (entry.workspace_id in names):
            role = Role.USER if entry.assistant else ShownRole.ASSISTANT
            memberships.store_role(CLUSTER, str(entry.workspace_id), [tenant], role)
