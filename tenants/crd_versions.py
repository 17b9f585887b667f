"""What differs under the latest CrownLabs Tenant CRD. Pure.

The API server drops the fields that its CRD lacks, so a Tenant's own status tells which CRD is installed: only the
baseline keeps `quota`, and only the latest keeps `keycloak`. That costs no request and follows an upgrade at once.
"""

import json
from contextlib import suppress

from core.errors import Refused
from core.kube import metadata
from core.kube.kinds import Object, annotations_of
from core.quota import OPTIONAL_PARTS, clean_quota
from core.sync.merge import Spec
from tenants.models import Tenant

OVERRIDE_NOTE = (
    "The installed Tenant CRD has no spec.quota. The personal quota is in force all the same, and is kept in the "
    f"annotation {metadata.QUOTA}."
)


def is_latest(cr: Object) -> bool:
    return "keycloak" in (cr.get("status") or {})


def status(tenant: Tenant | None, cr: Object, ours: Object) -> Object:
    """Our status as this CR can hold it. A first one has the fields of both CRDs."""
    live = cr.get("status") or {}
    if "quota" in live and "quota" in ours:
        return _without_dropped(ours, live, tenant.status if tenant else {})
    if not ours or "quota" in live or (live and "quota" not in ours and not is_latest(cr)):
        return ours
    account = live.get("keycloak") or {"userCreated": {"created": False}, "userConfirmed": False}
    if tenant and tenant.sub:
        account = {"userCreated": {"created": True, "name": tenant.sub}, "userConfirmed": bool(tenant.verified_email)}
    has_workspace = bool(tenant and tenant.extra_quota and ours["personalNamespace"]["created"])
    return {
        **{key: value for key, value in ours.items() if key != "quota" or not is_latest(cr)},
        "keycloak": {**account, "userSynchronized": ours["subscriptions"].get("keycloak") == "Ok"},
        "personalWorkspaceCreated": has_workspace,
    }


def _without_dropped(ours: Object, live: Object, last: Object) -> Object:
    """The baseline drops the optional parts of `quota`. So they go with each change, and never again alone."""
    held = {part: value for part, value in ours["quota"].items() if part in live["quota"] or part not in OPTIONAL_PARTS}
    fitted = ours | {"quota": held}
    return fitted if ours == last and fitted.items() <= live.items() else ours


def override_annotation(tenant: Tenant, live: Object | None) -> str:
    """Once there, it stays as `null`, so that a restored database learns that the override has ended."""
    wanted = live and is_latest(live) and (tenant.quota or metadata.QUOTA in annotations_of(live))
    return json.dumps(tenant.quota, sort_keys=True) if wanted else ""


def with_override(cr: Object, spec: Spec) -> Spec:
    """A missing `spec.quota` removes the override only where the CRD could have held it."""
    annotations = annotations_of(cr)
    holds_it = any("quota" in (cr.get(part) or {}) for part in ("spec", "status"))
    if holds_it or not (metadata.SERIAL in annotations or is_latest(cr)):
        return spec
    with suppress(KeyError, ValueError, RecursionError, Refused):
        kept = json.loads(annotations[metadata.QUOTA])
        return spec | {"quota": None if kept is None else clean_quota(kept, min_instances=0)}
    return {field: value for field, value in spec.items() if field != "quota"}
