"""Who may work in which namespace. It reads only the database, so that an open stream can ask again and again.

Being an admin opens nothing here. The support role opens only what was shared with the help desk.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from core.actor import Actor
from core.audit.models import AuditEntry, record
from core.errors import Forbidden, NotFound
from core.prepared import Argument, first, prepared
from core.sync.models import ManagedNamespace
from tenants import exams
from tenants.enrolment import access as enrolment
from tenants.enrolment.models import Membership, Role
from tenants.models import StaffShare, Tenant
from workspaces.models import Workspace

VISIT = "visit namespace"
ONE_VISIT = timedelta(minutes=10)  # within it, the same person doing the same is noted once


@dataclass(frozen=True)
class NamespaceAccess:
    namespace: ManagedNamespace
    title: str
    may_write: bool
    as_staff: bool
    workspace: Workspace | None = None  # the course through which it is open
    share: StaffShare | None = None
    is_exam: bool = False  # of an exclusive exam that is open: all else is closed to someone who sits one

    @property
    def may_download(self) -> bool:
        return self.may_write or bool(self.share and self.share.may_download)


# For the apps above this one. The actor is an active tenant. What is not `usable` is dropped here.
own_sources: list[Callable[[Actor], Iterable[NamespaceAccess]]] = []  # further namespaces of one's own
staff_sources: list[Callable[[Actor, ManagedNamespace], NamespaceAccess | None]] = []  # other people's


def home_of(tenant: Tenant) -> ManagedNamespace:
    """Where their programs run. Under CrownLabs' rules the personal namespace takes only Instances."""
    return tenant.sandbox if settings.PORTAL_CROWNLABS else tenant.personal


def active_tenant(actor: Actor) -> Tenant | None:
    return first(_active(actor.tenant_id)) if actor.tenant_id else None


@prepared
def _active(pk: Argument) -> QuerySet[Tenant]:
    tenants = Tenant.objects.filter(pk=pk, deleted_at=None, suspended_at=None)
    return tenants.select_related("personal", "sandbox").order_by()


def own(tenant: Tenant) -> list[NamespaceAccess]:
    """The personal namespace and the sandbox, as far as they are open."""
    titles = {} if settings.PORTAL_CROWNLABS else {tenant.personal: _("Personal space")}
    if tenant.create_sandbox:
        titles[tenant.sandbox] = _("Sandbox")
    return [
        NamespaceAccess(one, title, True, False) for one, title in titles.items() if one.usable and not tenant.in_exam
    ]


def reachable(actor: Actor) -> list[NamespaceAccess]:
    """The actor's own namespaces that are open now."""
    tenant = active_tenant(actor)
    return [*own(tenant), *_from_sources(actor, tenant)] if tenant else []


def _from_sources(actor: Actor, tenant: Tenant) -> list[NamespaceAccess]:
    found = (one for source in own_sources for one in source(actor))
    return [one for one in found if one.namespace.usable and (one.is_exam or not tenant.in_exam)]


def require(actor: Actor, namespace_name: str, *, write: bool = False, files: bool = False) -> NamespaceAccess:
    """`write` is for whatever can change something there, which includes a shell and a request to a pod.

    `files` is for reading a volume.
    """
    tenant = active_tenant(actor)
    found = tenant and (
        _named(own(tenant), namespace_name)
        or _named(_from_sources(actor, tenant), namespace_name)
        or (None if tenant.in_exam else _as_staff(actor, namespace_name))
    )
    if not found and tenant and tenant.in_exam:
        raise exams.refusal(tenant)  # for every name alike, so it gives none away
    if actor.is_support and (not found or (found.share and not found.may_write)):
        owner = Tenant.objects.filter(Q(personal__name=namespace_name) | Q(sandbox__name=namespace_name)).first()
        at_desk = shared_with_help_desk(owner) if owner else None
        if at_desk and at_desk.namespace.name == namespace_name and (not found or at_desk.may_download):
            found = at_desk
    if not found:
        raise NotFound(_("There is no such space, or it is not open to you."))
    if write and not found.may_write:
        raise Forbidden(_("You may look at this space, but not change anything in it."))
    if files and not found.may_download:
        raise Forbidden(_("You may look at this space, but not download its files."))
    return found


def shared_with_help_desk(tenant: Tenant) -> NamespaceAccess | None:
    share = next((one for one in tenant.current_shares if one.with_help_desk), None)
    if share and tenant.active and _named(own(tenant), home_of(tenant).name):
        return NamespaceAccess(home_of(tenant), tenant.display_name, False, True, share=share)
    return None


def _named(accesses: list[NamespaceAccess], name: str) -> NamespaceAccess | None:
    return next((one for one in accesses if one.namespace.name == name), None)


def _as_staff(actor: Actor, name: str) -> NamespaceAccess | None:
    namespace = ManagedNamespace.objects.filter(name=name).first()
    if not namespace or not namespace.usable:
        return None
    if namespace.owner_kind == Tenant.kind:
        shared = _shared(actor, Membership.objects.filter(tenant__name=namespace.owner_name))
        return _named(sorted(shared, key=lambda one: not one.may_write), name)
    return next(filter(None, (source(actor, namespace) for source in staff_sources)), None)


def shared_with(actor: Actor) -> list[NamespaceAccess]:
    """What the members of the actor's courses have opened to their staff."""
    if not (tenant := active_tenant(actor)) or tenant.in_exam:
        return []
    return _shared(actor, Membership.objects.all())


def _shared(actor: Actor, memberships: QuerySet[Membership]) -> list[NamespaceAccess]:
    sharing = (
        memberships.filter(workspace_id__in=enrolment.staffed_workspaces(actor).values("name"))
        .filter(tenant__deleted_at=None, tenant__suspended_at=None)
        .exclude(tenant__shares={})
        .exclude(role=Role.CANDIDATE)
        .exclude(tenant_id=actor.tenant_id or 0)
        .select_related("tenant__personal", "tenant__sandbox", "workspace")
    )
    found = []
    for membership in sharing:
        tenant, workspace = membership.tenant, membership.workspace
        share = next((one for one in tenant.current_shares if one.workspace == membership.workspace_id), None)
        if share and workspace and workspace.active and _named(own(tenant), home_of(tenant).name):
            found.append(NamespaceAccess(home_of(tenant), tenant.display_name, share.may_write, True, workspace, share))
    return found


def by_whom(access: NamespaceAccess) -> dict[str, Any]:
    """For an audit entry, so that its subject is told that it was the help desk."""
    return {"helpDesk": True} if access.share and access.share.with_help_desk else {}


def note_visit(actor: Actor, access: NamespaceAccess, what: str) -> None:
    """Audit what staff do in someone else's namespace, for its owners to see. Anyone's own use is not noted.

    `what` is a verb that `visits.DEEDS` has words for, then the object if there is one: `terminal web-0`.
    """
    namespace = access.namespace
    if access.as_staff:
        details = {"namespace": namespace.name, "what": what, **by_whom(access)}
        lately = visits_to(namespace).filter(actor=actor.name, after__what=what, at__gt=timezone.now() - ONE_VISIT)
        if not lately.exists():  # often by a GET, so without the lock
            course = access.workspace.name if access.workspace else ""
            record(actor, VISIT, namespace.owner_kind, namespace.owner_name, workspace=course, after=details)


def visits_to(namespace: ManagedNamespace) -> QuerySet[AuditEntry]:
    owners = AuditEntry.objects.filter(kind=namespace.owner_kind, name=namespace.owner_name)
    return owners.filter(action=VISIT, after__namespace=namespace.name)
