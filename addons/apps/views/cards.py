"""Apps and their instances in the words that pages use."""

from dataclasses import dataclass

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from addons.apps import fit
from addons.apps.gateway import addresses
from addons.apps.models import App, AppEnding, AppInstance
from core.quota import Quota, names_gpu, quota_key
from core.sync.models import ManagedNamespace
from tenants.views import usage_bars


@dataclass(frozen=True)
class AppCard:
    """An app in one place. A home folder whose app is no longer offered there has only `instance`."""

    app: App | None
    instance: AppInstance | None = None
    team: ManagedNamespace | None = None  # None for one's own space

    @property
    def title(self) -> str:
        return self.app.title if self.app else self.instance.title if self.instance else ""

    @property
    def key(self) -> str:
        """For the ids of its buttons, which keep the focus when the page is drawn again."""
        return f"{self.app.pk if self.app else 0}-{self.team.pk if self.team else 0}"

    @property
    def state(self) -> str:
        return self.instance.state if self.instance else "stopped"

    @property
    def badge(self) -> dict[str, str]:
        label, tone = {
            "stopped": (_("Stopped"), "secondary"),
            "starting": (_("Starting"), "info"),
            "stuck": (_("Stuck"), "warning"),
            "ready": (_("Running"), "success"),
        }[self.state]
        return {"label": label, "tone": tone}

    @property
    def needs_own_hours(self) -> bool:
        """Whether it cannot start once the reader's GPU hours are used up."""
        return bool(self.app and names_gpu(self.app.other_resources) and (not self.team or self.team.gpus_return_at))

    @property
    def icon(self) -> str:
        source = self.app or self.instance
        return "app-window" if source and source.port else "terminal-2"

    @property
    def ending(self) -> str:
        """Why it is stopped, unless its user did that."""
        if not self.instance or self.instance.ending in ("", AppEnding.STOPPED):
            return ""
        return self.instance.reason or self.instance.get_ending_display()

    @property
    def size(self) -> dict[str, str]:
        assert self.app
        size = Quota.of(
            {"cpu": self.app.cpu, "memory": self.app.memory, "instances": 0, "otherResources": self.app.other_resources}
        )
        home = self.app.home and usage_bars.amount("storage", fit.needs(self.app, with_home=True)["requests.storage"])
        return usage_bars.in_words(size) | {"extras": ", ".join(usage_bars.phrases(size)), "home": home or ""}

    @property
    def longest_session(self) -> str:
        return duration(self.app.max_minutes) if self.app and self.app.max_minutes else ""

    @property
    def idle_time(self) -> str:
        return duration(self.app.idle_minutes) if self.app else ""

    @property
    def beyond_course(self) -> str:
        """The parts of its size that the course's own quota does not cover."""
        assert self.app
        share = Quota.of(self.app.workspace.quota)
        granted = {"limits.cpu": share.cpu, "limits.memory": share.memory}
        granted |= {quota_key(name): share.amount(name) for name in self.app.other_resources}
        granted |= {"requests.storage": share.disk} if share.disk else {}
        needs = fit.needs(self.app, with_home=True)
        return ", ".join(usage_bars.label(key) for key, most in granted.items() if needs.get(key, 0) > most)


def duration(minutes: int) -> str:
    if minutes % 60:
        return ngettext("%d minute", "%d minutes", minutes) % minutes
    return ngettext("%d hour", "%d hours", minutes // 60) % (minutes // 60)


def destination(instance: AppInstance) -> str:
    """The portal's path that leads into an instance that is ready."""
    if instance.port:
        return addresses.open_url(instance.namespace.name, instance.name, instance.port)
    return reverse("terminal", args=[instance.namespace.name, instance.pod])
