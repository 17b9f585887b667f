"""Taking CRs from files into the database, by the rules for CRs that are found in the cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from core.actor import CLUSTER, SHELL
from core.audit.models import AuditEntry
from core.errors import Forbidden, Refusals, Refused
from core.kube import metadata
from core.kube.documents import Document
from core.kube.kinds import Object, annotations_of
from core.sync import edits, merge, queue
from core.sync.models import Resource
from core.transactions import importing
from portal.import_export import exporter
from portal.import_export.validation import CheckedCR, check
from tenants.enrolment import memberships
from tenants.models import Tenant
from workspaces.models import Workspace


@dataclass(frozen=True)
class ImportResult:
    subject: str  # such as `tenant/ada`
    action: str  # create, update or unchanged
    changed: list[str]
    notes: list[str]


def take_in(documents: Sequence[Document], *, dry_run: bool = False) -> list[ImportResult]:
    """All or nothing. Raises `Refusals`, each of which names its document. Nothing is ever deleted."""
    refusals: list[Refused] = []
    wanted: dict[tuple[str, str], tuple[Document, CheckedCR]] = {}
    for document in documents:
        try:
            item = check(document.content)
            first = wanted.setdefault((item.reconciler.model.kind, item.name), (document, item))[0]
            if first is not document:
                raise Refused("", f"It is also in {first.place}.")
        except Refused as refusal:
            refusals.append(_about(document, refusal))
    outcomes = []
    with importing(*_concerned([item for _document, item in wanted.values()])), queue.all_in_bulk():
        last_entry = AuditEntry.objects.values_list("pk", flat=True).first() or 0
        for document, item in sorted(wanted.values(), key=lambda pair: pair[1].reconciler.model is Tenant):
            try:
                with transaction.atomic():
                    outcomes.append(_put(item))
            except (Refused, Forbidden) as refusal:
                refusals.append(_about(document, refusal))
        if refusals:
            raise Refusals(refusals)
        # The reconcilers act in the cluster's name, but this time it was the operator.
        AuditEntry.objects.filter(pk__gt=last_entry, door=CLUSTER.door).update(actor=SHELL.name, door=SHELL.door)
        transaction.set_rollback(dry_run)
    return outcomes


def _concerned(items: Sequence[CheckedCR]) -> list[QuerySet[Any]]:
    """The rows that the files name, and the members of the workspaces that they describe."""
    tenants = [item for item in items if item.reconciler.model is Tenant]
    workspaces = [item.name for item in items if item.reconciler.model is Workspace]
    return [
        Workspace.objects.filter(name__in=workspaces),
        memberships.named_workspaces(item.cr["spec"] for item in tenants),
        Tenant.objects.filter(name__in=[item.name for item in tenants]),
        Tenant.objects.filter(memberships__workspace__in=workspaces),
    ]


def _about(document: Document, refusal: Exception) -> Refused:
    return Refused(str(document), ": ".join(filter(None, (getattr(refusal, "field", ""), str(refusal)))))


def _put(item: CheckedCR) -> ImportResult:
    reconciler = item.reconciler
    stored = reconciler.rows().filter(name=item.name)
    row, changed = stored.first(), []
    if row is None:
        action, row = "create", reconciler.adopt(item.name, item.cr)
        reconciler.recover(row, item.annotations)
        declined = reconciler.store(row, item.spec, recovering=True)
        reconciler.recover_entries(row, item.annotations)
    else:
        before = exporter.document(reconciler, row)
        declined = _update(item, row, annotations_of(before))
        changed = _differences(before, exporter.document(reconciler, stored.get()))
        action = "update" if changed else "unchanged"
    flagged = row.keys.exclude(problem="") if isinstance(row, Tenant) else ()
    notes = [*item.notes, *declined, *(f"A key is kept but not served: {key.problem}" for key in flagged)]
    return ImportResult(str(row.owner), action, changed, notes)


def _update(item: CheckedCR, row: Resource, present: dict[str, str]) -> list[str]:
    reconciler, spec = item.reconciler, dict(item.spec)
    ours = reconciler.spec(row)
    if row.deleted_at:
        edits.refresh(row)  # refuses, and says how to go on
    if "lastLogin" in spec:
        spec["lastLogin"] = max(filter(None, (spec["lastLogin"], ours["lastLogin"])), default=None)
    allowed = merge.divide(spec, ours, row.file_owns, reconciler.by_entry)
    for field in (field for field in spec if not merge.same(spec[field], allowed[field])):
        raise Refused(f"spec.{field}", "This is managed in a GitOps file. Change it there.")
    annotations = _merge_annotations(row, present, item.annotations)
    if annotations != present:
        reconciler.recover(row, annotations | {metadata.TOKEN_ACCOUNT: getattr(row, "token_account", "")})
    declined = reconciler.store(row, spec) if spec != ours else []
    if annotations != present:
        reconciler.recover_entries(row, annotations)
    return declined


def _merge_annotations(row: Resource, present: dict[str, str], given: dict[str, str]) -> dict[str, str]:
    """What a portal wrote tells the whole state, so a mark that it lacks is removed. A hand-written CR only adds."""
    kept = [metadata.namespace_annotation(record.prefix) for record in row.namespaces]
    merged = given if given.keys() & set(kept) else present | given
    if metadata.SUB in present:
        if given.get(metadata.SUB, present[metadata.SUB]) != present[metadata.SUB]:
            raise Refused(metadata.SUB, "The tenant is bound to another account. Rebind it first.")
        kept += [metadata.SUB, metadata.ACCOUNT, metadata.USERNAME]  # Keycloak owns them now
    return merged | {key: present[key] for key in kept}


def _differences(before: Object, after: Object) -> list[str]:
    def flat(cr: Object) -> dict[str, Any]:
        return cr["spec"] | {key.removeprefix(metadata.OURS): value for key, value in annotations_of(cr).items()}

    old, new = flat(before), flat(after)
    return [field for field in old | new if old.get(field) != new.get(field)]
