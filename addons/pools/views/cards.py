"""Pools, servers and budgets in the words that pages use."""

from dataclasses import dataclass
from functools import cached_property

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from addons.pools import specs, status
from addons.pools.models import Claim, Pool, Server
from addons.pools.scaling import ACTIVE, INITIALIZING, STANDING_BY, WARM
from addons.pools.services import budgets
from addons.pools.specs import WarmUp
from core.quota import is_extended
from tenants.views import usage_bars
from workspaces.models import Workspace


@dataclass(frozen=True)
class Badge:
    label: str
    tone: str


def holder(claim: Claim) -> str:
    """Someone who has never signed in is known by their username alone, as in the member list."""
    if not claim.tenant:
        return _("An admin’s script")
    return claim.tenant.display_name if claim.tenant.last_login else claim.tenant.username


@dataclass(frozen=True)
class ServerRow:
    server: Server
    outdated: bool

    @property
    def claim(self) -> Claim | None:
        return status.claim_on(self.server)

    @property
    def holder(self) -> str:
        return holder(self.claim) if self.claim else ""

    @property
    def badge(self) -> Badge:
        state = status.state_of(self.server)
        if self.claim and self.claim.hand_over_at:
            return Badge(_("Being handed over"), "info")
        if state in (ACTIVE, STANDING_BY) and not self.server.ready:
            return Badge(_("Not answering"), "warning")
        if state in (ACTIVE, STANDING_BY):
            return Badge(_("In use"), "primary") if state == ACTIVE else Badge(_("Standing by"), "success")
        if self.server.note:
            return Badge(_("Stuck"), "warning")
        return Badge(_("Starting") if state == INITIALIZING else _("Pending"), "info")


class PoolCard:
    def __init__(self, pool: Pool) -> None:
        self.pool, self.plan, self.servers = pool, pool.plan, status.servers_of(pool)
        self.counts = status.Counts.of(self.servers)

    @cached_property
    def rows(self) -> list[ServerRow]:
        """The claimed ones first."""
        revision = self.plan.revision
        rows = [ServerRow(server, server.revision != revision) for server in self.servers]
        return sorted(rows, key=lambda row: (not row.claim, row.holder.casefold()))

    @property
    def outdated(self) -> int:
        return sum(row.outdated and not row.claim for row in self.rows)

    @property
    def stuck(self) -> str:
        return next((row.server.note for row in self.rows if row.server.note and not row.claim), "")

    @property
    def stuck_count(self) -> int:
        return sum(bool(row.server.note) and row.server.state in WARM[:2] for row in self.rows if not row.claim)

    @property
    def starting(self) -> int:
        """Those that nothing holds up."""
        return self.counts.starting - self.stuck_count

    @property
    def troubles(self) -> list[str]:
        return list(filter(None, [self.pool.last_error, *self.pool.obstacles, self.stuck]))

    @property
    def badge(self) -> Badge:
        if self.pool.unhealthy:
            return Badge(_("Unhealthy"), "danger")
        if self.troubles:
            return Badge(_("Held back"), "warning")
        if self.counts.starting or self.pool.edit:
            return Badge(_("Starting") if self.counts.starting else _("Saving"), "info")
        return Badge(_("Healthy"), "success") if self.servers else Badge(_("Idle"), "secondary")

    @property
    def busy(self) -> bool:
        return bool(self.pool.edit or self.counts.starting) and not self.stuck

    @property
    def outlook(self) -> str:
        return status.outlook(self.pool)

    @property
    def size(self) -> dict[str, str]:
        size = budgets.server_size(self.plan)
        return usage_bars.in_words(size) | {"extras": ", ".join(usage_bars.phrases(size))}

    @property
    def images(self) -> list[str]:
        template = self.plan.fields.get("template")
        return [container["image"] for container in template["spec"]["containers"]] if template else []

    @property
    def requires(self) -> str:
        return specs.spell_labels(self.plan.required_labels)

    @property
    def session(self) -> str:
        hours, minutes = divmod(self.plan.session_minutes, 60)
        parts = [
            ngettext("%d hour", "%d hours", hours) % hours if hours else "",
            ngettext("%d minute", "%d minutes", minutes) % minutes if minutes else "",
        ]
        return " ".join(filter(None, parts))

    @property
    def warm_ups(self) -> list[WarmUp]:
        return [item for item in self.plan.warm_ups if item.ends_at > timezone.now()]


def budget_bars(workspace: Workspace) -> list[usage_bars.UsageBar]:
    budget, used = budgets.of(workspace).spec(), budgets.used(workspace).spec()
    servers = usage_bars.bar("count/servers", str(used["instances"]), str(budget["instances"]))
    return [
        servers,
        usage_bars.bar("cpu", used["cpu"], budget["cpu"]),
        usage_bars.bar("memory", used["memory"], budget["memory"]),
        *(
            usage_bars.bar(name, used.get("otherResources", {}).get(name, "0"), amount)
            for name, amount in budget.get("otherResources", {}).items()
            if is_extended(name)
        ),
    ]
