"""Judging a write to a Tenant that someone sends straight to the cluster, as CrownLabs' RBAC lets them.

It is a dry run: the services make the change as that person, in a transaction that is always rolled back. So the
rules are the portal's own. If the cluster stores the write, it reaches the database as any `kubectl` edit does.
"""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from core import names, quota, support
from core.actor import CLUSTER, Actor, Door
from core.errors import Forbidden, NotFound, Refused
from core.kube import metadata
from core.kube.kinds import Object, annotations_of, is_terminating, labels_of, name_of
from core.sync import cr_import, merge
from core.text import clean_time, printable
from core.transactions import writing
from tenants import services, specs
from tenants.enrolment import access
from tenants.enrolment import access as enrolment_access
from tenants.enrolment import services as enrolment
from tenants.keys import parsing
from tenants.models import Account, Tenant
from tenants.reconciler import TenantReconciler

SERVICE_TENANT = "service-tenant"  # what CrownLabs' own components run instances as; it is nobody's
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
CLOCK_TOLERANCE = timedelta(hours=24)  # the frontend writes `lastLogin` by the browser's clock

_reconciler = TenantReconciler()


def default_labels(cr: Object) -> dict[str, str]:
    """The labels to set on a new Tenant. The CrownLabs frontend sends none."""
    labels = labels_of(cr)
    if cr["metadata"].get("name") == SERVICE_TENANT:
        return {key: "" for key in metadata.selector() if labels.get(key)}
    return {key: value for key, value in metadata.selector().items() if not labels.get(key)}


def default_annotations(username: str) -> dict[str, str]:
    """Only an admin's Tenant may get a Keycloak account, or whoever made it would choose who gets the password link."""
    actor = _actor(username)
    return {} if actor and actor.is_admin else {metadata.ACCOUNT: Tenant.Origin.FOUND.value}


def check(username: str, old: Object | None, new: Object | None, subresource: str = "") -> None:
    """Raises what a service would. `old` is None for a creation, and `new` for a deletion."""
    actor = _actor(username)
    if actor and actor.is_admin:
        return
    if new is None or subresource:
        raise Forbidden("Only an admin can delete a Tenant or write its status.")
    if old is None:
        _check_creation(_known(actor), new)
        return
    if not metadata.is_selected(old) or is_terminating(old):
        raise Forbidden("The portal does not manage this Tenant, so only an admin can change it.")

    changed = _changed_fields(old, new)
    tenant = Tenant.objects.filter(name=name_of(old)).first()
    if actor and tenant and actor.tenant_id == tenant.pk and changed.keys() <= {"lastLogin"}:
        _check_metadata(old, new, own=True)
        _check_fields(actor, tenant, changed)  # each load of the frontend comes here, and waits for no lock
        return
    with writing(dry_run=True):
        tenant = _catch_up(old)
        actor = _known(_actor(username))
        _check_metadata(old, new, own=actor.tenant_id == tenant.pk)
        _check_fields(actor, tenant, _on_top_of(tenant, old, changed))


def _actor(username: str) -> Actor | None:
    """Rights come from our rows, never from a token's groups, which outlive a removal."""
    prefix = settings.PORTAL_USERNAME_PREFIX
    if not username.startswith(prefix):
        return None
    exact = username.removeprefix(prefix)
    tenant = Tenant.objects.filter(username_key=exact.lower(), username=exact).first()
    if tenant is None:
        return None
    account = Account.objects.filter(sub=tenant.sub or "").first()
    if not (account.is_active if account else tenant.active):
        details = support.details(tenant.reference)
        contact = " Contact: {contact}, reference {reference}.".format(**details) if details else ""
        raise Forbidden(f"Your lab account is suspended or deleted. Please ask an admin.{contact}")
    # Not `Door.CLUSTER`, which ignores blocks and GitOps files because its edits are already made.
    actor = account.actor(Door.API) if account else Actor(tenant.username, Door.API)
    return replace(actor, tenant_id=tenant.pk)


def _known(actor: Actor | None) -> Actor:
    if actor is None:
        raise Forbidden("You have no lab account. Sign in to the portal first.")
    return actor


def _check_creation(actor: Actor, new: Object) -> None:
    """A manager may name a person and give them places, as in a roster. All else is judged as a change to them."""
    name = names.clean_name("name", name_of(new))
    if name == SERVICE_TENANT or not enrolment_access.managed_workspaces(actor).exists():
        raise Forbidden("Only an admin can create this Tenant.")
    spec = new.get("spec") or {}
    profile = {field: specs.READERS[field](spec.get(field)) for field in services.PROFILE}
    bare = _reconciler.kind.new(
        name,
        labels=metadata.selector(),
        annotations={metadata.ACCOUNT: Tenant.Origin.FOUND.value},
        spec=profile,
    )
    _check_metadata(bare, new, own=True)
    changed = _changed_fields(bare, new)
    roles = changed.setdefault("workspaces", {})
    if not any(enrolment_access.is_manager(actor, workspace) for workspace in roles):
        raise Refused("workspaces", "Give the new person a place in a workspace that you manage.")
    with writing(dry_run=True):
        tenant = services.insert(CLUSTER, services.clean_username(name), name)
        enrolment.join_base_workspaces(tenant)
        given = {workspace: role for workspace, role in roles.items() if role != access.role_of(tenant, workspace)}
        _check_fields(actor, tenant, changed | {"workspaces": given})


def _check_metadata(old: Object, new: Object, *, own: bool) -> None:
    """Labels grant access in CrownLabs, annotations are our record, and the other two decide when a Tenant goes."""
    for part, read in (("labels", labels_of), ("annotations", annotations_of)):
        before, after = read(old), read(new)
        for key in sorted(before.keys() | after.keys()):
            if before.get(key) != after.get(key) and not (own and (part, key) == ("annotations", LAST_APPLIED)):
                raise Forbidden(f"Only an admin can change `{printable(key)}` in metadata.{part}.")
    for part in ("finalizers", "ownerReferences"):
        if (old["metadata"].get(part) or []) != (new["metadata"].get(part) or []):
            raise Forbidden(f"Only an admin can change metadata.{part}.")


def _changed_fields(old: Object, new: Object) -> dict[str, Any]:
    """The new values of the spec's fields that differ in meaning. A fault that was already there bars nothing."""
    before, after = old.get("spec") or {}, new.get("spec") or {}
    if any(extras != _extras(before).get(name) for name, extras in _extras(after).items() if extras):
        raise Forbidden("Only an admin can set more than `name` and `role` in spec.workspaces.")
    readable, changed = _reconciler.read(old)[0], {}
    for field in sorted(before.keys() | after.keys()):
        if before.get(field) == after.get(field):
            continue
        if field not in specs.READERS or field not in services.FIELDS:
            raise Forbidden(f"Only an admin can change spec.{printable(field)}.")
        if field == "publicKeys":  # as written, since the reader passes over what it cannot store
            changed[field] = after.get(field) or []
        elif (value := specs.READERS[field](after.get(field))) != readable.get(field) or field not in readable:
            changed[field] = value
    return changed


def _extras(spec: Object) -> dict[str, Object]:
    return {
        entry.get("name"): {key: value for key, value in entry.items() if key not in ("name", "role")}
        for entry in spec.get("workspaces") or []
    }


def _catch_up(cr: Object) -> Tenant:
    """The row as the next reconcile will leave it. The frontend's last write may be only milliseconds old."""
    rows = _reconciler.rows().filter(name=name_of(cr))
    if (tenant := rows.first()) is None:
        cr_import.adopt(_reconciler, cr)
    elif tenant.deleted_at:
        raise Forbidden("This Tenant is deleted. Only an admin can restore it.")
    else:
        cr_import.merge_in(_reconciler, tenant, cr, cr_import.read(_reconciler, cr))
    return rows.get()


def _on_top_of(tenant: Tenant, old: Object, changed: Mapping[str, Any]) -> dict[str, Any]:
    """Lay the write over the portal's own edits that the Tenant does not show yet, so that only the write is judged."""
    ours = specs.of(tenant)
    base: merge.Spec = ours | _reconciler.read(old)[0] | {"publicKeys": (old.get("spec") or {}).get("publicKeys") or []}
    for name in {*base["workspaces"], *changed.get("workspaces", ())}:
        was = base["workspaces"].get(name)
        if changed.get("workspaces", base["workspaces"]).get(name) != was != ours["workspaces"].get(name):
            raise Refused("workspaces", f"The place in `{name}` has just changed in the portal. Reload and try again.")
    merged = merge.merge(base, ours, base | dict(changed))[0]
    return {field: merged[field] if field in ("workspaces", "publicKeys") else changed[field] for field in changed}


def _check_fields(actor: Actor, tenant: Tenant, changed: Mapping[str, Any]) -> None:
    rest = dict(changed)
    if "lastLogin" in rest and actor.tenant_id == tenant.pk:
        moment = clean_time("lastLogin", rest.pop("lastLogin"))
        if moment is None or abs(timezone.now() - moment) > CLOCK_TOLERANCE:
            raise Refused("lastLogin", "This must be within 24 hours of now. Is your computer's clock right?")
    roles = rest.pop("workspaces", None)
    if roles is not None:
        enrolment.replace_all(actor=actor, tenant=tenant, roles=roles)
    if not rest:
        return
    if rest.get("quota"):  # a part that the Tenant loses is a change too
        rest["quota"] = quota.whole(rest["quota"])
    present = {key.line for key in tenant.keys.all()}
    try:
        services.update(actor=actor, tenant=tenant, changes=rest)
    except NotFound:
        fields = ", ".join(f"spec.{field}" for field in rest)
        raise Forbidden(
            f"You cannot change {fields} of another person, only their places in your workspaces."
        ) from None
    for line in set(rest.get("publicKeys", ())) - present:
        _require_plain(line)


def _require_plain(line: str) -> None:
    """Our services tidy a key. This line is stored as written, and CrownLabs' bastion splits it at single spaces."""
    key = parsing.parse(line)
    if line.split(" ")[:2] != [key.type, key.blob] or not specs.is_storable(line):
        raise Refused("publicKeys", "Write the key on one line: its type, one space, the key, and then its name.")
