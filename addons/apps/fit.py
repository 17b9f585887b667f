"""Whether an app fits a namespace's quota, and if not, what to stop."""

from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction

from django.utils.text import get_text_list
from django.utils.translation import gettext as _

from addons.apps.models import App, AppInstance
from core import quantity, quota
from core.kube import kinds, metadata, pods
from core.kube.kinds import Object, labels_of, name_of
from core.kube.quick import QuickClient
from core.sync.models import ManagedNamespace
from tenants import gpu_week
from tenants.views import usage_bars


def needs(app: App, *, with_home: bool) -> dict[str, Fraction]:
    """By the keys of a ResourceQuota."""
    size = {f"{side}.{part}": getattr(app, part) for part in ("cpu", "memory") for side in ("limits", "requests")}
    size |= {quota.quota_key(name): amount for name, amount in app.other_resources.items()}
    if app.home and with_home:
        size[quota.STORAGE] = app.home["size"]
    return {key: quantity.parse(amount) for key, amount in size.items()}


def _limit(hard: Mapping[str, str], key: str) -> Fraction | None:
    """The admission policies refuse a device that the quota does not name."""
    if key in hard:
        return quantity.parse(hard[key])
    return Fraction(0) if quota.is_extended(quota.resource_name(key)) else None


def lacks_hours(app: App, namespace: ManagedNamespace) -> str:
    """Why it cannot run there, if it needs a GPU and the hours for those are used up."""
    until = namespace.gpus_return_at
    return gpu_week.refusal(until) if until and quota.names_gpu(app.other_resources) else ""


def seems_to_fit(app: App, namespace: ManagedNamespace, *, with_home: bool) -> bool:
    """By what the watcher last saw. That still counts a pod that is on its way out."""
    return all(
        (limit := _limit(namespace.hard, key)) is None or quantity.parse(namespace.used.get(key, 0)) + amount <= limit
        for key, amount in needs(app, with_home=with_home).items()
    )


def why_not(client: QuickClient, app: App, namespace: ManagedNamespace) -> str:
    """From a live read. Empty if it fits."""
    if reason := lacks_hours(app, namespace):
        return reason
    quotas = client.items(kinds.RESOURCE_QUOTA, namespace.name, labelSelector=metadata.MANAGED)
    others = client.items(kinds.POD, namespace.name, labelSelector=f"{metadata.APP}!={app.object_name}")
    claims = client.items(kinds.CLAIM, namespace.name) if app.home else []
    titles = dict(AppInstance.objects.filter(namespace=namespace).values_list("name", "title"))
    return shortfall(app, quotas[0]["spec"].get("hard", {}), others, claims, titles) if quotas else ""


def shortfall(
    app: App, hard: Mapping[str, str], others: list[Object], claims: list[Object], titles: Mapping[str, str]
) -> str:
    """Pure. `others` are the namespace's pods but the app's own, and `titles` those of apps, by their objects' name."""
    for key, needed in needs(app, with_home=app.object_name not in map(name_of, claims)).items():
        held: dict[str, Fraction] = defaultdict(Fraction)
        if key == quota.STORAGE:
            held |= {
                f"`{name_of(one)}`": quantity.parse(one["spec"]["resources"]["requests"]["storage"]) for one in claims
            }
        else:
            for pod in filter(pods.is_staying, others):
                held[_workload_of(pod, titles)] += pods.usage(pod, key)
        if (limit := _limit(hard, key)) is not None and sum(held.values()) + needed > limit:
            return _explain(app, key, needed, limit, held)
    return ""


def _workload_of(pod: Object, titles: Mapping[str, str]) -> str:
    """As the Apps page or My workloads calls it."""
    if title := titles.get(labels_of(pod).get(metadata.APP, "")):
        return _("“%s”") % title
    owner = (pod["metadata"].get("ownerReferences") or [pod["metadata"]])[0]["name"]
    return f"`{owner.removesuffix('-' + labels_of(pod).get('pod-template-hash', ''))}`"


def _explain(app: App, key: str, needed: Fraction, limit: Fraction, held: Mapping[str, Fraction]) -> str:
    free = limit - sum(held.values())
    words = {
        "app": app.title,
        "resource": usage_bars.label(key),
        "needed": usage_bars.amount(key, needed),
        "limit": usage_bars.amount(key, limit, needed),
        "free": usage_bars.amount(key, max(free, Fraction(0)), needed),
    }
    if needed > limit:
        message = _("“%(app)s” does not fit the quota. %(resource)s: it needs %(needed)s, and the limit is %(limit)s.")
        advice = _("Stopping something will not help, so please tell your teacher.")
        return f"{message % words} {advice}"
    going = []
    for name, amount in sorted(held.items(), key=lambda entry: (-entry[1], entry[0])):
        if free < needed:
            going.append(name)
            free += amount
    message = _("“%(app)s” does not fit the quota now. %(resource)s: it needs %(needed)s, with %(free)s free.")
    advice = _("Stop %s first.")
    if key == quota.STORAGE:
        advice = _("Download what you need from %s, then delete that under My workloads.")
    advice %= get_text_list(list(going), _("and"))
    return f"{message % words} {advice}"
