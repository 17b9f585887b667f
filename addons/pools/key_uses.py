"""Which workspaces' members need an SSH key for a lab server."""

from collections.abc import Collection

from addons.pools.key_delivery import speaks
from addons.pools.models import Pool


def with_ssh(names: Collection[str]) -> set[str]:
    pools = Pool.objects.filter(workspace__name__in=names, deleted_at=None).select_related("workspace")
    return {pool.workspace.name for pool in pools if any(speaks(port.name, "ssh") for port in pool.plan.ports)}
