"""Who may reach a target. The database alone decides."""

from django.utils.translation import gettext as _

from addons import hooks
from addons.apps.gateway import addresses
from addons.apps.gateway.models import Target
from core.actor import Actor
from core.errors import Forbidden, NotFound
from core.querysets import first_or_404
from tenants.workloads import access as workloads
from tenants.workloads.access import NamespaceAccess


def require(actor: Actor, namespace: str, service: str, port: int) -> NamespaceAccess | None:
    """None if an add-on has handed the actor this one Service, in a namespace that is not theirs."""
    try:
        return workloads.require(actor, namespace, write=True)
    except (NotFound, Forbidden):
        if any(grants(actor, namespace, service, port) for grants in hooks.service_grants):
            return None
        raise


def require_target(actor: Actor, target: Target) -> NamespaceAccess | None:
    return require(actor, target.namespace.name, target.service, target.port)


def target_labelled(label: str) -> Target:
    targets = Target.objects.filter(label=label) if addresses.is_on() else Target.objects.none()
    return first_or_404(targets.select_related("namespace"), _("There is no such address."))
