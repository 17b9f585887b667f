"""How each team stands: from the database, and what runs in its namespace right now."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from time import monotonic

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import get_language, override, pgettext
from django.utils.translation import gettext as _

from core import word_search
from core.actor import Actor
from core.errors import Fault, Forbidden, NotFound
from core.kube import kinds, readers
from core.kube.quick import QuickClient
from core.sync.models import ManagedNamespace
from teaching.assignments import access
from teaching.assignments.models import Assignment, Phase, Team, TeamMember
from tenants.enrolment import access as enrolment
from tenants.enrolment.models import Membership, Profile
from tenants.workloads import access as workloads
from tenants.workloads import clients, states

ON_TIME = timedelta(seconds=30)
LIMIT_SECONDS = 2.8
THREADS = 8
MOST_EVENTS = 500


@dataclass(frozen=True)
class TeamStanding:
    state: str  # as the API names it
    label: str
    tone: str


def standing(team: Team) -> TeamStanding:
    """By what the cluster has really done, so a deadline that the portal missed does not show as kept."""
    if team.deleted_at or team.assignment.deleted_at:
        return TeamStanding("deleted", _("Deleted"), "secondary")
    if not team.active:
        return TeamStanding("stopped", _("Stopped"), "secondary")
    if team.phase == Phase.CLOSED and team.opened_at and not team.closed_at:
        overdue = _lateness(timezone.now(), team.deadline)
        return TeamStanding("closing", *((_("Not closed yet"), "danger") if overdue else (_("Closing"), "info")))
    if team.last_error or team.starter_error:
        return TeamStanding("failed", _("Set-up failed"), "danger")
    if team.namespace.state == ManagedNamespace.State.ABSENT:
        return TeamStanding("preparing", _("Being prepared"), "info")
    if team.phase == Phase.BEFORE:
        return TeamStanding("ready", _("Ready"), "primary")
    if team.phase == Phase.CLOSED:
        return TeamStanding("closed", _("Closed"), "secondary")
    if team.opened_at and not team.closed_at:
        return TeamStanding("open", pgettext("state", "Open"), "success")
    return TeamStanding("opening", _("Opening"), "info")


def _lateness(real: datetime | None, due: datetime | None) -> int:
    """In minutes, rounded up. 0 is on time."""
    return -((due - real) // timedelta(minutes=1)) if real and due and real - due > ON_TIME else 0


@dataclass(frozen=True)
class PodSummary:
    running: int = 0
    starting: int = 0
    stuck: list[tuple[str, str]] = field(default_factory=list)  # each pod's name, and why
    answered: bool = True


@dataclass
class TeamRow:
    team: Team
    members: list[Membership]
    people: list[Profile]  # the same, as the reader may know them
    pods: PodSummary | None = None

    @property
    def title(self) -> str:
        return self.called[0] if self.team.assignment.individual and self.people else self.team.display_name

    @property
    def called(self) -> list[str]:
        return [person.full_name or person.username for person in self.people]

    @property
    def standing(self) -> TeamStanding:
        return standing(self.team)

    @property
    def closed_late(self) -> int:
        """Not for a team that never opened, such as one that was made after the deadline."""
        return _lateness(self.team.closed_at, self.team.deadline) if self.team.opened_at else 0

    @property
    def opened_late(self) -> int:
        opens_at = self.team.assignment.opens_at
        return _lateness(self.team.opened_at, opens_at) if opens_at and self.team.created_at <= opens_at else 0


def rows(actor: Actor, assignment: Assignment, teams: Sequence[Team]) -> list[TeamRow]:
    """In two queries, however many teams. A deleted team lists those who would come back with it."""
    team_of = dict(TeamMember.objects.filter(team__in=teams).values_list("tenant_id", "team_id"))
    members = defaultdict(list)
    for member in access.enrolled(assignment.workspace).filter(tenant__in=list(team_of)).order_by("tenant__name"):
        members[team_of[member.tenant_id]].append(member)

    def known(member: Membership) -> Profile:
        return member.profile(sees_all=actor.sees_all or member.tenant_id == actor.tenant_id)

    return [TeamRow(team, members[team.pk], [known(one) for one in members[team.pk]]) for team in teams]


def matching(actor: Actor, assignment: Assignment, teams: QuerySet[Team], words: str) -> QuerySet[Team]:
    """The teams that have these words in their name, or in that of a member."""
    if not words:
        return teams
    people = enrolment.with_shown(actor, access.enrolled(assignment.workspace))
    found = word_search.matching(people, words, ("tenant__username", "shown_first_name", "shown_last_name"))
    theirs = TeamMember.objects.filter(assignment=assignment, tenant__in=found.values("tenant_id")).values("team_id")
    return teams.filter(Q(pk__in=theirs) | Q(pk__in=word_search.matching(teams, words, ("name", "title")).values("pk")))


def add_pods(actor: Actor, board: Sequence[TeamRow]) -> str:
    """Ask all namespaces side by side, as the actor, for 3 s at most. Returns why there is no answer, if none."""
    usable = [row for row in board if row.team.active and row.team.namespace.usable]
    if not usable:
        return ""
    deadline = monotonic() + LIMIT_SECONDS
    try:
        client = clients.client_for(actor, workloads.require(actor, usable[0].team.namespace.name), wait=1)
    except NotFound:
        return _("Only the course’s managers and assistants see what runs.")
    except Forbidden as refusal:
        return str(refusal)
    except clients.NotYetBound as fault:
        return str(fault)
    except Fault:
        return _("The cluster does not answer, so the board cannot say what runs.")
    pool = ThreadPoolExecutor(THREADS)
    asked = [pool.submit(_summary, client, row.team.namespace.name, get_language()) for row in usable]
    done = wait(asked, max(0, deadline - monotonic())).done
    pool.shutdown(wait=False, cancel_futures=True)
    for row, answer in zip(usable, asked, strict=True):
        row.pods = answer.result() if answer in done else PodSummary(answered=False)
    answered = any(row.pods and row.pods.answered for row in usable)
    return "" if answered else _("The cluster does not answer, so the board cannot say what runs.")


def _summary(client: QuickClient, namespace: str, language: str | None) -> PodSummary:
    """Events are read only where they could explain a pod."""
    try:
        pods = [pod for pod in client.items(kinds.POD, namespace, resourceVersion="0") if not readers.is_reader(pod)]
        at_rest = all(states.of_pod(pod).state in ("running", "finished") for pod in pods)
        events = [] if at_rest else client.items(kinds.EVENT, namespace, limit=str(MOST_EVENTS))
    except Fault:
        return PodSummary(answered=False)
    with override(language):
        found = {kinds.name_of(pod): states.of_pod(pod, events) for pod in pods}
    counts = Counter(one.state for one in found.values())
    stuck = [(name, one.reason or one.label) for name, one in found.items() if one.state in ("stuck", "failed")]
    return PodSummary(counts["running"], counts["starting"], stuck)
