"""The state of a person's namespaces, and of their changes, in plain words."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from core.sync.models import ManagedNamespace
from tenants import quota
from tenants.enrolment.entitlements import Entitlements
from tenants.enrolment.models import Role
from tenants.models import Tenant
from tenants.views import usage_bars

State = ManagedNamespace.State
USUAL_WAIT = timedelta(minutes=1)


def moment(at: datetime) -> str:
    return date_format(timezone.localtime(at), "j M Y, H:i T")


@dataclass(frozen=True)
class NamespaceCard:
    namespace: ManagedNamespace
    state: str  # ready, busy, idle, locked, exam or off
    label: str
    text: str = ""
    tone: str = "info"
    instances: tuple[int, int] | None = None

    @property
    def busy(self) -> bool:
        return self.state == "busy"

    @property
    def bars(self) -> list[usage_bars.UsageBar]:
        return usage_bars.bars(self.namespace, self.instances)

    @property
    def in_browser(self) -> bool:
        """Whether My workloads shows it. Under CrownLabs' rules the personal namespace takes only Instances."""
        return not settings.PORTAL_CROWNLABS or self.namespace.prefix != "tenant"

    @property
    def has_pods(self) -> bool:
        """By its quota's count. Only then is the cluster asked whether one is stuck."""
        return self.in_browser and any(self.namespace.used.get(key, "0") != "0" for key in ("pods", "limits.cpu"))

    @property
    def blocker(self) -> str:
        return self.namespace.blocker if self.namespace.state == State.DELETING else ""


def _exceeded(namespace: ManagedNamespace) -> list[str]:
    """The notice about GPU hours speaks for the rest."""
    return sorted(key for key in namespace.over_quota if not namespace.announced_stop(key))


def _stops(namespace: ManagedNamespace) -> dict[str, datetime]:
    """When pods are stopped, by the everyday name of what is still exceeded."""
    times = sorted(((at, key) for key, at in namespace.stop_times.items() if key in _exceeded(namespace)), reverse=True)
    return {usage_bars.label(key): at for at, key in times}


def _ready(namespace: ManagedNamespace) -> NamespaceCard:
    if exceeded := dict.fromkeys(map(usage_bars.label, _exceeded(namespace))):
        text = _("You use more than your quota allows (%s).") % ", ".join(exceeded)
        if stops := _stops(namespace):
            advice = _("Free some by %s, or pods will be stopped.") % moment(min(stops.values()))
        else:
            advice = _("Free some to start more.")
        return NamespaceCard(namespace, "ready", _("Over quota"), f"{text} {advice}", "warning")
    return NamespaceCard(namespace, "ready", _("Ready"), tone="success")


def _on_its_way(tenant: Tenant, namespace: ManagedNamespace) -> NamespaceCard:
    if tenant.last_error:
        text = _("We could not set it up yet, and keep trying.")
        return NamespaceCard(namespace, "busy", _("Delayed"), text, "warning")
    if namespace.state == State.FROZEN:
        text = _("Your files are still there. It opens in a moment.")
        return NamespaceCard(namespace, "busy", _("Being unlocked"), text)
    text = _("This usually takes a few seconds. You can carry on meanwhile.")
    return NamespaceCard(namespace, "busy", _("Being prepared"), text)


def _closed_for_exam(namespace: ManagedNamespace) -> NamespaceCard:
    text = _("It opens again when your exam ends. Its volumes and objects are kept.")
    return NamespaceCard(namespace, "exam", _("Closed for your exam"), text, "secondary")


def personal(tenant: Tenant) -> NamespaceCard:
    namespace = tenant.personal
    if tenant.in_exam:
        return _closed_for_exam(namespace)
    if namespace.usable:
        return replace(_ready(namespace), instances=quota.instances(tenant) if tenant.servers_held else None)
    if tenant.idle:  # seen only on a page that was left open, since a visit ends it
        text = _("It was empty and unused, so we put it away. Reload this page to bring it back.")
        return NamespaceCard(namespace, "idle", _("Resting"), text, "secondary")
    if tenant.ready and not tenant.last_error:  # only idling takes the namespace of a tenant that stays ready
        text = _("It was empty, so we put it away while you were gone. Nothing was lost; it is back in a moment.")
        return NamespaceCard(namespace, "busy", _("Coming back"), text)
    if namespace.state == State.DELETING:
        text = _("You get a new, empty one once it is gone.")
        return NamespaceCard(namespace, "busy", _("Being deleted"), text, "warning")
    return _on_its_way(tenant, namespace)


def sandbox(tenant: Tenant, *, barred: bool = False) -> NamespaceCard:
    """`barred` is whether its owner may not switch it on."""
    namespace = tenant.sandbox
    going = namespace.discarded or namespace.state == State.DELETING
    if tenant.create_sandbox:
        if tenant.in_exam:
            return _closed_for_exam(namespace)
        if going:
            text = _("The old sandbox is being deleted. You get an empty one once it is gone.")
            return NamespaceCard(namespace, "busy", _("Being reset"), text)
        return _ready(namespace) if namespace.usable else _on_its_way(tenant, namespace)
    if namespace.state == State.ABSENT:
        return NamespaceCard(namespace, "off", _("Off"), tone="secondary")
    if going or namespace.purging:
        return NamespaceCard(namespace, "busy", _("Being deleted"), _("The sandbox and all in it are being removed."))
    if namespace.purge_after and namespace.purge_after > timezone.now():
        text = _("It was switched off, so nothing runs in it. Its files are kept until %s.")
        text %= moment(namespace.purge_after)
    else:
        text = _("It was switched off, and its files can be deleted at any moment.")
    if barred or tenant.file_owns("createSandbox"):
        advice = _("To keep them, ask the lab’s administrators to switch it on.")
    else:
        advice = _("Switch it on to keep them.")
    return NamespaceCard(namespace, "locked", _("Locked"), f"{text} {advice}", "warning")


@dataclass(frozen=True)
class PageNotice:
    title: str
    text: str
    tone: str = "warning"


def delay(tenant: Tenant) -> PageNotice | None:
    """Why the cluster does not match the portal yet, once that is worth saying."""
    if tenant.last_error:
        text = _(
            "Your changes are saved, and we keep trying. If this lasts, give the lab’s administrators this message: %s"
        )
        return PageNotice(_("We could not finish setting things up"), text % f"`{tenant.last_error.replace('`', '')}`")
    if tenant.pending and tenant.pending_since and timezone.now() - tenant.pending_since > USUAL_WAIT:
        text = _("Your changes are saved and have been waiting since %s. You need not repeat them.")
        return PageNotice(_("This is taking longer than usual"), text % moment(tenant.pending_since), "info")
    return None


def _over_quota(namespace: ManagedNamespace) -> PageNotice | None:
    """What its card does not say. A workspace's namespace has no card."""
    if stops := _stops(namespace):
        by_time = sorted(stops.items(), key=lambda stop: (stop[1], stop[0]))
        times = "; ".join(_("%(what)s by %(time)s") % {"what": what, "time": moment(at)} for what, at in by_time)
        text = _(
            "`%(name)s` is over its quota. Free some %(times)s. After that, the newest pods that use it "
            "are stopped until the rest fits. Volumes are kept. Save your work, then delete what you do not need, or "
            "ask for more quota."
        )
        return PageNotice(_("Pods will be stopped"), text % {"name": namespace, "times": times}, "danger")
    if namespace.prefix == "workspace" and namespace.usable and namespace.over_quota:
        exceeded = ", ".join(dict.fromkeys(map(usage_bars.label, sorted(namespace.over_quota))))
        text = _("`%(name)s` uses more than its quota allows (%(what)s). Free some to start more.")
        return PageNotice(_("A workspace is over its quota"), text % {"name": namespace, "what": exceeded})
    return None


def notices(tenant: Tenant) -> list[PageNotice]:
    entitlements = Entitlements.of(tenant)
    managed = [one.namespace for one in entitlements.enrolled if entitlements.roles[one.name] == Role.MANAGER]
    found = [*map(_over_quota, (*tenant.namespaces, *managed)), delay(tenant)]
    for name in entitlements.failing:
        if name in entitlements.workspaces:
            text = _("`%s` no longer takes requests. Withdraw yours under Workspaces, or ask its teacher to add you.")
        else:
            text = _("You are listed for `%s`, which does not exist. It starts to count as soon as it does.")
        found.append(PageNotice(_("A workspace gives you nothing yet"), text % name))
    if any(key.problem for key in tenant.keys.all()):
        found.append(PageNotice(_("An SSH key cannot be used"), _("The SSH keys page says which one, and why.")))
    return [notice for notice in found if notice]
