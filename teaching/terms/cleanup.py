"""Finding and deleting the tenants who have left. Deletion is the ordinary one, with its grace period and brake."""

from collections.abc import Collection
from datetime import timedelta

from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce, Lower
from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import Actor
from core.errors import Refused
from core.names import is_object_name
from core.quantity import parse
from core.sync import lifecycle
from core.transactions import writing
from tenants.enrolment.models import Membership, Role
from tenants.models import Account, Tenant

DEFAULT_DAYS, MIN_DAYS, MAX_DAYS = 365, 30, 36_500
BATCH = 500


def leavers(*, actor: Actor, days: object) -> QuerySet[Tenant]:
    """Those with no course and no sign-in or visit for so many days, longest gone first."""
    actor.require_sees_all()
    if type(days) is not int or not MIN_DAYS <= days <= MAX_DAYS:
        message = _("This must be a whole number of days from %(least)d to %(most)d.")
        raise Refused("days", message % {"least": MIN_DAYS, "most": MAX_DAYS})
    cutoff = timezone.now() - timedelta(days=days)
    # A place in an archived workspace is no course, except for a manager, who may want to restore it.
    courses = Membership.objects.filter(
        Q(workspace__archived_at=None) | Q(role=Role.MANAGER),
        workspace__created_at__isnull=False,
        workspace__deleted_at=None,
    ).exclude(~Q(role=Role.MANAGER), workspace_id__in=settings.PORTAL_BASE_WORKSPACES)
    admins = Account.objects.filter(Q(is_admin=True) | Q(is_support=True))
    # `active_at` starts as the time the row was made, which for an imported tenant is no visit.
    visited = Q(active_at__gte=cutoff) & Q(active_at__gt=F("created_at") + timedelta(minutes=1))
    return (
        Tenant.objects.annotate(gone_since=Coalesce("last_login", "created_at"))
        .filter(gone_since__lt=cutoff, deleted_at=None, gitops__isnull=True)
        .exclude(visited)
        .exclude(pk__in=courses.values("tenant_id"))
        .exclude(sub__in=admins.values("sub"))
        .exclude(username_key__in=admins.values(key=Lower("username")))
        .select_related("personal", "sandbox")
        .order_by("gone_since", "name")
    )


def holdings(tenant: Tenant) -> dict[str, int]:
    """The pods and volumes in a tenant's namespaces, as the watcher last saw them."""
    return {
        what: sum(int(parse(namespace.used.get(key, 0))) for namespace in tenant.namespaces)
        for what, key in (("pods", "pods"), ("volumes", "persistentvolumeclaims"))
    }


@writing()
def delete(*, actor: Actor, days: object, names: Collection[str]) -> list[str]:
    """Delete those of the previewed `names` who are still leavers, and say who they were."""
    actor.require_sees_all()
    actor.require_admin()
    if not 1 <= len(names) <= BATCH:
        raise Refused("names", _("Choose between 1 and %d people.") % BATCH)
    tenants = list(leavers(actor=actor, days=days).filter(name__in=[name for name in names if is_object_name(name)]))
    for tenant in tenants:
        lifecycle.delete(actor=actor.in_bulk(), row=tenant)
    return [tenant.name for tenant in tenants]
