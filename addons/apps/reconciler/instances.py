"""Making the cluster follow each start and stop, noting how far it has come, and stopping what should no longer run.

A start is written as the student. A stop is written by the portal's own account, since it must work for someone who has
lost their access. Between the two the objects are the student's own: what they change by hand is noted, not undone.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from addons.apps import access, fit, manifests
from addons.apps.gateway import traffic
from addons.apps.models import WARNING, AppEnding, AppInstance, StartStep
from addons.apps.reconciler import launch, progress
from addons.apps.reconciler.shell import ShellRights, is_current
from addons.apps.services import instances
from core import quantity
from core.actor import CLUSTER, SYSTEM
from core.errors import Fault, Forbidden, Refused
from core.kube import kinds, metadata
from core.kube.client import Client
from core.kube.kinds import Kind, Object, labels_of, name_of, namespace_of
from core.kube.quick import QuickClient
from core.kube.rest import READ_SECONDS
from core.sync import drift, queue
from core.sync.models import ManagedNamespace
from core.sync.reconcilers import Reconciler, ReconcileResult
from core.transactions import writing
from tenants.workloads.clients import NotYetBound, client_as

PREPARATION = timedelta(minutes=10)  # for the namespace and its rights; then the start has failed
NEW_QUOTA = timedelta(minutes=1)  # for the quota of a course that was joined a moment ago
# The watcher reports most changes at once. These are for the rest, and for while it is down.
WHILE_STARTING, WHILE_STUCK, WHILE_WARNED = (timedelta(seconds=seconds) for seconds in (5, 30, 30))
WHILE_SHELL, WHILE_READY = timedelta(minutes=1), timedelta(minutes=10)


class InstanceReconciler(Reconciler):
    model = AppInstance

    def run(self, pk: int, still_leased: Callable[[], None]) -> ReconcileResult:
        instance = access.instances().filter(pk=pk).first()
        try:
            return _InstanceSync(Client(still_leased), instance).run() if instance else ReconcileResult()
        except Fault as fault:
            return ReconcileResult([fault])

    def watched(self) -> dict[Kind, dict[str, str]]:
        return {kinds.POD: {"labelSelector": metadata.APP}, kinds.ROLE_BINDING: drift.LABELLED}

    def notice(self, kind: Kind, item: Object, *, deleted: bool) -> None:
        self.notice_all([(kind, item, deleted)])

    def notice_all(self, changes: list[tuple[Kind, Object, bool]]) -> None:
        """Bindings change by the hundred, as at a deadline, so one query looks at them all."""
        rebound = set()
        for kind, item, _deleted in changes:
            if kind is kinds.POD:
                name = labels_of(item).get(metadata.APP, "")
                queue.mark_due(AppInstance.objects.filter(namespace__name=namespace_of(item), name=name))
            else:
                rebound.add(namespace_of(item))
        if found := list(instances.running().filter(namespace__name__in=rebound).values_list("pk", flat=True)):
            queue.mark_due(AppInstance.objects.filter(pk__in=found))

    def resync(self, client: Client) -> None:
        """Also removes the binding of a shell that the database knows nothing of, as after a restore."""
        deployments, claims, bindings = (
            [item for page in client.pages(kind, labelSelector=metadata.APP) for item in page["items"]]
            for kind in (kinds.DEPLOYMENT, kinds.CLAIM, kinds.ROLE_BINDING)
        )
        rows = {str(one): one for one in AppInstance.objects.select_related("namespace")}
        scaled_up = {kinds.key_of(one) for one in deployments if one["spec"].get("replicas")}
        homes = set(map(kinds.key_of, claims))
        differing = [
            one.pk
            for key, one in rows.items()
            if not one.stopped_at or key in scaled_up or one.has_home != (key in homes)
        ]
        sizes = {kinds.key_of(one): _size_of(one) for one in claims}
        for key, one in rows.items():
            if key in sizes and one.home_size != sizes[key]:
                AppInstance.objects.filter(pk=one.pk).update(home_size=sizes[key])
        if differing:
            queue.mark_due(AppInstance.objects.filter(pk__in=differing), bulk=True)
        shells = [one for one in bindings if labels_of(one).get(metadata.MANAGED_BY) == metadata.MANAGER]
        known = ManagedNamespace.objects.filter(name__in=set(map(namespace_of, shells))).exclude(uid="")
        ours = set(known.values_list("name", flat=True))  # another portal may share the cluster
        for binding in (one for one in shells if namespace_of(one) in ours):
            if not is_current(binding, rows.get(f"{namespace_of(binding)}/{labels_of(binding)[metadata.APP]}")):
                client.delete(kinds.ROLE_BINDING, binding)


def _size_of(claim: Object | None) -> int:
    return int(quantity.parse(claim["spec"]["resources"]["requests"]["storage"])) if claim else 0


class _InstanceSync:
    def __init__(self, client: Client, instance: AppInstance) -> None:
        self.client, self.instance, self.now = client, instance, timezone.now()

    def run(self) -> ReconcileResult:
        instance = self.instance
        if instance.stopped_at:
            return self._keep_stopped()
        if not self._is_allowed():
            return self._end(AppEnding.REVOKED)
        if instance.expires_at and instance.expires_at <= self.now:
            return self._end(AppEnding.EXPIRED)
        if not instance.applied:
            return self._start()
        if instance.account:
            rights = ShellRights(self.client, instance)
            if rights.have_shrunk:
                return self._end(AppEnding.ACCESS_CHANGED)
            self._store(grants=rights.grants)
        if not self._scaled_up:
            return self._end(AppEnding.STOPPED)
        self._observe(self._scaled_up)
        if not instance.pod and instance.app and fit.lacks_hours(instance.app, instance.namespace):
            return self._end(AppEnding.GPU_HOURS)  # or it would start by itself, and use up the next week's
        return self._mind_the_clock()

    @property
    def _unchanged(self) -> QuerySet[AppInstance]:
        """The row, unless someone has pressed Start or Stop since it was read. That brings another reconcile."""
        instance = self.instance
        return AppInstance.objects.filter(
            pk=instance.pk, started_at=instance.started_at, stopped_at=instance.stopped_at
        )

    def _store(self, **fields: Any) -> None:
        if changed := {name: value for name, value in fields.items() if getattr(self.instance, name) != value}:
            with writing():
                self._unchanged.update(**changed)
            vars(self.instance).update(changed)

    def _list(self, kind: Kind, **query: str) -> list[Object]:
        return [
            item for page in self.client.pages(kind, self.instance.namespace.name, **query) for item in page["items"]
        ]

    def _named(self, kind: Kind) -> Object | None:
        """The portal's account may list these, but not get them."""
        found = self._list(kind, fieldSelector=f"metadata.name={self.instance.name}")
        return next((item for item in found if not kinds.is_terminating(item)), None)

    @cached_property
    def _scaled_up(self) -> Object | None:
        deployment = self._named(kinds.DEPLOYMENT)
        return deployment if deployment and deployment["spec"].get("replicas") else None

    def _is_allowed(self) -> bool:
        tenant = self.instance.tenant
        return tenant is not None and access.may_go_on(instances.actor_for(tenant), self.instance)

    def _end(self, ending: AppEnding, reason: str = "", **unless_changed: Any) -> ReconcileResult:
        """That marks the row as due, and the next reconcile tells the cluster."""
        with writing():
            actor = CLUSTER if ending == AppEnding.STOPPED else SYSTEM
            instances.end(actor, self._unchanged.filter(**unless_changed), ending, reason)
        return ReconcileResult(again_at=self.now + WHILE_WARNED)

    def _start(self) -> ReconcileResult:
        try:
            self._launch()
        except Refused as refusal:
            return self._end(AppEnding.FAILED, refusal.message)
        except Fault as fault:
            if self.now > self.instance.started_at + PREPARATION:
                return self._end(AppEnding.FAILED, _("The cluster was not ready in time. Please try again."))
            if not isinstance(fault, NotYetBound):
                raise
            return ReconcileResult(waiting=True)
        return ReconcileResult(again_at=self.now + WHILE_STARTING)

    def _launch(self) -> None:
        instance, app, tenant = self.instance, self.instance.app, self.instance.tenant
        assert app and tenant
        if rights := ShellRights(self.client, instance) if instance.account else None:
            rights.revoke_earlier()
        if not instance.namespace.usable:
            raise NotYetBound
        student = client_as(SYSTEM, tenant, instance.namespace, wait=0)
        student.seconds = READ_SECONDS
        if reason := fit.why_not(student, app, instance.namespace):
            if tenant.pending and self.now < instance.started_at + NEW_QUOTA:
                raise NotYetBound
            raise Refused("", reason)
        if rights:  # before the token exists, and kept from an attempt that broke off
            self._store(grants=sorted({*instance.grants, *rights.grants}))
        launch.write(self.client, student, app, instance, rights.grant(tenant.token_account) if rights else None)
        size = _size_of(self._named(kinds.CLAIM)) if app.home else instance.home_size
        self._store(applied=True, step=StartStep.PLACING, has_home=instance.has_home or bool(app.home), home_size=size)

    def _keep_stopped(self) -> ReconcileResult:
        instance = self.instance
        if instance.account and not instance.applied:
            ShellRights(self.client, instance).revoke_earlier()
        if self._scaled_up:
            if instance.applied and self._adopt():
                return ReconcileResult()
            self.client.patch(kinds.DEPLOYMENT, self._scaled_up, {"spec": {"replicas": 0}}, "scale")
        self._store(applied=True, has_home=bool(self._named(kinds.CLAIM)))
        return ReconcileResult()

    def _adopt(self) -> bool:
        """Someone has scaled it up by hand. That is a start like any other, if they could have pressed the button."""
        instance = self.instance
        with suppress(Forbidden), writing():
            if not self._unchanged.exists():
                return True
            if instance.app and instance.tenant and not instance.account and self._is_allowed():
                instances.begin(CLUSTER, instance, instance.app, instance.tenant, applied=True)
                return True
        return False

    def _observe(self, deployment: Object) -> None:
        instance = self.instance
        pod = progress.current_pod(deployment, self._list(kinds.POD, labelSelector=manifests.selector(instance)))
        step, events = progress.step_of(pod), []
        is_slow = step != StartStep.READY and self.now > instance.started_at + progress.SETTLING
        if pod and is_slow:
            events = self._list(kinds.EVENT, fieldSelector=f"involvedObject.uid={kinds.uid_of(pod)}")
        reason = progress.obstacle(instance, deployment, pod, events, self.now)
        if reason and not pod and instance.app:
            reason = fit.why_not(QuickClient(), instance.app, instance.namespace) or reason
        self._store(step=step, reason=reason, pod=name_of(pod) if pod else "")

    def _mind_the_clock(self) -> ReconcileResult:
        """The warning gets its whole time, also when the workers were down while it should have begun."""
        instance, now = self.instance, self.now
        used_at = max(filter(None, (instance.active_at, traffic.last_traffic(instance.namespace.name, instance.name))))
        idle = timedelta(minutes=instance.idle_minutes)
        notice = min(WARNING, idle / 2)
        times: list[datetime | None] = [instance.expires_at, now + self._pause()]
        if now < used_at + idle - notice:
            self._store(idle_stop_at=None)
            times.append(used_at + idle - notice)
        elif instance.idle_stop_at and instance.idle_stop_at <= now:
            return self._end(AppEnding.IDLE, active_at=instance.active_at)
        else:
            self._store(idle_stop_at=instance.idle_stop_at or now + notice)
            times += [instance.idle_stop_at, now + WHILE_WARNED]
        return ReconcileResult(again_at=min(filter(None, times)))

    def _pause(self) -> timedelta:
        if self.instance.step == StartStep.READY:
            return WHILE_SHELL if self.instance.account else WHILE_READY
        return WHILE_STARTING if self.now < self.instance.started_at + progress.SLOW else WHILE_STUCK
