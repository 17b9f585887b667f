"""Which workspaces' members need an SSH key for a lab server."""

from collections.abc import Collection

from django.db.models import QuerySet

from addons.pools.key_delivery import speaks
from addons.pools.models import Pool
from core.prepared import Argument, prepared


@prepared
def _pools(workspaces: Argument) -> QuerySet[Pool]:
    return Pool.objects.filter(workspace__name__in=workspaces, deleted_at=None).select_related("workspace")


def with_ssh(names: Collection[str]) -> set[str]:
    pools = _pools(list(names)) if names else []
    return {pool.workspace.name for pool in pools if any(speaks(port.name, "ssh") for port in pool.plan.ports)}
