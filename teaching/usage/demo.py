"""Invented hours for the local stack, so that its charts have something to show."""

import random
from datetime import timedelta

from django.utils import timezone

from core.quota import GPU, Quota
from teaching.usage.attribution import UsageShare
from teaching.usage.models import PERSONAL, UsageCursor, UsageGap
from teaching.usage.recorder import HAND_OVER
from teaching.usage.timeline import start_of
from teaching.usage.totals import NewHours
from tenants.models import Tenant
from workspaces.models import Workspace

DAYS, GAP = 70, (24, 23)  # days ago


def load(courses: list[str], usernames: list[str]) -> None:
    """It ends yesterday, so today has only what really runs. None of it uses up anyone's GPU hours."""
    today, chance, hours = timezone.localdate(), random.Random(1), NewHours()
    began = start_of(today - timedelta(days=DAYS))
    if not UsageCursor.objects.update(since=began):
        UsageCursor.objects.create(since=began, until=timezone.now() - HAND_OVER)
    since, until = (start_of(today - timedelta(days=ago)) for ago in (GAP[0], GAP[-1] - 1))
    UsageGap.objects.create(since=since, until=until)
    sizes = {PERSONAL: [("cpu", 0.5), ("memory", 1.0), ("disk", 4.0)]}
    for course in Workspace.objects.filter(name__in=courses):
        gpus = [(GPU, 1.0)] if GPU in Quota.of(course.quota).other else []
        sizes[course.pk] = [("cpu", 2.0), ("memory", 4.0), ("disk", 10.0), *gpus]
    for tenant in Tenant.objects.filter(username_key__in=usernames):
        for workspace, amounts in sizes.items():
            for ago in (ago for ago in range(1, DAYS + 1) if ago not in GAP and chance.random() < 0.4):
                length = chance.uniform(0.5, 6 - 4 * ago / DAYS)
                hours.add(UsageShare(workspace, tenant.pk, False, 1), today - timedelta(days=ago), length, amounts)
    hours.store()
