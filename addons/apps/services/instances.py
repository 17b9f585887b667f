"""Starting and stopping an app. The row says what is wanted, and a worker tells the cluster."""

import secrets
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import get_text_list
from django.utils.translation import gettext as _

from addons import held_instances
from addons.apps import access, fit
from addons.apps.gateway import addresses
from addons.apps.models import App, AppEnding, AppInstance, StartStep
from core.actor import Actor, Door
from core.audit.models import record
from core.errors import Fault, Forbidden, Refused
from core.kube.manifests import INSTANCES
from core.kube.quick import QuickClient
from core.querysets import first_or_404
from core.sync import queue
from core.sync.models import ManagedNamespace
from core.transactions import editing
from tenants import access as tenant_access
from tenants import quota, sandbox
from tenants.credentials import services as credentials
from tenants.enrolment import access as enrolment
from tenants.enrolment.models import Membership
from tenants.models import Tenant
from tenants.workloads import access as workloads


def running() -> QuerySet[AppInstance]:
    return AppInstance.objects.filter(stopped_at=None)


def counted() -> QuerySet[AppInstance]:
    """Those that take one of their starter's instances. A team's come out of the team's quota."""
    return running().filter(namespace__owner_kind=Tenant.kind)


def actor_for(tenant: Tenant) -> Actor:
    return Actor(tenant.username, Door.SYSTEM, tenant_id=tenant.pk)


def start(*, actor: Actor, app: App, tenant: str | None = None, namespace: str = "") -> AppInstance:
    """Starting what runs changes nothing. Only an admin names another `tenant`; `namespace` is one of a team."""
    if tenant is not None:
        actor.require_admin()
    starter = _member(actor, app, tenant)
    place = access.place_for(actor_for(starter), app, namespace)
    present = access.instances().filter(namespace=place, name=app.object_name)
    last = present.first()
    if last and not last.stopped_at:
        return last
    if app.port and not addresses.is_on():
        raise Refused("", _("This site cannot open web apps yet. An admin must set `PORTAL_APPS_DOMAIN`."))
    if reason := fit.lacks_hours(app, place):
        raise Forbidden(reason)
    if not starter.pending and not fit.seems_to_fit(app, place, with_home=not (last and last.has_home)):
        with suppress(Fault):  # the worker looks again
            if place.usable and (reason := fit.why_not(QuickClient(), app, place)):
                raise Forbidden(reason)
    with editing(starter, app.workspace):
        app = first_or_404(App.objects.select_related("workspace").filter(pk=app.pk), _("There is no such app."))
        place = access.place_for(actor_for(starter), app, namespace)
        instance = present.first() or AppInstance(namespace=place, name=app.object_name, stopped_at=timezone.now())
        if instance.stopped_at:
            if settings.PORTAL_CROWNLABS and instance.is_personal:
                sandbox.switch(actor=actor, tenant=starter, on=True)
            credentials.open_account(actor, starter)
            begin(actor, instance, app, starter)
        return instance


def stop(*, actor: Actor, instance: AppInstance) -> None:
    """Its home folder stays."""
    with editing(instance.tenant):
        ending = AppEnding.TEACHER if access.require_stop(actor, instance) else AppEnding.STOPPED
        end(actor, AppInstance.objects.filter(pk=instance.pk), ending)


def find(*, actor: Actor, app: App, tenant: str | None = None, namespace: str = "") -> AppInstance | None:
    """The actor's own instance or that in `namespace`, if there ever was one. Staff may name a `tenant`."""
    if tenant is not None and not actor.is_admin:
        enrolment.require_staff(actor, app.workspace.name)
    where = namespace or workloads.home_of(_member(actor, app, tenant)).name
    return access.visible_instances(actor, app).filter(namespace__name=where).first()


def keep_running(*, actor: Actor, instance: AppInstance) -> None:
    """Counts as a use of it. The longest session stays as it is."""
    with editing(instance.tenant):
        access.require_use(actor, instance)
        running().filter(pk=instance.pk).update(active_at=timezone.now(), idle_stop_at=None)


def _member(actor: Actor, app: App, name: str | None) -> Tenant:
    if name is None:
        if tenant := workloads.active_tenant(actor):
            return tenant
        raise Refused("tenant", _("This account has no space of its own. Name the member whom this is for."))
    members = Membership.objects.filter(workspace_id=app.workspace.name, role__in=access.MEMBERS, tenant__name=name)
    if member := members.filter(tenant__deleted_at=None, tenant__suspended_at=None).select_related("tenant").first():
        return member.tenant
    raise Refused("tenant", _("This is no active member of the workspace."))


# What follows runs inside the caller's transaction.


def begin(actor: Actor, instance: AppInstance, app: App, starter: Tenant, *, applied: bool = False) -> None:
    """With `applied`, its Deployment runs already."""
    _require_free_instance(starter, instance.namespace)
    now = timezone.now()
    fields: dict[str, object] = {
        "app": app,
        "tenant": starter,
        "course": app.workspace.name,
        "title": app.title,
        "port": instance.port if applied else app.port,
        "idle_minutes": app.idle_minutes,
        "expires_at": now + timedelta(minutes=app.max_minutes) if app.max_minutes else None,
        # A new name each time, so that no token of an earlier run works again.
        "account": f"{instance.name}-{secrets.token_hex(6)}" if app.kubectl else "",
        **dict.fromkeys(("started_at", "active_at"), now),
        **dict.fromkeys(("stopped_at", "idle_stop_at")),
        **dict.fromkeys(("ending", "reason", "pod"), ""),
        "applied": applied,
        "step": StartStep.PREPARING,
        "grants": [],
    }
    for name, value in fields.items():
        setattr(instance, name, value)
    instance.save(update_fields=list(fields) if instance.pk else None)
    _announce(actor, "start app", [instance])


def end(actor: Actor, rows: QuerySet[AppInstance], ending: AppEnding, reason: str = "") -> None:
    if ended := list(rows.filter(stopped_at=None).select_related("namespace")):
        AppInstance.objects.filter(pk__in=[one.pk for one in ended]).update(
            stopped_at=timezone.now(), ending=ending, reason=reason, applied=False, idle_stop_at=None, pod=""
        )
        _announce(actor, "stop app", ended, ending.value)


def _require_free_instance(starter: Tenant, namespace: ManagedNamespace) -> None:
    beside = list(running().filter(namespace=namespace).values_list("title", flat=True))
    if namespace.owner_kind == Tenant.kind:
        used, limit = quota.instances(tenant_access.with_details(Tenant.objects.all()).get(pk=starter.pk))
    else:
        used, limit = len(beside), int(namespace.hard.get(INSTANCES, 0)) or len(beside) + 1
    if used >= limit:
        message = _("The quota limits how many apps and lab servers run at once: %(used)d of %(limit)d are in use.")
        advice = _("Release a lab server or stop an instance first.") if limit else _("Please tell your teacher.")
        if beside:
            advice = _("Stop %s first.") % get_text_list([_("“%s”") % title for title in beside], _("or"))
        raise Forbidden(f"{message % {'used': used, 'limit': limit}} {advice}")


def _announce(actor: Actor, action: str, changed: list[AppInstance], note: str = "") -> None:
    """It is audited under the namespace's owner, so that it is part of their history and goes with it."""
    for instance in changed:
        owner, after = instance.namespace.owner, {"name": instance.title, "namespace": instance.namespace.name}
        record(actor, action, owner.kind, owner.name, workspace=instance.course, after=after, note=note)
        queue.touch(instance)
    queue.mark_quota_due(held_instances.recount(one.tenant_id for one in changed if one.is_personal))
