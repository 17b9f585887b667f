"""The mails about a namespace that is over its quota. They go at once, since a GPU leaves only minutes."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.utils import timezone

from core.kube import pods
from core.kube.kinds import Object, name_of
from core.mail import outbox
from core.quota import is_gpu, resource_name
from core.sync.models import ManagedNamespace
from core.sync.over_quota import Overrun
from teaching.assignments.models import Team
from teaching.assignments.reconciler import states
from teaching.notices import reminders
from tenants.models import Tenant
from tenants.views import usage_bars
from workspaces.models import Workspace


def post_warning(namespace: ManagedNamespace, overruns: list[Overrun]) -> None:
    times = namespace.stop_times
    context = {
        "lines": outbox.worded(_lines, overruns, times),
        "first_stop": min(times.values(), default=None),
        "by_pods": any(pods.is_compute(overrun.key) for overrun in overruns),
        "by_objects": not all(pods.is_compute(overrun.key) for overrun in overruns),
    }
    _post(namespace, "over_quota", context)


def post_stop(namespace: ManagedNamespace, overruns: list[Overrun], gone: list[Object]) -> None:
    claims = [
        f"{name_of(pod)}-{volume['name']}"
        for pod in gone
        for volume in pod["spec"].get("volumes", ())
        if "ephemeral" in volume
    ]
    lines = outbox.worded(_lines, overruns, {})
    context: dict[str, Any] = {"lines": lines, "pods": list(map(name_of, gone)), "claims": claims}
    if all(is_gpu(resource_name(overrun.key)) for overrun in overruns) and namespace.gpus_return_at:
        context |= {"lines": [], "gpus_return_at": namespace.gpus_return_at}
    _post(namespace, "pods_stopped", context)


def _lines(overruns: Iterable[Overrun], times: dict[str, datetime]) -> list[dict[str, Any]]:
    """One for a resource's requests and limits, which shows the larger excess and the earlier time. Soonest first."""
    lines: dict[str, dict[str, Any]] = {}
    for overrun in sorted(overruns, key=lambda one: one.limit - one.used):
        key, label = overrun.key, usage_bars.label(overrun.key)
        sizes = {"used": overrun.used, "limit": overrun.limit, "excess": overrun.used - overrun.limit}
        words = {part: usage_bars.amount(key, size, overrun.limit) for part, size in sizes.items()}
        line = lines.setdefault(label, {"label": label, "stop_at": None, **words})
        line["stop_at"] = min(filter(None, (line["stop_at"], times.get(key))), default=None)
    return sorted(lines.values(), key=lambda line: (not line["stop_at"], line["stop_at"], line["label"]))


def _post(namespace: ManagedNamespace, template: str, context: dict[str, Any]) -> None:
    name, workspace = namespace.owner_name, None
    if namespace.owner_kind == Workspace.kind:
        rows = Workspace.objects.filter(name=name)
        workspace = rows.get()
        addresses = [
            address for address, _role in reminders.member_addresses(rows)[name]
        ] or reminders.admin_addresses()
    elif namespace.owner_kind == Team.kind:
        [team] = states.of(Team.objects.filter(namespace=namespace))
        addresses = sorted({person.email for person in team.writers or team.helpers})
    else:
        addresses = [Tenant.objects.get(name=name).email]
    occasion, context = (
        f"{template} {namespace} {timezone.now()}",
        {**context, "space": namespace, "workspace": workspace},
    )
    outbox.post_many(outbox.Letter(f"{occasion} {address}", address, template, context) for address in addresses)
