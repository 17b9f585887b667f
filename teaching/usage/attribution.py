"""Which course, and which people, something counts for. The database decides: a label only says where to look."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from core import quantity, quota
from core.sync.models import ManagedNamespace
from teaching.assignments.models import Team, TeamMember
from teaching.usage.models import PERSONAL
from teaching.usage.timeline import GIB, ReservedPod
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant
from workspaces.models import Workspace

STOPPING = timedelta(minutes=1)  # how long the pod of a stopped app may still be the app's


class UsageShare(NamedTuple):
    workspace: int
    tenant: int | None
    is_own: bool
    amount: float  # of a pod, the fraction; of volumes, GiB


class StartedApp(NamedTuple):
    namespace: int
    name: str
    workspace: int
    started_at: datetime
    stopped_at: datetime | None
    pod: str  # empty until the portal has seen it, and after a stop
    home_size: int  # in bytes

    def has(self, pod: ReservedPod, since: datetime) -> bool:
        """Name and label can be copied. They suffice only around a start or a stop, when its pod is not known."""
        if pod.app != self.name or (self.stopped_at and since >= self.stopped_at + STOPPING):
            return False
        is_known = self.pod and since >= self.started_at
        return pod.name == self.pod if is_known else pod.name.startswith(f"{self.name}-")


# For add-ons. The first gets ids of namespaces. The second gets names of pods, and gives for each that was handed to
# someone the id of its namespace, its name, and the id of that tenant.
app_sources: list[Callable[[Collection[int]], Iterable[StartedApp]]] = []
holder_sources: list[Callable[[Collection[str]], Iterable[tuple[int, str, int]]]] = []


def seats() -> QuerySet[TeamMember]:
    """Someone who leaves a course keeps their row in its teams. They are left out here."""
    enrolled = Membership.objects.filter(tenant=OuterRef("tenant"), workspace=OuterRef("assignment__workspace__name"))
    return TeamMember.objects.filter(Exists(enrolled.exclude(role=Role.CANDIDATE)), tenant__deleted_at=None)


class Attribution:
    """For some namespaces and their pods, in a fixed number of queries."""

    def __init__(self, namespaces: QuerySet[ManagedNamespace], pods: Iterable[ReservedPod] = ()) -> None:
        found = list(namespaces.exclude(uid="").values_list("name", "pk", "owner_kind", "owner_name"))
        self.ids = {name: pk for name, pk, _, _ in found}
        self._owners: dict[int, list[UsageShare]] = {}
        self._apps: dict[int, list[StartedApp]] = defaultdict(list)

        people = {pk: owner for _, pk, kind, owner in found if kind == Tenant.kind}
        tenants = dict(Tenant.objects.filter(name__in=people.values()).order_by().values_list("name", "pk"))
        self._owners |= {
            pk: [UsageShare(PERSONAL, tenants[one], True, 1)] for pk, one in people.items() if one in tenants
        }
        for app in (app for source in app_sources for app in source(people.keys())):
            self._apps[app.namespace].append(app)

        others = [pk for pk in self.ids.values() if pk not in people]
        for home, workspace in Workspace.objects.filter(namespace__in=others).values_list("namespace", "pk"):
            self._owners[home] = [UsageShare(workspace, None, False, 1)]
        claimed = {pod.name for pod in pods if pod.claimed}
        self._holders = {(home, name): who for source in holder_sources for home, name, who in source(claimed)}

        seated: dict[int, list[int | None]] = defaultdict(list)
        for home, member in seats().filter(team__namespace__in=others).values_list("team__namespace", "tenant"):
            seated[home].append(member)
        teams = Team.objects.filter(namespace__in=others)
        for home, workspace, student in teams.values_list("namespace", "assignment__workspace", "student"):
            members = [student] if student else seated[home] or [None]
            self._owners[home] = [UsageShare(workspace, one, bool(student), 1 / len(members)) for one in members]

    def of_pod(self, pod: ReservedPod, since: datetime) -> list[UsageShare]:
        """The amounts add up to 1, or there are none for a pod outside the portal's namespaces."""
        home = self.ids.get(pod.namespace, 0)
        shares = self._owners.get(home, [])
        if pod.claimed and (holder := self._holders.get((home, pod.name))):
            return [share._replace(tenant=holder, is_own=True) for share in shares]
        for app in self._apps.get(home, ()):
            if app.has(pod, since):
                return [share._replace(workspace=app.workspace) for share in shares]
        return shares

    def of_volumes(self, home: int, used: dict[str, str]) -> list[UsageShare]:
        """`used` is from the namespace's ResourceQuota. Apps' home folders come out of that, and never exceed it."""
        left, found = float(quantity.parse(used.get(quota.STORAGE, 0))) / GIB, []
        for app in self._apps.get(home, ()):
            size = min(left, app.home_size / GIB)
            found += [share._replace(workspace=app.workspace, amount=size) for share in self._owners.get(home, ())]
            left -= size
        found += [share._replace(amount=share.amount * left) for share in self._owners.get(home, ())]
        return [share for share in found if share.amount]
