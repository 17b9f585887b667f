"""The lab servers that go when access ends, in words. `signals` ends the claims."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from addons.pools.models import Claim
from core.losses import AccessEnd

NAMED = 3


def of(end: AccessEnd) -> list[str]:
    if end.later:
        return [_("Any lab servers in use then are deleted for good, with their files.")]
    held = Claim.objects.filter(ended_at=None)
    if end.workspace is not None:
        held = held.filter(workspace__name=end.workspace)
    if end.tenants is not None:
        held = held.filter(tenant__name__in=end.tenants)
    servers = sorted(held.values_list("server_name", flat=True))
    if not servers:
        return []
    text = ngettext(
        "%(count)d lab server in use is deleted for good, with its files (%(names)s).",
        "%(count)d lab servers in use are deleted for good, with their files (%(names)s).",
        len(servers),
    )
    return [text % {"count": len(servers), "names": ", ".join(servers[:NAMED]) + (", …" if servers[NAMED:] else "")}]
