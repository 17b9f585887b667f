"""A recorder with a clock that the test moves, and pods as a watch would hand them over."""

import uuid
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from core.sync.models import ManagedNamespace
from teaching.usage import reports
from teaching.usage.access import UsageScope
from teaching.usage.attribution import UsageShare
from teaching.usage.models import PERSONAL, UsageCursor
from teaching.usage.periods import Period
from teaching.usage.recorder import UsageRecorder
from teaching.usage.timeline import start_of
from teaching.usage.totals import NewHours

EVERYTHING = UsageScope(everything=True)


def bound_pod(namespace, name="job", labels=None, node="node-1", phase="Running", **requests):
    container = {"name": "main", "resources": {"requests": {"cpu": "1", "memory": "2Gi", **requests}}}
    facts = {"uid": str(uuid.uuid4()), "creationTimestamp": "2020-01-01T00:00:00Z", "labels": labels}
    return {
        "metadata": {"name": name, "namespace": getattr(namespace, "name", namespace), **facts},
        "spec": {"containers": [container], "nodeName": node},
        "status": {"phase": phase},
    }


def as_if_reconciled():
    ManagedNamespace.objects.update(uid=F("name"))


class Meter:
    """It starts some days ago, so that all its hours have passed."""

    def __init__(self, start=None):
        self.now = start or start_of(timezone.localdate() - timedelta(days=3))
        self.restart()

    def restart(self, *pods):
        self.recorder = UsageRecorder(lambda: self.now)
        self.relist(*pods)

    def relist(self, *pods):
        self.recorder.forget_pods()
        self.see(*pods)
        self.recorder.listed_pods()

    def see(self, *pods, deleted=False):
        for pod in pods:
            self.recorder.see_pod(pod, deleted=deleted)

    def watch(self, **length):
        end = self.now + timedelta(**length)
        while self.now < end:
            self.now = min(end, self.now + timedelta(seconds=60))
            self.recorder.heard()

    def run(self, *pods, **length):
        as_if_reconciled()
        self.see(*pods)
        self.watch(**length or {"hours": 1})
        self.recorder.finish()


def hours(resource="cpu", by="workspace", scope=EVERYTHING, period=None):
    report = reports.by_workspace if by == "workspace" else reports.by_tenant
    rows = report(scope, period or Period())
    return {row.name: round(row.amounts[resource], 6) for row in rows if row.amounts.get(resource)}


def give(day, workspace=None, tenant=None, **amounts):
    """Hours on a day, with the time from then until now on record."""
    now = timezone.now()
    UsageCursor.objects.get_or_create(defaults={"since": start_of(day), "until": now})
    UsageCursor.objects.filter(since__gt=start_of(day)).update(since=start_of(day))
    new = NewHours()
    new.add(UsageShare(workspace.pk if workspace else PERSONAL, tenant and tenant.pk, True, 1), day, 1, amounts.items())
    new.store()


def days_ago(number):
    return timezone.localdate() - timedelta(days=number)
