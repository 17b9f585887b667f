"""Who sits an exclusive exam, now or soon: noted on their tenants, and told to them.

`review` works it all out afresh from the assignments and the clock. So it does not matter what has changed, or how
often it runs. The tenants' own reconciles then close and open their namespaces.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from core import bulk
from core.mail import outbox
from core.transactions import writing
from teaching.assignments.models import Assignment, Team, TeamMember
from tenants import exams
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant

MAILS_AHEAD = (timedelta(days=7), timedelta(hours=2))
PAGE_AHEAD = timedelta(days=1)


@dataclass(frozen=True)
class Sitting:
    tenant: int
    email: str
    assignment: int
    namespace: str
    opens_at: datetime
    until: datetime


@dataclass(frozen=True)
class ExamState:
    """A tenant's columns."""

    exam_namespace: str = ""
    exam_until: datetime | None = None
    next_exam_at: datetime | None = None


def review() -> None:
    if _changes(timezone.now()):  # nearly always there is none, and then no lock is taken
        with writing():
            _store(_changes(timezone.now()))
            warn()


def warn() -> None:
    """Mail each candidate once for each of `MAILS_AHEAD`, or for the nearest if the exam was set at shorter notice."""
    now = timezone.now()
    sittings = list(_sittings(now, max(MAILS_AHEAD)))
    rows = Assignment.objects.select_related("workspace").defer("starter")
    assignments = rows.in_bulk({one.assignment for one in sittings})
    outbox.post_many(
        outbox.Letter(
            _occasion(one, now),
            one.email,
            "exam_ahead",
            {"assignment": assignments[one.assignment], "until": one.until, "begun": one.opens_at <= now},
        )
        for one in sittings
        if one.assignment in assignments
    )


def _occasion(sitting: Sitting, now: datetime) -> str:
    ahead = min(ahead for ahead in MAILS_AHEAD if sitting.opens_at <= now + ahead)
    return f"exam:{sitting.assignment}:{sitting.tenant}:{sitting.opens_at}:{ahead}"


def _sittings(now: datetime, ahead: timedelta) -> Iterator[Sitting]:
    """Those that have not ended, and begin within `ahead`. A course's own staff are no candidates."""
    begun = (now - exams.LONGEST, now + ahead)
    if not Assignment.objects.filter(exclusive=True, opens_at__range=begun).exists():
        return  # every batch of teams asks, and the query below takes long to plan
    students = Membership.objects.filter(
        tenant=OuterRef("tenant"), workspace_id=OuterRef("assignment__workspace__name"), role=Role.USER, assistant=False
    )
    members = TeamMember.objects.annotate(deadline=Coalesce("team__closes_at", "assignment__closes_at")).filter(
        Exists(students),
        assignment__exclusive=True,
        assignment__opens_at__range=begun,
        deadline__gt=now,
        assignment__deleted_at=None,
        assignment__workspace__deleted_at=None,
        assignment__workspace__archived_at=None,
        team__deleted_at=None,
        tenant__deleted_at=None,
    )
    columns = ("tenant", "tenant__email", "assignment", "team__namespace__name", "assignment__opens_at", "deadline")
    for tenant, email, assignment, namespace, opens_at, deadline in members.values_list(*columns):
        yield Sitting(tenant, email, assignment, namespace, opens_at, min(deadline, opens_at + exams.LONGEST))


def _changes(now: datetime) -> dict[int, ExamState]:
    wanted: dict[int, ExamState] = {}
    for one in _sittings(now, PAGE_AHEAD):
        state = wanted.get(one.tenant, ExamState())
        if now < one.opens_at:
            state = replace(state, next_exam_at=min(one.opens_at, state.next_exam_at or one.opens_at))
        elif one.until > (state.exam_until or now):
            state = replace(state, exam_namespace=one.namespace, exam_until=one.until)
        wanted[one.tenant] = state
    noted = Tenant.objects.filter(Q(exam_until__isnull=False) | Q(next_exam_at__isnull=False)).order_by()
    columns = noted.values_list("pk", "exam_namespace", "exam_until", "next_exam_at")
    stored = {pk: ExamState(namespace, until, next_at) for pk, namespace, until, next_at in columns}
    for pk, state in _yet_to_be_found(now, stored, wanted).items():
        wanted[pk] = replace(state, next_exam_at=wanted.get(pk, ExamState()).next_exam_at)
    everyone = {pk: wanted.get(pk, ExamState()) for pk in stored.keys() | wanted.keys()}
    return {pk: state for pk, state in everyone.items() if state != stored.get(pk, ExamState())}


def _yet_to_be_found(now: datetime, stored: dict[int, ExamState], wanted: dict[int, ExamState]) -> dict[int, ExamState]:
    """An empty database learns of an exam from a tenant's CR, and may not have come to its team yet."""
    unexplained = {
        pk: state
        for pk, state in stored.items()
        if state.exam_until and state.exam_until > now and not wanted.get(pk, ExamState()).exam_until
    }
    teams = Team.objects.filter(namespace__name__in=[state.exam_namespace for state in unexplained.values()])
    known = set(teams.values_list("namespace__name", flat=True))
    return {pk: state for pk, state in unexplained.items() if state.exam_namespace not in known}


def _store(changes: dict[int, ExamState]) -> None:
    tenants = {tenant: changes[tenant.pk] for tenant in Tenant.objects.filter(pk__in=changes)}
    for tenant, state in tenants.items():
        tenant.next_exam_at = state.next_exam_at
    bulk.update(list(tenants), ["next_exam_at"])
    moved = {
        tenant: (state.exam_namespace, state.exam_until)
        for tenant, state in tenants.items()
        if (tenant.exam_namespace, tenant.exam_until) != (state.exam_namespace, state.exam_until)
    }
    if moved:
        exams.store(moved)
