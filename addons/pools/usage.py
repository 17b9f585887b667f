"""Whose hours a claimed server's are."""

from collections.abc import Collection, Iterable

from addons.pools.models import Claim


def holders(pods: Collection[str]) -> Iterable[tuple[int, str, int]]:
    """The oldest first, since a server whose hand-over failed can go to someone else."""
    claims = Claim.objects.filter(server_name__in=pods).exclude(tenant=None)
    return claims.values_list("workspace__namespace", "server_name", "tenant")
