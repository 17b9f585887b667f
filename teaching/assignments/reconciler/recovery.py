"""Giving a lost or restored database what the cluster's records say. Nothing is deleted, and all purges are held."""

import logging

from django.conf import settings
from django.utils import timezone

from core.actor import CLUSTER
from core.audit.models import record as audit
from core.errors import Fault
from core.kube import kinds
from core.kube.client import Client
from core.kube.kinds import Object, uid_of
from core.kube.metadata import Owner
from core.sync import brake, cr_adoption, namespaces, queue, reconcilers, restores
from core.sync.models import ManagedNamespace
from core.transactions import writing
from teaching.assignments import changes, manifests, records
from teaching.assignments.models import Assignment, AssignmentBudget, Team, TeamMember
from tenants.models import Tenant
from workspaces.models import Workspace

logger = logging.getLogger(__name__)

NOTE = "The cluster is newer than the database."
PATIENCE = 8  # so many attempts wait for members whose tenants are yet to be adopted


class ClusterIsNewer(Fault):
    def __init__(self, live: Object) -> None:
        super().__init__(f"{NOTE} Waiting for the team's members to be found.")
        self.live = live


def read_record(client: Client, workspace: str, assignment: str) -> Object | None:
    return client.get(kinds.CONFIG_MAP, manifests.record_name(workspace, assignment), settings.PORTAL_TOKEN_NAMESPACE)


@writing()
def take_assignment(live: Object) -> Assignment | None:
    """Its row, made or corrected if the record is newer. None while its workspace is unknown."""
    if not (parsed := records.read(Assignment, live)):
        return None
    columns, record = parsed
    if not (workspace := Workspace.objects.filter(name=record["workspace"]).first()):
        return None
    row = workspace.assignments.filter(name=columns["name"]).first() or Assignment(workspace=workspace)
    if row.pk and not records.is_newer(row, live):
        return row
    vars(row).update(columns, starter=live.get("data", {}).get("starter", ""), serial=records.serial_of(live))
    is_back = not row.pk and _was_purged(row, str(row), live)
    row.save()
    if record["budget"] and not is_back:
        given = {"quota": record["budget"]["quota"]}
        budget, _ = AssignmentBudget.objects.update_or_create(workspace=workspace, defaults=given)
        budget.examiners.set(Tenant.objects.filter(name__in=record["budget"]["examiners"]))
    changes.schedule_purges(row.teams.all())
    changes.assignment_changed(row)
    _announce(row, workspace, is_back=is_back)
    return row


def take_team(team: Team, live: Object) -> bool:
    """Inside `writing`. False if members are missing: the record then stays the newer, and is taken again."""
    parsed = records.read(Team, live)
    assert parsed
    columns, record = parsed
    people = {one.name: one for one in Tenant.objects.filter(name__in=[record["student"], *record["members"]])}
    is_whole = people.keys() >= {record["student"], *record["members"]} - {""} or team.attempts >= PATIENCE
    columns |= {"name": team.name, "student": people.get(record["student"])}
    Team.objects.filter(pk=team.pk).update(**columns, **({"serial": records.serial_of(live)} if is_whole else {}))

    members = [people[name] for name in dict.fromkeys(record["members"]) if name in people]
    elsewhere = TeamMember.objects.filter(assignment=team.assignment, tenant__in=members).exclude(team=team)
    changes.teams_changed(Team.objects.filter(pk__in=elsewhere.values("team")))
    elsewhere.delete()
    team.members.all().delete()
    TeamMember.objects.bulk_create(TeamMember(team=team, assignment=team.assignment, tenant=one) for one in members)
    changes.schedule_purges(Team.objects.filter(pk=team.pk))
    if is_whole:
        _announce(team, team.assignment.workspace)
    return is_whole


def adopt_team(client: Client, namespace: str) -> None:
    live = client.get(kinds.NAMESPACE, namespace)
    if not live or not cr_adoption.is_adoptable(live) or not (parsed := records.read(Team, live)):
        return
    (columns, record), owner = parsed, Owner.of(live)
    kept = read_record(client, record["workspace"], record["assignment"])
    with writing():
        if not Workspace.objects.filter(name=record["workspace"]).exists():
            raise Fault(f"Waiting for workspace {record['workspace']}.")
        assignment = take_assignment(kept) if kept else None
        if not owner or Team.objects.filter(key=owner.name).exists():
            return
        if not assignment or assignment.teams.filter(name=columns["name"]).exists() or not _make_room(namespace):
            logger.warning(
                "Namespace %s is left as it is: its assignment has no record, or its name is taken.", namespace
            )
            return
        reserved = namespaces.reserve(changes.PREFIX, owner, namespace)
        ManagedNamespace.objects.filter(pk=reserved.pk, name=namespace).update(uid=uid_of(live))
        team = Team(assignment=assignment, name=columns["name"], key=owner.name, namespace=reserved)
        is_back = _was_purged(team, team.key, live)
        team.serial = records.serial_of(live) if is_back else 0
        team.save()
        if is_back:
            changes.schedule_purges(Team.objects.filter(pk=team.pk))
            _announce(team, assignment.workspace, is_back=True)
        else:
            take_team(team, live)
        queue.touch(team, bulk=True)


def _make_room(name: str) -> bool:
    """A team that was made since may have reserved the name, but cannot have got the namespace."""
    other = ManagedNamespace.objects.filter(name=name).first()
    if other and not other.uid:
        namespaces.move_on(other)
    return not other or not other.uid


def _was_purged(row: Assignment | Team, name: str, live: Object) -> bool:
    """A restore of etcd has brought it back. The row is then marked as deleted."""
    reconciler = reconcilers.of(row.kind)
    if not reconciler or not cr_adoption.was_purged(reconciler, name, live):
        return False
    row.deleted_at = row.purge_after = timezone.now()
    return True


def _announce(row: Assignment | Team, workspace: Workspace, *, is_back: bool = False) -> None:
    if is_back:
        restores.after_cluster_restore(row, "It had been purged, and is locked until it is purged again.")
    else:
        audit(CLUSTER, "import", row.kind, str(row), workspace=workspace.name, note=NOTE)
        brake.hold_after_restore()
