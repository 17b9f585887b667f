"""A tenant's blocks as an annotation of their CR, so that a restored database gets them back."""

import json
from collections.abc import Mapping
from contextlib import suppress

from core.actor import CLUSTER
from core.audit.models import record
from core.kube import metadata
from core.kube.kinds import Object, annotations_of
from core.text import printable
from tenants.enrolment.models import Block
from tenants.models import Tenant
from workspaces.models import Workspace


def annotation(tenant: Tenant, live: Object | None) -> str:
    """Once there, it stays as `[]`, so that a restored database learns that the last block was lifted."""
    names = sorted(block.workspace.name for block in tenant.blocks.all())
    return json.dumps(names) if names or (live and metadata.BLOCKED_FROM in annotations_of(live)) else ""


def recover(tenant: Tenant, annotations: Mapping[str, str]) -> None:
    """An annotation that is missing or unreadable lifts no block."""
    listed = None
    with suppress(ValueError, RecursionError):
        listed = json.loads(annotations.get(metadata.BLOCKED_FROM, ""))
    if not isinstance(listed, list) or not all(isinstance(name, str) for name in listed):
        return
    names, blocks = set(map(printable, listed)), Block.objects.filter(tenant=tenant)
    for block in blocks.exclude(workspace__name__in=names).select_related("workspace"):
        record(CLUSTER, "unblock", tenant.kind, tenant.name, workspace=block.workspace.name)
        block.delete()
    for workspace in Workspace.objects.filter(name__in=names).exclude(pk__in=blocks.values("workspace")):
        Block.objects.create(tenant=tenant, workspace=workspace, blocked_by=CLUSTER.name)
        record(CLUSTER, "block", tenant.kind, tenant.name, workspace=workspace.name)
