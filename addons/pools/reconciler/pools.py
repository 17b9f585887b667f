"""What a reconcile does for a pool: look at its servers, record them, delete and start servers, report."""

from collections.abc import Callable
from datetime import datetime, timedelta

from django.db.models import Exists, Min, OuterRef
from django.utils import timezone
from django.utils.translation import gettext_noop

from addons import hooks
from addons.pools import kinds, manifests, server_state, specs, status
from addons.pools.models import Claim, Ending, Pool, Server
from addons.pools.reconciler import bookkeeping, orphans
from addons.pools.reconciler.servers import LiveServer, PoolServers, differs
from addons.pools.scaling import ACTIVE
from addons.pools.services import budgets, claim_endings, claims, handover, pools
from core.actor import CLUSTER
from core.errors import Fault, Refused
from core.kube import apply, events
from core.kube.client import Client
from core.kube.kinds import (
    NAMESPACE,
    POD,
    Kind,
    Object,
    is_terminating,
    labels_of,
    name_of,
    namespace_of,
    uid_of,
)
from core.kube.metadata import Owner
from core.sync import cr_import, queue, reconcilers
from core.sync.batch import Steps
from core.sync.cluster_owned import ClusterOwnedReconciler
from core.sync.models import Resource
from core.sync.reconcilers import ReconcileResult, ResourceReconciler
from core.transactions import writing
from tenants.models import Tenant
from workspaces.models import Workspace

ROUTINE = timedelta(minutes=1)  # Services and policies are not watched
SOON = timedelta(seconds=3)
HISTORY = timedelta(days=30)


def _workspace_in(namespace: str) -> Workspace | None:
    return Workspace.objects.filter(namespace__name=namespace).exclude(namespace__uid="").first()


class PoolReconciler(ClusterOwnedReconciler[Pool]):
    model = Pool
    kinds = (kinds.BUILD,)

    def accepts(self, cr: Object) -> bool:
        return _workspace_in(namespace_of(cr)) is not None

    def adopt(self, cr: Object) -> Pool:
        workspace, plan = _workspace_in(namespace_of(cr)), specs.PoolSpec.of(cr)
        assert workspace
        budgets.make_room(workspace)
        return Pool(
            name=name_of(cr),
            namespace=namespace_of(cr),
            workspace=workspace,
            outer_ports=len(plan.ports),
            crashes=min(max(cr.get("status", {}).get("crashesCount", 0), 0), 2**30),
        )

    def clean_up(self, client: Client, row: Pool) -> None:
        orphans.delete(client, row.namespace)  # now, since the portal's role there goes with the last pool

    def forget(self, row: Pool) -> None:
        claim_endings.end(CLUSTER, row.claims.all(), Ending.POOL_DELETED)
        queue.touch(row.workspace)
        row.delete()

    def watched(self) -> dict[Kind, dict[str, str]]:
        ours = {"labelSelector": kinds.POOL}
        return super().watched() | {kinds.SERVER: ours, POD: ours}

    def notice(self, kind: Kind, item: Object, *, deleted: bool) -> None:
        if kind is kinds.BUILD:
            return super().notice(kind, item, deleted=deleted)
        pools = Pool.objects.filter(namespace=namespace_of(item), name=labels_of(item).get(kinds.POOL, ""))
        if kinds.is_orphan(item):  # it may hold someone's keys, so it does not wait for the end of a rush
            queue.mark_due(pools)
            return None
        # One that is waiting for a worker, or is about to be as in a rush, will see this too.
        pools = pools.exclude(due_at__lte=timezone.now() + claims.RUSH / 2, lease="")
        # So will one that has a server to hand over, since a reconcile looks at the cluster after that.
        handing_over = Claim.objects.filter(pool=OuterRef("pk"), ended_at=None, hand_over_at__lte=timezone.now())
        pools = pools.exclude(Exists(handing_over), due_at__lte=timezone.now())
        if pools.exists() and (deleted or is_terminating(item) or not _is_expected(kind, item)):
            queue.mark_due(pools)
        return None

    def resync(self, client: Client) -> None:
        super().resync(client)
        Claim.objects.filter(ended_at__lt=timezone.now() - HISTORY).delete()
        if not self.served(client):
            return
        for namespace in sorted(orphans.namespaces(client)):
            if _workspace_in(namespace):
                orphans.delete(client, namespace)

    def run(self, pk: int, still_leased: Callable[[], None]) -> ReconcileResult:
        """Whoever waits for a server goes first."""
        pool = Pool.objects.get(pk=pk)
        faults = handover.work_off(Client(still_leased), pool)
        outcome = super().run(pk, still_leased)
        outcome.faults[:0] = faults
        if due := handover.unfinished(pool).aggregate(first=Min("hand_over_at"))["first"]:
            soon = max(due, timezone.now() + (SOON if outcome.faults else timedelta()))
            outcome.again_at = min(soon, outcome.again_at or soon)
        return outcome

    def act(self, client: Client, kind: Kind, row: Pool, outcome: ReconcileResult) -> None:
        if _is_going(row):  # a finalizer can hold it for ever, and its servers must not outlast their holders' rights
            with writing():
                claim_endings.end(CLUSTER, row.claims.all(), Ending.POOL_DELETED)
        if operator := _operator(client):
            bookkeeping.suspend_claims(row)
            raise Fault(
                f"The Thundernetes operator is installed in namespace {operator}, and two controllers would fight "
                "over these servers. Remove it, or switch the pools add-on off.",
                lasting=True,
            )
        PoolReconcile(client, row, outcome).run()


def _is_expected(kind: Kind, item: Object) -> bool:
    """Whether a changed pod or GameServer is just as the database has it, as after a claim's own two patches."""
    known = Server.objects.filter(**{"pod_uid" if kind is POD else "uid": uid_of(item)}, name=name_of(item))
    server = known.select_related("claim").first()
    claim, seen = server and status.claim_on(server), item.get("status", {})
    if not server or not claim:
        return bool(server and kind is not POD and server.version == item["metadata"]["resourceVersion"])
    if kind is POD:
        annotations = handover.pod_metadata_of(claim)
        return (
            server.ready
            and server_state.is_ready(item)
            and not server_state.ending(item)
            and not differs(item, annotations)
        )
    return seen.items() >= {"state": ACTIVE, "health": "Healthy", "sessionID": claim.session_id}.items()


def _is_unread(client: Client, row: Resource) -> bool:
    reconciler = reconcilers.of(row.kind)
    assert isinstance(reconciler, ResourceReconciler)
    cr = client.get(reconciler.kind, row.name)
    return cr is not None and cr_import.is_ahead(row, cr_import.read(reconciler, cr))


def _is_going(pool: Pool) -> bool:
    return is_terminating(pool.live) or bool(pool.deleted_at)


def _operator(client: Client) -> str:
    """Its namespace. A Deployment of that name in one of ours is somebody's coursework."""
    query = {"fieldSelector": f"metadata.name={kinds.OPERATOR}", "resourceVersion": "0"}
    found = {namespace_of(item) for item in client.request("GET", kinds.DEPLOYMENT.path(), query=query)["items"]}
    homes = (client.get(NAMESPACE, name) for name in sorted(found))
    return next((name_of(home) for home in homes if home and not Owner.of(home)), "")


class PoolReconcile:
    def __init__(self, client: Client, pool: Pool, outcome: ReconcileResult) -> None:
        self.client, self.pool, self.outcome = client, pool, outcome
        self.steps, self.began = Steps(outcome.faults), timezone.now()
        self.open = pool.workspace.active and not _is_going(pool)
        self.servers = PoolServers(
            client,
            pool.live,
            admitted=self.open and orphans.is_admitted(client, pool.namespace),
            course=pool.workspace.name,
        )

    def run(self) -> None:
        pool, problems = self.pool, self._problems()
        unmet = hooks.unmet(pool.workspace, pool.plan.required_labels) if self.open else []
        found = self.servers.gather() if len(pool.name) <= specs.MAX_NAME else []
        stuck = self._tend(found)
        self._check_holders(found)

        self.client.before_write()
        growing = self.servers.admitted and not problems and not stuck
        decision = bookkeeping.settle(pool, found, closed=not self.open or bool(unmet), growing=growing)
        staying = [item for item in found if uid_of(item.server) not in decision.retired]
        for item in found:
            if uid_of(item.server) in decision.retired:
                with self.steps.step():
                    self.servers.delete(item)
                    pool.servers.filter(uid=uid_of(item.server)).delete()
        if self.servers.has_orphans:
            with self.steps.step():
                orphans.delete(self.client, pool.namespace)
        if self.servers.admitted and (staying or not problems):
            with self.steps.step():
                ports = [*pool.plan.ports, *(port for item in staying for port in item.ports)]
                apply.ensure(self.client, manifests.policy(pool.live, ports))
        with self.steps.step():
            self._start(decision.create)

        lacking = gettext_noop("This pool needs `%s`, which the cluster lacks.")
        obstacles = [f"{lacking % item.label} {item.reason}" for item in unmet]
        if decision.over_budget:
            obstacles.append(
                gettext_noop("The workspace's budget is used up. Shrink a pool, or ask an admin for a larger budget.")
            )
        if pool.paused_until and pool.paused_until > timezone.now() and not pool.unhealthy:
            obstacles.append(
                gettext_noop("Servers end soon after they start, so new ones wait. The program must keep running.")
            )
        if pool.plan.standing_by > pool.plan.most:
            problems.append(f"standingBy: {pool.plan.standing_by} is more than `max`, so {pool.plan.most} applies.")
        self._report(problems, obstacles)
        self.outcome.problems += problems
        self.outcome.waiting |= self.open and not self.servers.admitted
        self.outcome.again_at = self._next_look(staying)
        if decision.more and not self.steps.faults:
            queue.touch(pool)

    def _problems(self) -> list[str]:
        """What Thundernetes' webhook would have refused. While there is any, no server is started."""
        pool, refusals = self.pool, list(self.pool.plan.refusals)
        try:
            specs.clean_name(pool.name)
        except Refused as refusal:
            refusals.append(refusal)
        try:
            if (build_id := pool.plan.fields.get("buildID", pool.build_id)) != pool.build_id:
                with writing():
                    pools.take_build_id(pool, build_id)
        except Refused as refusal:
            refusals.append(refusal)
        if not refusals and len(pool.plan.ports) != pool.outer_ports:
            with writing():
                Pool.objects.filter(pk=pool.pk).update(outer_ports=len(pool.plan.ports))
                budgets.make_room(pool.workspace)
        return [f"{refusal.field}: {refusal.message}" for refusal in refusals]

    def _tend(self, servers: list[LiveServer]) -> bool:
        """Returns whether the cluster refuses a server's pod or Service, as it then would a new one's."""
        known = self.pool.servers.select_related("claim__tenant").prefetch_related("claim__tenant__keys")
        rows = {row.uid: row for row in known}  # read after the lists, so that no claim in those is missing here
        refusals = Steps()
        for found in servers:
            row = rows.get(uid_of(found.server))
            if found.void or not self.servers.admitted or (row and row.retired):
                continue
            claim = status.claim_on(row) if row else None
            if claim and claim.hand_over_at:
                continue
            outdated = not found.pod and found.annotations.get(kinds.REVISION) != self.pool.plan.revision
            if not outdated and (claim or not refusals.faults):
                with refusals.step():
                    self.servers.complete(found)
            with self.steps.step():
                self.servers.report(found, claim)
            with self.steps.step():
                self.servers.deliver(found, claim)
        self.steps.faults += refusals.faults
        return bool(refusals.faults)

    def _check_holders(self, servers: list[LiveServer]) -> None:
        """A claim that the database lacks may mean a restore, and then its memberships and keys are as old."""
        active = [one for one in servers if one.status.get("state") == ACTIVE and kinds.HOLDER in one.annotations]
        claimed = set(self.pool.claims.values_list("server__uid", flat=True).exclude(server=None)) if active else ()
        for found in active:
            if uid_of(found.server) not in claimed:
                rows = [self.pool.workspace, *Tenant.objects.filter(name=found.annotations[kinds.HOLDER])]
                unread = [row for row in rows if _is_unread(self.client, row)]
                found.holder_unread = bool(unread)
                for row in unread:
                    if not row.due_at:
                        queue.touch(row)

    def _start(self, count: int) -> None:
        """One at a time, so that a template which the cluster refuses leaves one GameServer and not twenty."""
        for _ in range(count):
            found = self.servers.start(self.pool.plan)
            try:
                self.servers.complete(found)
                self.servers.report(found, None)
            finally:
                bookkeeping.enter(self.pool, found)
            if not self.steps.faults:  # people go before replacements
                self.steps.faults += handover.work_off(self.client, self.pool)

    def _report(self, problems: list[str], obstacles: list[str]) -> None:
        pool = self.pool
        if obstacles != pool.obstacles:
            Pool.objects.filter(pk=pool.pk).update(obstacles=obstacles)
        wanted = {name: value for name, value in status.status(pool).items() if value}
        with self.steps.step():
            if patch := apply.merge_patch(pool.status, wanted):
                pool.live = self.client.patch(kinds.BUILD, pool.live, {"status": patch}, "status")
            warnings = [
                *(("InvalidSpec", problem) for problem in problems),
                *(("HeldBack", obstacle) for obstacle in obstacles),
                *([("Unhealthy", f"{pool.crashes} crashes. {pool.last_crash}")] if pool.unhealthy else []),
                *(("SyncFailed", str(fault)) for fault in self.steps.faults[:1] if fault.lasting),
            ]
            for reason, message in warnings if self.servers.admitted else ():
                events.warn(self.client, kinds.BUILD, pool.live, reason, message)

    def _next_look(self, servers: list[LiveServer]) -> datetime:
        pool, now = self.pool, timezone.now()
        observations = [found.observed for found in servers if found.observed]
        rushed = pool.claims.filter(started_at__gt=self.began - 2 * claims.RUSH).exists()
        moments = [
            pool.paused_until,
            now + claims.RUSH / 2 if rushed else None,
            *pool.claims.filter(ended_at=None).values_list("expires_at", flat=True),
            *(moment for item in pool.plan.warm_ups for moment in (item.starts_at, item.ends_at)),
            *(observed.deadline for observed in observations),
            *(now + SOON for found in servers if found.balanced and not found.status.get("publicIP")),
            *(now + SOON for found in servers if found.holder_unread),
        ]
        return min([now + ROUTINE, *(max(moment, now) for moment in moments if moment and moment > self.began)])
