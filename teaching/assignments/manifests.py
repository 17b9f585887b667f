"""Pure builders for a team's namespace and for an assignment's record."""

import enum
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.conf import settings
from django.utils.functional import cached_property

from core import names
from core.kube import kinds, metadata
from core.kube.kinds import Object
from core.kube.manifests import INSTANCES, ManifestBuilder
from core.kube.metadata import Owner
from core.permissions import Permissions
from core.quota import Quota
from core.sync.namespaces import DesiredState, NamespacePlan
from core.text import timestamp
from teaching.assignments import records
from teaching.assignments.changes import PREFIX
from teaching.assignments.exams import traffic
from teaching.assignments.models import Assignment, AssignmentBudget, Phase, Team
from teaching.assignments.starter import account
from tenants import manifests as tenants
from tenants.models import Tenant

READ_ROLE, RBAC_ROLE = "tenant-portal-read", "tenant-portal-rbac"
RESERVED = "portal-"  # how the names of our bindings begin
MEMBERS, READERS, STAFF = f"{RESERVED}members", f"{RESERVED}readers", f"{RESERVED}staff"
WARM_UP = timedelta(minutes=15)  # so long before the opening the starter's pods start, and their images are pulled


class PodRule(enum.StrEnum):
    RUN = "run"
    HOLD = "hold"  # controllers have no pods. Others stay, since nothing would bring them back
    STOP = "stop"


@dataclass(frozen=True)
class TeamState:
    """A team at one moment. It has its assignment, workspace, student and members fetched."""

    team: Team
    now: datetime
    enrolled: list[Tenant]  # its members who are still in the course
    staff: list[Tenant]

    @cached_property
    def phase(self) -> Phase:
        return self.team.phase_at(self.now)

    @cached_property
    def want(self) -> DesiredState:
        team = self.team
        is_over = team.assignment.workspace.purging or (team.namespace.purging and not team.active)
        if is_over or (team.student and team.student.purging):
            return DesiredState.GONE
        return DesiredState.OPEN if team.active else DesiredState.FROZEN

    @cached_property
    def readers(self) -> list[Tenant]:
        if self.want is not DesiredState.OPEN or self.phase is Phase.BEFORE:
            return []
        is_their_exam = self.team.assignment.exclusive and self.phase is Phase.OPEN
        return [one for one in self.enrolled if one.active and (is_their_exam or not one.in_exam)]

    @property
    def writers(self) -> list[Tenant]:
        return self.readers if self.phase is Phase.OPEN else []

    @property
    def helpers(self) -> list[Tenant]:
        return [one for one in self.staff if one.active and not one.in_exam and self.want is DesiredState.OPEN]

    @property
    def holders(self) -> set[int]:
        """Who can get the token of one of the namespace's service accounts."""
        return {one.pk for one in (*self.writers, *self.helpers)}

    @cached_property
    def pods(self) -> PodRule:
        team = self.team
        if self.want is not DesiredState.OPEN:
            return PodRule.STOP
        if team.marking_until and self.now < team.marking_until:
            return PodRule.RUN
        if self.phase is Phase.BEFORE:
            is_near = team.assignment.opens_at and team.assignment.opens_at - WARM_UP <= self.now
            return PodRule.RUN if is_near else PodRule.HOLD
        if self.phase is Phase.CLOSED or (self.enrolled and not self.writers):
            return PodRule.STOP
        return PodRule.HOLD if team.student_id and not self.enrolled else PodRule.RUN

    @property
    def changes_at(self) -> datetime | None:
        """When the clock alone next changes any of this."""
        team, opens_at = self.team, self.team.assignment.opens_at
        moments = [opens_at, opens_at and opens_at - WARM_UP, team.deadline, team.marking_until]
        moments += [one.exam_until for one in (*self.enrolled, *self.staff)]
        coming = (moment for moment in moments if moment and moment > self.now)
        return min(coming, default=None) if self.want is DesiredState.OPEN else None

    @cached_property
    def builder(self) -> ManifestBuilder:
        assignment = self.team.assignment
        granted = Permissions.of(assignment.workspace.permissions)
        permissions = replace(granted, ingress=granted.ingress and assignment.internet)
        return ManifestBuilder(self.team.owner, metadata.selector(), permissions, enforced=True, own_layout=True)

    @cached_property
    def member_bindings(self) -> list[Object]:
        """One without subjects must not exist. Members can read from the opening, so that closing only takes away."""
        return [*self._working(MEMBERS, _subjects(self.writers)), self._binding(READERS, READ_ROLE, self.readers)]

    @cached_property
    def staff_bindings(self) -> list[Object]:
        own = [account.subject()] if self.want is DesiredState.OPEN else []  # for the starter and the last logs
        return self._working(STAFF, [*own, *_subjects(self.helpers)])

    def _binding(self, name: str, role: str, people: list[Tenant]) -> Object:
        return self.builder.binding(name, self.team.namespace.name, role, _subjects(people))

    def _working(self, name: str, subjects: list[Object]) -> list[Object]:
        home, rbac = self.team.namespace.name, self.team.assignment.rbac
        return [
            self.builder.binding(name, home, settings.PORTAL_TENANT_ROLE, subjects),
            self.builder.binding(f"{name}-rbac", home, RBAC_ROLE, subjects if rbac else []),
        ]


def _subjects(people: list[Tenant]) -> list[Object]:
    return [subject for tenant in people for subject in tenants.subjects(tenant)]


def namespace_plan(state: TeamState, live: Object | None = None) -> NamespacePlan:
    """With the staff's bindings. The members' come after the starter."""
    team, assignment = state.team, state.team.assignment
    labels = {metadata.TYPE: PREFIX} | ({} if state.pods is PodRule.RUN else {metadata.STOPPED: "true"})
    labels |= {metadata.COURSE: names.fit(assignment.workspace.name), metadata.ASSIGNMENT: names.fit(assignment.name)}
    annotations = {
        **records.annotations(team, records.of_team(team), live),
        metadata.PURGE_AFTER: timestamp(team.namespace.purge_after),
    }
    quota = Quota.of(assignment.quota)
    plan = NamespacePlan.build(
        state.want,
        replace(state.builder, gpus_return_at=team.namespace.gpus_return_at),
        PREFIX,
        state.builder.namespace(team.namespace.name, labels, annotations),
        {**quota.hard(), INSTANCES: str(quota.instances)},
        [binding for binding in state.staff_bindings if binding["subjects"]],
    )
    neighbours, outside = (guard["spec"] for guard in plan.guards if guard["kind"] == kinds.NETWORK_POLICY.name)
    if assignment.rbac:  # policies only add up, so beside ours a team's own would change nothing
        neighbours["podSelector"] = {"matchExpressions": [{"key": metadata.ISOLATED, "operator": "DoesNotExist"}]}
    if not assignment.internet:
        outside |= {"policyTypes": ["Ingress", "Egress"], "egress": traffic.egress(assignment.allowed_traffic)}
    return plan


def record_name(workspace: str, assignment: str) -> str:
    return names.hashed(f"assignment-{names.slug(workspace)}-{assignment}", f"{workspace}/{assignment}", 63)


def record(assignment: Assignment, budget: AssignmentBudget | None, live: Object | None = None) -> Object:
    """In the namespace of the tokens, where no student can read the starter before its time."""
    name, data = record_name(assignment.workspace.name, assignment.name), {"starter": assignment.starter}
    builder = ManifestBuilder(Owner(Assignment.kind, name), metadata.selector())
    item = builder.new(kinds.CONFIG_MAP, name, settings.PORTAL_TOKEN_NAMESPACE, data=data)
    text, changed = records.of_assignment(assignment, budget), bool(live and live.get("data") != data)
    item["metadata"]["annotations"] |= records.annotations(assignment, text, live, changed=changed)
    return item
