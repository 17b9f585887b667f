"""Who may reach a target. The database alone decides."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from addons import hooks
from addons.apps.access import MEMBERS
from addons.apps.gateway import addresses
from addons.apps.gateway.models import Target
from addons.apps.models import AppInstance
from core.actor import Actor
from core.errors import Forbidden, NotFound
from core.prepared import Argument, prepared
from core.querysets import first_or_404
from tenants.enrolment.models import Membership
from tenants.workloads import access as workloads
from tenants.workloads.access import NamespaceAccess


def require(actor: Actor, namespace: str, service: str, port: int) -> NamespaceAccess | None:
    """None if an add-on has handed the actor this one Service, in a namespace that is not theirs."""
    try:
        granted = workloads.require(actor, namespace, write=True)
    except (NotFound, Forbidden):
        if any(grants(actor, namespace, service, port) for grants in hooks.service_grants):
            return None
        raise
    if not granted.as_staff and _apps_of_other_courses(actor.tenant_id, granted.namespace.pk, service):
        raise NotFound(_("This app belongs to a workspace that you are not in."))
    return granted


@prepared
def _apps_of_other_courses(tenant: Argument, namespace: Argument, service: Argument) -> QuerySet[AppInstance, int]:
    """A worker stops an app when its owner leaves the course. Closing it does not wait for that."""
    courses = Membership.objects.filter(tenant=tenant, role__in=MEMBERS).values("workspace_id")
    named = AppInstance.objects.filter(namespace=namespace, name=service)
    return named.exclude(course__in=courses).values_list("pk", flat=True)


def require_target(actor: Actor, target: Target) -> NamespaceAccess | None:
    return require(actor, target.namespace.name, target.service, target.port)


def target_labelled(label: str) -> Target:
    targets = Target.objects.filter(label=label) if addresses.is_on() else Target.objects.none()
    return first_or_404(targets.select_related("namespace"), _("There is no such address."))
