"""Comparing the database with a mirror of the cluster: the watcher's judge, the full pass and `plan`."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from django.conf import settings

from core.actor import SYSTEM
from core.chunks import chunks
from core.errors import Fault
from core.keycloak import client as keycloak
from core.kube import crownlabs, kinds, marks
from core.kube.client import Client
from core.kube.kinds import Kind, is_terminating, name_of, namespace_of, uid_of
from core.kube.marks import Owner
from core.kube.mirror import Change, Mirror, Rehearsal
from core.sync import adoption, controllers, edits, inbound, merge, namespaces, queue, reconcilers, takeover, usage
from core.sync.controllers import Controller, Steps
from core.sync.exchange import cr_patch, definition_uid
from core.sync.models import Resource
from core.sync.passes import status_patch
from core.sync.provenance import Heirloom
from core.tallies import recording
from core.transactions import writing

logger = logging.getLogger(__name__)

FEW = 10  # up to so many repairs at once go ahead of bulk work
KEPT = (kinds.NAMESPACE, kinds.CLAIM)  # what outlasts a deleted CR


@dataclass(frozen=True)
class Finding:
    controller: Controller[Any]
    name: str
    row: Resource | None
    changes: list[Change]
    heirlooms: list[Heirloom] | None = None  # set if it is to be taken over from CrownLabs first

    @property
    def owner(self) -> Owner:
        return Owner(self.controller.model.kind, self.name)


def mirrored() -> dict[Kind, dict[str, str]]:
    """The kinds in a mirror, with the query for each. Namespaces and CRs come whole, since others' names matter."""
    whole = [kinds.NAMESPACE, *(controller.kind for controller in controllers.registered())]
    labelled = {"labelSelector": marks.CROWNLABS_MANAGED_BY}  # ours carry it, and so do those that we take over
    queries: dict[Kind, dict[str, str]] = {kind: {} for kind in whole} | dict.fromkeys(kinds.CHILDREN, labelled)
    if settings.PORTAL_DRIVE_CLASS:
        named = {"fieldSelector": f"metadata.name={crownlabs.DRIVE_SECRET}"}
        queries |= {kinds.CLAIM: {}, kinds.VOLUME: {}, kinds.SECRET: named}
    return queries


def scope(kind: Kind) -> str:
    """The one namespace where we may list this kind; empty for all."""
    confined = {kinds.SERVICE_ACCOUNT: settings.PORTAL_TOKEN_NAMESPACE, kinds.CLAIM: settings.PORTAL_DRIVE_NAMESPACE}
    return confined.get(kind, "")


def snapshot(client: Client) -> Mirror:
    mirror = Mirror()
    for kind, query in mirrored().items():
        for page in client.pages(kind, scope(kind), **query):
            for item in page["items"]:
                mirror.put(kind, item)
    return mirror


def differences(mirror: Mirror, controller: Controller[Any], row: Resource) -> list[Change]:
    """What a pass over this row would do."""
    rehearsal, steps = Rehearsal(mirror), Steps()
    note = partial(rehearsal.note, kind=controller.kind, item=controller.kind.new(row.name))
    cr = mirror.get(controller.kind, row.name)
    if cr and not marks.is_selected(cr):
        return []
    if not cr or is_terminating(cr):
        if not row.deleted_at:
            note(
                "import" if row.cr_uid else "create",
                detail="gone: deleted, or written again if its CRD was lost" if row.cr_uid else "",
            )
    elif row.deleted_at:
        note("import" if row.cr_removed else "delete")
    else:
        reading, ours = inbound.read(controller, cr), controller.spec(row)
        differing = [field for field, value in reading.spec.items() if not merge.same(value, ours[field])]
        if inbound.is_ahead(row, reading):
            note("import", detail="the cluster is newer than the database")
            return rehearsal.changes  # what follows depends on what is imported
        if differing:
            note("merge", detail=", ".join(f"spec.{field}" for field in differing))
        if inbound.has_new_extras(row, reading):
            note("merge", detail="quota fields of the latest CRD")
        if reading.gitops != row.gitops or uid_of(cr) != row.cr_uid or reading.serial != row.base_serial:
            note("merge", detail="metadata")
        if patch := cr_patch(controller, row, cr, ours) | status_patch(cr, controller.fit_status(row, cr, row.status)):
            rehearsal.patch(controller.kind, cr, patch)
        if reading.problems != row.problems:
            note("change", detail=" ".join(reading.problems) or "valid again")

    before = [namespaces.observed(namespace) for namespace in row.namespaces]
    controller.converge(rehearsal, row, steps)
    changes = rehearsal.changes + [
        Change("report", controller.kind.name, row.name, str(fault)) for fault in steps.faults
    ]
    if not changes and before != [namespaces.observed(namespace) for namespace in row.namespaces]:
        changes.append(Change("change", controller.kind.name, row.name, "state of its namespaces"))
    return changes


def _unknown(mirror: Mirror, controller: Controller[Any], name: str) -> list[Change]:
    """What would become of a CR or of namespaces that have no row."""
    if cr := mirror.get(controller.kind, name):
        problems = " ".join(inbound.read(controller, cr).problems)
        return [
            Change("refuse" if problems else "adopt", controller.kind.name, name, problems)
        ] * adoption.is_adoptable(cr)
    changes = []
    for kind in KEPT:
        for item in filter(adoption.is_adoptable, mirror.owned(kind, Owner(controller.model.kind, name))):
            path, whose = f"{namespace_of(item)}/{name_of(item)}".lstrip("/"), f"{controller.model.kind} {name}"
            if adoption.is_deleted_owners(item):
                changes.append(Change("adopt", kind.name, path, f"of deleted {whose}"))
            else:
                changes.append(Change("report", kind.name, path, f"its {whose} is unknown; left as it is"))
    return changes


def everyone(mirror: Mirror) -> set[Owner]:
    """Every owner that the database or the cluster knows of."""
    owners = {owner for kind in KEPT for owner in mirror.owners(kind)}
    for controller in controllers.registered():
        names = [
            *controller.model.objects.values_list("name", flat=True),
            *(name for _, name in mirror.keys(controller.kind)),
        ]
        owners.update(Owner(controller.model.kind, name) for name in names)
    return owners


def inspect(mirror: Mirror, owners: Collection[Owner]) -> Iterator[Finding]:
    """Those of `owners` for which a pass would do something. Writes nothing."""
    for controller in controllers.registered():
        for names in chunks(sorted(owner.name for owner in owners if owner.kind == controller.model.kind)):
            rows = {row.name: row for row in controller.rows().filter(name__in=names)}
            for name in names:
                row = rows.get(name)
                if changes := takeover.pending(mirror, controller, name, row):
                    yield Finding(controller, name, row, changes, mirror.inherited(Owner(controller.model.kind, name)))
                elif changes := differences(mirror, controller, row) if row else _unknown(mirror, controller, name):
                    yield Finding(controller, name, row, changes)


def act(client: Client, findings: list[Finding], *, bulk: bool = False) -> list[Owner]:
    """Mark drifted rows due and adopt what is new. Returns the owners that must be tried again."""
    failed, crd_uid = [], cache(partial(definition_uid, client))
    for finding in findings:
        controller, first = finding.controller, finding.changes[0]
        try:
            if finding.heirlooms is not None:
                takeover.take_over(client, controller, finding.name, finding.heirlooms, partial(crd_uid, controller))
            elif finding.row:
                logger.info("%s needs a pass: %s", finding.row.owner, first)
                queue.touch(finding.row, bulk=bulk or len(findings) > FEW)
                if first.verb in ("create", "change", "delete") and not finding.row.due_at:
                    recording.count(recording.DRIFT_REPAIRS, finding.row.kind)
            elif first.kind == controller.kind.name:
                adoption.adopt(client, controller, finding.name)
            elif kept := next((change for change in finding.changes if change.verb == "adopt"), None):
                adoption.adopt_deleted(client, controller, finding.name, kinds.BY_NAME[kept.kind], kept.name)
        except Exception as error:  # one object that we cannot handle must hold up nobody else
            logger.warning(
                "%s %s: %s", controller.kind.name, finding.name, error, exc_info=not isinstance(error, Fault)
            )
            failed.append(finding.owner)
    return failed


def keycloak_drift() -> list[Resource]:
    if not keycloak.is_configured():
        return []
    client = keycloak.Keycloak()
    return [row for controller in controllers.registered() for row in controller.keycloak_drift(client)]


def _survey_cluster(client: Client) -> None:
    mirror = snapshot(client)
    # A row that is due gets its pass anyway.
    found = inspect(mirror, everyone(mirror))
    pending = (one for one in found if one.heirlooms is not None or not (one.row and one.row.due_at))
    for earlier, some in enumerate(chunks(pending)):
        act(client, some, bulk=bool(earlier))
    usage.record_quotas(mirror, mirror.keys(kinds.RESOURCE_QUOTA))
    for page in client.pages(kinds.EVENT, **usage.REFUSALS):
        usage.record_refusals(page["items"])


def full_pass() -> list[Fault]:
    """The guarantee behind the watcher: find every difference, using list calls only."""
    steps = Steps()
    with steps.step():
        _survey_cluster(Client())
    for reconciler in reconcilers.registered():
        with steps.step():
            reconciler.survey(Client())
    with steps.step():
        for row in keycloak_drift():
            if not row.due_at:
                with writing():
                    edits.recheck(SYSTEM, row)
                recording.count(recording.DRIFT_REPAIRS, row.kind)
    return steps.faults
