"""Creating and changing tenants. Deleting, restoring and purging are in `core.sync.lifecycle`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import OperationalError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from core import bulk, dates, names
from core.actor import SYSTEM, Actor, Door
from core.audit.models import record_many
from core.errors import Forbidden, Refused
from core.fields import Cleaners, as_attributes, as_field, clean_fields
from core.kube.metadata import Owner
from core.prepared import Argument, first, prepared
from core.quota import clean_quota, keeping
from core.sync import edits, lifecycle, namespaces, queue
from core.text import clean_email, clean_flag, clean_text, clean_time
from core.transactions import editing, editing_at_once, writing
from tenants import access, sandbox
from tenants.enrolment import matching, memberships
from tenants.enrolment import services as enrolment
from tenants.enrolment.models import Role
from tenants.keys import services as keys
from tenants.models import Tenant, with_username

PROFILE = ("firstName", "lastName", "email")
VISIT_STEP = timedelta(minutes=5)


def _clean_keys(value: object) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(line, str) for line in value):
        raise Refused("publicKeys", _("This must be a list of texts."))
    return value


FIELDS: Cleaners = {
    "firstName": lambda value: clean_text("firstName", value, required=False),
    "lastName": lambda value: clean_text("lastName", value, required=False),
    "email": lambda value: "" if value == "" else clean_email("email", value),
    "lastLogin": lambda value: clean_time("lastLogin", value),
    "quota": lambda value: None if value is None else clean_quota(value, min_instances=0),
    "quotaExpiresAt": lambda value: clean_time("quotaExpiresAt", value),
    "createSandbox": lambda value: clean_flag("createSandbox", value),
    "publicKeys": _clean_keys,
    "workspaces": enrolment.clean_entries,
}


@dataclass(frozen=True)
class NewTenant:
    """All is clean, and the username and any name are free."""

    username: str
    first_name: str
    last_name: str
    email: str
    name: str = ""


def clean_username(value: object, field: str = "username") -> str:
    username = clean_text(field, value)
    if any(text.lower().startswith("system:") for text in (username, settings.PORTAL_USERNAME_PREFIX + username)):
        raise Refused(field, _("Usernames that start with `system:` are reserved by Kubernetes."))
    return username


def require_free_username(username: str, field: str = "username") -> None:
    if other := first(with_username(username.lower())):
        raise Refused(
            field, _("The username `%(username)s` belongs to `%(name)s`.") % {"username": username, "name": other.name}
        )


def insert(
    actor: Actor, username: str, name: str = "", known: Mapping[str, str] | None = None, **values: Any
) -> Tenant:
    """Add the row and reserve its names, without checking who asks. `known` has namespace names from the cluster."""
    if name:
        lifecycle.require_free_name(Tenant, name)
    require_free_username(username, "name" if name == username else "username")
    [added] = _insert_many(actor, [{"name": name, "username": username, **values}], known or {}).values()
    queue.touch(added, bulk=actor.bulk)
    return _with_namespaces(added.pk)[0]


@prepared
def _with_namespaces(pk: Argument) -> QuerySet[Tenant]:
    return Tenant.objects.filter(pk=pk).select_related("personal", "sandbox").order_by()


def create_tenants(actor: Actor, people: Sequence[NewTenant]) -> dict[str, Tenant]:
    """Many at once, by username in lower case. The caller marks them due, as enrolling them does."""
    if not people:
        return {}
    actor.require_admin()
    created = insert_wanted(actor, people)
    for base in settings.PORTAL_BASE_WORKSPACES:
        memberships.store_role(SYSTEM, base, created.values(), Role.USER)
    return created


def insert_wanted(actor: Actor, people: Sequence[NewTenant]) -> dict[str, Tenant]:
    """Only the rows, without checking who asks. They are in no workspace, not even a base one, and are not due."""
    return _insert_many(actor, [{**vars(one), "origin": Tenant.Origin.WANTED} for one in people], {})


def _insert_many(actor: Actor, rows: list[dict[str, Any]], known: Mapping[str, str]) -> dict[str, Tenant]:
    """Every tenant is born here. `rows` have the same attributes, and an empty `name` follows from the username."""
    audited = [{as_field(key): value for key, value in row.items() if key != "name"} for row in rows]
    unnamed = [row for row in rows if not row["name"]]
    wishes = [names.object_names(row["username"]) for row in unnamed]
    for row, name in zip(unnamed, bulk.free_names(Tenant, wishes, [row["name"] for row in rows]), strict=True):
        row["name"] = name
    owners = [Owner(Tenant.kind, row["name"]) for row in rows]
    reserved = (namespaces.reserve_many(prefix, owners, known.get(prefix, "")) for prefix in ("tenant", "sandbox"))
    for row, personal_id, sandbox_id in zip(rows, *reserved, strict=True):
        row.update(username_key=row["username"].lower(), personal_id=personal_id, sandbox_id=sandbox_id)
    bulk.insert(Tenant, rows)
    entries = [{"name": row["name"], "after": after} for row, after in zip(rows, audited, strict=True)]
    record_many(actor, Tenant.kind, entries, action="create")
    created = matching.by_username([row["username_key"] for row in rows])
    for tenant in created.values():
        edits.edited.send(Tenant, row=tenant, actor=actor, action="create", before={})
    return created


@writing()
def create(*, actor: Actor, name: str = "", username: str = "", fields: Mapping[str, Any]) -> Tenant:
    """Make a tenant ahead of sign-in. Give a name, a username or both; the missing one follows from the other."""
    actor.require_admin()
    name, username, cleaned = clean_new(name, username, fields)
    profile = as_attributes({field: cleaned[field] for field in PROFILE})
    tenant = insert(actor, username, name, origin=Tenant.Origin.WANTED, **profile)
    apply(actor, tenant, cleaned)
    return tenant


def clean_new(name: str, username: str, fields: Mapping[str, Any]) -> tuple[str, str, dict[str, Any]]:
    if name or not username:
        name = names.clean_name("name", name)
    cleaned = clean_fields(FIELDS, fields, required=PROFILE)
    for field in PROFILE:
        clean_text(field, cleaned[field])
    return name, clean_username(username or name), cleaned


def update(*, actor: Actor, tenant: Tenant, changes: Mapping[str, Any]) -> None:
    """Change the given fields, all or none. A field that is given its present value needs no right to change it."""
    with editing(tenant, memberships.named_workspaces([changes])):
        access.require_self_or_admin(actor, tenant)
        edits.refresh(tenant)
        if "quota" in changes:
            changes = {**changes, "quota": keeping(tenant.quota, changes["quota"])}
        cleaned = clean_fields(FIELDS, changes)
        for field, value in changed_profile(tenant, cleaned).items():
            actor.require_admin()
            if tenant.keycloak_owns_profile:
                raise Refused(field, _("Names and e-mail come from Keycloak. Change them there."))
            clean_text(field, value)
        apply(actor, tenant, cleaned)


def changed_profile(tenant: Tenant, cleaned: Mapping[str, Any]) -> dict[str, Any]:
    present = dict(zip(PROFILE, (tenant.first_name, tenant.last_name, tenant.email), strict=True))
    return {field: cleaned[field] for field in PROFILE if cleaned.get(field, present[field]) != present[field]}


def apply(actor: Actor, tenant: Tenant, cleaned: Mapping[str, Any]) -> None:
    """Store cleaned fields on a fresh row. Each part checks the right that it needs."""
    plain = as_attributes(
        {field: cleaned[field] for field in cleaned.keys() - {"publicKeys", "workspaces", "createSandbox"}}
    )
    if plain.get("quota", tenant.quota) is None:
        if plain.get("quota_expires_at"):
            raise Refused("quotaExpiresAt", _("There is no personal quota that could expire."))
        plain["quota_expires_at"] = None
    if any(getattr(tenant, attribute) != value for attribute, value in plain.items()):
        actor.require_admin()
        dates.refuse_typed_past(actor, "quotaExpiresAt", plain.get("quota_expires_at"), tenant.quota_expires_at)
        edits.edit(actor, tenant, "update", **plain)
    if "publicKeys" in cleaned:
        keys.replace_all(actor=actor, tenant=tenant, lines=cleaned["publicKeys"])
    if "workspaces" in cleaned:
        enrolment.replace_all(actor=actor, tenant=tenant, roles=cleaned["workspaces"])
    enrolment.join_base_workspaces(tenant)
    if "createSandbox" in cleaned:
        sandbox.switch(actor=actor, tenant=tenant, on=cleaned["createSandbox"])


def suspend(*, actor: Actor, tenant: Tenant, reason: str = "") -> None:
    """End all access and stop workloads. Volumes, keys and enrolments stay for `resume`."""
    with editing(tenant):
        actor.require_admin()
        reason = clean_text("reason", reason, required=False)
        edits.refresh(tenant)
        if actor.tenant_id == tenant.pk and actor.door != Door.COMMAND:
            raise Forbidden(_("You cannot suspend yourself. Ask another admin."))
        if not tenant.suspended_at:
            edits.edit(actor, tenant, "suspend", suspended_at=timezone.now(), suspended_for=reason)


def resume(*, actor: Actor, tenant: Tenant) -> None:
    with editing(tenant):
        actor.require_admin()
        edits.refresh(tenant)
        if tenant.username_key != tenant.username.lower():
            raise Refused(
                "", _("Its Keycloak account now has another tenant's username. Rebind it under a free one first.")
            )
        edits.edit(actor, tenant, "resume", suspended_at=None, suspended_for="")


def keep_alive(tenant: Tenant, *, bulk: bool = False) -> None:
    """Note a visit, which brings back an idle personal namespace. Cheap enough to call on every page.

    It waits for no other change. If one is in the way, the next page notes the visit.
    """
    now = timezone.now()
    step = min(VISIT_STEP, timedelta(seconds=settings.PORTAL_KEEP_ALIVE_SECONDS / 4) or VISIT_STEP)
    if tenant.idle or now - tenant.active_at > step:
        with suppress(OperationalError), editing_at_once(tenant):
            row = Tenant.objects.filter(pk=tenant.pk)
            queue.mark_due(row.filter(idle=True), bulk=bulk)
            row.update(active_at=now, idle=False)
            tenant.active_at, tenant.idle = now, False
