"""A tenant's spec in the shape for merging, from a row and from a CR, and back into a row."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.utils import timezone

from core import names
from core.actor import CLUSTER
from core.errors import Refused
from core.fields import Cleaners
from core.kube import crownlabs, metadata
from core.kube.kinds import Object, annotations_of
from core.private_keys import looks_private
from core.quota import PARTS, clean_quota
from core.sync import edits, namespaces
from core.sync.merge import Spec
from core.sync.models import ManagedNamespace
from core.text import clean_time, printable, time_or_none, timestamp
from tenants import exams, services, withheld_keys
from tenants.accounts import services as accounts
from tenants.enrolment import blocks
from tenants.enrolment.entitlements import Entitlements
from tenants.keys import services as keys
from tenants.manifests import NO_EMAIL
from tenants.models import SshKey, Tenant

MAX_KEY_LINE = 20_000

BLANK: Spec = {
    "firstName": "",
    "lastName": "",
    "email": "",
    "lastLogin": None,
    "quota": None,
    "createSandbox": False,
    "publicKeys": [],
    "workspaces": {},
}


def is_storable(line: str) -> bool:
    """A private key must not reach our database, and PostgreSQL cannot hold a NUL."""
    return len(line) <= MAX_KEY_LINE and "\0" not in line and not looks_private(line)


READERS: Cleaners = {
    **{field: services.FIELDS[field] for field in ("firstName", "lastName", "quota")},
    "email": lambda value: services.FIELDS["email"]("" if value == NO_EMAIL else value),
    "lastLogin": lambda value: timestamp(clean_time("lastLogin", value)),
    "createSandbox": bool,
    "publicKeys": lambda lines: list(dict.fromkeys(filter(is_storable, lines or []))),
    "workspaces": lambda entries: services.FIELDS["workspaces"](entries or []),
}


def of(tenant: Tenant) -> Spec:
    return {
        "firstName": tenant.first_name,
        "lastName": tenant.last_name,
        "email": tenant.email,
        "lastLogin": timestamp(tenant.last_login),
        "quota": tenant.quota,
        "createSandbox": tenant.create_sandbox,
        "publicKeys": withheld_keys.in_spec(tenant),
        "workspaces": Entitlements.of(tenant).roles,
    }


def personal_workspace(cr: Object) -> dict[str, Any] | None:
    """Only the latest CRD has it."""
    given = (cr.get("spec") or {}).get("personalWorkspace")
    if not given:
        return None
    try:
        clean_quota(given, min_instances=1)
    except Refused as refusal:
        raise Refused(refusal.field.replace("quota", "personalWorkspace"), refusal.message) from None
    return {part: given[part] for part in PARTS if part in given}


def store(tenant: Tenant, spec: Spec, *, recovering: bool) -> list[str]:
    cleaned: dict[str, Any] = {**spec, "lastLogin": clean_time("lastLogin", spec["lastLogin"])}
    if withheld_keys.applies_to(tenant):  # the spec does not list them, so it can only add
        kept = SshKey.objects.filter(tenant=tenant).values_list("line", flat=True)
        cleaned["publicKeys"] = [*kept, *spec["publicKeys"]]
    declined = []
    if tenant.keycloak_owns_profile and not recovering:
        declined = [field for field in services.changed_profile(tenant, cleaned) if not tenant.file_owns(field)]
    services.apply(CLUSTER, tenant, {field: value for field, value in cleaned.items() if field not in declined})
    return [f"spec.{field} was put back: it comes from Keycloak, so change it there." for field in declined]


def adopt(name: str, item: Object) -> Tenant:
    annotations = annotations_of(item)
    username = services.clean_username(annotations.get(metadata.USERNAME) or name, metadata.USERNAME)
    known = {prefix: namespaces.known_name(item, prefix) for prefix in ("tenant", "sandbox")}
    return services.insert(CLUSTER, username, name, known, origin=Tenant.Origin.WANTED, **absence(item))


def absence(cr: Object) -> dict[str, Any]:
    """As under CrownLabs, the keep-alive runs from `lastLogin`. Not for a CR of ours, which omits later visits."""
    last_login = time_or_none(cr.get("spec", {}).get("lastLogin"))
    if not settings.PORTAL_CROWNLABS or not last_login or metadata.SERIAL in annotations_of(cr):
        return {}
    active_at = min(last_login, timezone.now())
    return {"active_at": active_at, "idle": Tenant(active_at=active_at).is_away()}


def recover(tenant: Tenant, annotations: Mapping[str, str]) -> None:
    """Raises `Refused` while another row still holds this identity; that row's own recovery frees it."""
    username = services.clean_username(annotations.get(metadata.USERNAME) or tenant.username, metadata.USERNAME)
    sub = printable(annotations.get(metadata.SUB)) or None
    if sub and (other := Tenant.objects.filter(sub=sub).exclude(pk=tenant.pk).first()):
        raise Refused(metadata.SUB, f"Its account is already bound to Tenant {other.name}.")
    accounts.rename(CLUSTER, tenant, username)
    suspended = metadata.SUSPENDED_AT in annotations
    origin, token_account = annotations.get(metadata.ACCOUNT), annotations.get(metadata.TOKEN_ACCOUNT, "")
    access_name = annotations.get(metadata.ACCESS_NAME, "")
    is_access_name = names.is_object_name(access_name) and access_name.startswith(crownlabs.OWN_TENANT)
    edits.edit(
        CLUSTER,
        tenant,
        "update",
        sub=sub,
        access_name=access_name if is_access_name else tenant.access_name,
        origin=origin if origin in Tenant.Origin.values else tenant.origin,
        suspended_at=(time_or_none(annotations[metadata.SUSPENDED_AT]) or timezone.now()) if suspended else None,
        suspended_for=printable(annotations.get(metadata.SUSPENDED_FOR)),
        lapsed_at=time_or_none(annotations.get(metadata.LAPSED_AT)),
        quota_expires_at=time_or_none(annotations.get(metadata.QUOTA_EXPIRES_AT)),
        token_account=token_account
        if names.is_object_name(token_account) and len(token_account) <= names.MAX_LABEL
        else "",
        **exams.recovered(annotations),
    )
    blocks.recover(tenant, annotations)
    if withheld_keys.applies_to(tenant) and (lines := withheld_keys.read(annotations)) is not None:
        keys.replace_all(actor=CLUSTER, tenant=tenant, lines=READERS["publicKeys"](lines))
    # What this database remembers of Keycloak and of sessions is as old as the rest of it.
    tenant.in_keycloak, tenant.password_link_due = None, None
    tenant.save(update_fields=["in_keycloak", "password_link_due"])
    ManagedNamespace.objects.filter(pk=tenant.sandbox_id).update(discard_uid="")
