"""What the API server would check in a CR before the portal saw it. A file has had no such check."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from core import names, quota
from core.errors import Refused
from core.kube import metadata
from core.kube.kinds import Object
from core.sync import reconcilers
from core.sync.merge import Spec
from core.sync.reconcilers import ResourceReconciler
from core.text import clean_flag, clean_time, printable
from portal.import_export.exporter import NOT_CARRIED
from tenants import services, specs
from tenants.enrolment import assistants
from tenants.models import Tenant

REQUIRED = {"firstName", "lastName", "email", "prettyName"}
TEXTS = REQUIRED | {"autoEnroll", "lastLogin"}
TIMES = (metadata.SUSPENDED_AT, metadata.LAPSED_AT, metadata.QUOTA_EXPIRES_AT, metadata.ENDS_AT, metadata.ARCHIVED_AT)


@dataclass(frozen=True)
class CheckedCR:
    reconciler: ResourceReconciler
    name: str
    annotations: dict[str, str]  # only ours
    spec: Spec
    cr: Object
    notes: list[str]


def check(content: Any) -> CheckedCR:
    reconciler = _reconciler(content)
    metadata, raw = _mapping("metadata", content.get("metadata")), _mapping("spec", content.get("spec"))
    name = names.clean_name("metadata.name", _text("metadata.name", metadata.get("name")))
    _unknown("", content, ("apiVersion", "kind", "metadata", "spec", "status"), strictly=True)
    annotations = _annotations(_mapping("metadata.annotations", metadata.get("annotations") or {}))
    notes = _unknown("spec.", raw, reconciler.readers)
    if isinstance(raw.get("quota"), dict):
        unhinted = {name: value for name, value in raw["quota"].items() if not quota.hint_at_part(name)}
        notes += _unknown("spec.quota.", unhinted, quota.PARTS)
    for field in reconciler.readers:
        if field in REQUIRED or (field in TEXTS and raw.get(field) is not None):
            _text(f"spec.{field}", raw.get(field))
    if reconciler.model is Tenant:
        notes += _check_tenant(raw)
    cr = reconciler.kind.new(name, annotations=annotations, spec=raw)
    spec, problems = reconciler.read(cr)
    if problems:
        raise Refused("", " ".join(problems))
    return CheckedCR(reconciler, name, annotations, spec, cr, notes)


def _reconciler(content: Any) -> ResourceReconciler:
    known = {reconciler.kind.name: reconciler for reconciler in reconcilers.of_resources()}
    kind = content.get("kind") if isinstance(content, dict) else None
    if not isinstance(kind, str) or kind not in known:
        raise Refused("kind", f"Only a {' or a '.join(known)} can be imported.")
    if content.get("apiVersion") != known[kind].kind.api_version:
        raise Refused("apiVersion", f"For a {kind} this must be `{known[kind].kind.api_version}`.")
    return known[kind]


def _mapping(field: str, value: Any) -> Object:
    if not isinstance(value, dict):
        raise Refused(field, "This is missing." if value is None else "This must be a mapping of names to values.")
    return value


def _text(field: str, value: Any) -> str:
    if value is None:
        raise Refused(field, "This is missing.")
    if not isinstance(value, str):
        raise Refused(field, "This must be text. YAML takes words such as `no` and `123` for text only in quotes.")
    return value


def _unknown(path: str, found: Object, known: Collection[str], *, strictly: bool = False) -> list[str]:
    """A newer CRD has fields that we lack, and those are passed over. A slip of the pen is not."""
    notes = []
    for field in (printable(field, 60) for field in found if field not in known):
        if close := difflib.get_close_matches(field, known, 1, 0.8):
            raise Refused(path + field, f"There is no such field. Did you mean `{close[0]}`?")
        if strictly:
            raise Refused(path + field, "There is no such field here. Check its indentation.")
        notes.append(f"{path}{field} is left out: the portal has no such field.")
    return notes


def _annotations(found: Object) -> dict[str, str]:
    ours = {
        key: _text(key, value)
        for key, value in found.items()
        if isinstance(key, str) and metadata.is_ours(key) and key not in NOT_CARRIED
    }
    for key in ours.keys() & set(TIMES):
        clean_time(key, ours[key])
    if assistants.read(ours) is None:
        raise Refused(metadata.ASSISTANT_IN, 'This must be a JSON list of workspaces, such as `["physics"]`.')
    return ours


def _check_tenant(raw: Object) -> list[str]:
    if raw.get("createSandbox") is not None:
        clean_flag("spec.createSandbox", raw["createSandbox"])
    lines = services.FIELDS["publicKeys"]([] if raw.get("publicKeys") is None else raw["publicKeys"])
    return [
        f"spec.publicKeys[{index}] is left out: it is a private key, or not text. Replace that key pair."
        for index, line in enumerate(lines)
        if not specs.is_storable(line)
    ]
