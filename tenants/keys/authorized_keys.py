"""The lines that let keys into an SSH server, as the CrownLabs bastion writes them: `<type> <blob> <tenant name>`."""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import NotFound
from tenants.models import SshKey, Tenant


def lines(keys: Iterable[tuple[str, str, str]]) -> str:
    """From (type, blob, tenant name). None of the three is a user's own text, so a line can carry no option."""
    return "".join(f"{kind} {blob} {tenant}\n" for kind, blob, tenant in keys)


def served(*, actor: Actor, name: str | None = None) -> str:
    """The usable keys of one active tenant, or with None of them all. Lapsed keys are not usable."""
    actor.require_sees_all()
    keys = SshKey.objects.filter(problem="", tenant__deleted_at=None, tenant__suspended_at=None, tenant__lapsed_at=None)
    if name is not None:
        if not Tenant.objects.filter(name=name).exists():
            raise NotFound(_("There is no such tenant."))
        keys = keys.filter(tenant__name=name)
    return lines(keys.order_by("tenant__name", "id").values_list("type", "blob", "tenant__name"))
