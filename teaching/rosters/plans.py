"""What importing a roster would do. A plan holds what the file says, and of other people only the members."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext_lazy

from tenants.enrolment.models import Invitation, Membership, Profile, Role, ShownRole
from tenants.models import Tenant


class RosterAction(models.TextChoices):
    """In the order in which a preview shows them."""

    ERROR = "error", gettext_lazy("Problem")
    REMOVE = "remove", gettext_lazy("Remove")
    DEMOTE = "demote", gettext_lazy("Lower role")  # never for a file
    PROMOTE = "promote", gettext_lazy("Make manager")
    ASSIST = "assist", gettext_lazy("Make assistant")
    UPDATE = "update", gettext_lazy("Correct invitation")
    CREATE = "create", gettext_lazy("Create account")
    ENROL = "enrol", gettext_lazy("Enrol")
    INVITE = "invite", gettext_lazy("Invite")
    UNCHANGED = "unchanged", gettext_lazy("No change")
    SKIP = "skip", gettext_lazy("Skip")


class StaffChoice(models.TextChoices):
    """What becomes of those whom a Role column calls teachers or assistants."""

    SKIP = "skip", gettext_lazy("Leave out")
    USER = "user", gettext_lazy("Add as members")
    ASSISTANT = "assistant", gettext_lazy("Make assistants")
    MANAGER = "manager", gettext_lazy("Make managers")


ADDING = (RosterAction.CREATE, RosterAction.ENROL, RosterAction.INVITE)
RAISING = (RosterAction.PROMOTE, RosterAction.ASSIST)
IDLE = (RosterAction.ERROR, RosterAction.UNCHANGED, RosterAction.SKIP)


@dataclass(slots=True)
class RosterStep:
    """`line` is None for someone who is not in the file. `note` is the problem of an error, and else a remark."""

    line: int | None
    action: RosterAction
    person: Profile
    note: str = ""
    tenant: Tenant | None = None
    invitation: Invitation | None = None  # the one that is withdrawn, or that this row takes the place of
    last_course: bool = False
    role: str = Role.USER  # of the membership or invitation that is stored
    duplicates: Sequence[Invitation] = ()  # further invitations of the same person, which are withdrawn
    blocked: bool = False
    place: Membership | Invitation | None = None  # what they have now

    @property
    def makes_manager(self) -> bool:
        return self.role == Role.MANAGER and self.action in (*ADDING, RosterAction.PROMOTE)


@dataclass(frozen=True)
class RosterPlan:
    """`warning` says why a sync looks like a mistake. It is also the first of `notes`."""

    steps: list[RosterStep]
    notes: list[str] = field(default_factory=list)
    warning: str = ""

    @cached_property
    def counts(self) -> Counter[RosterAction]:
        return Counter(step.action for step in self.steps)

    def of(self, action: RosterAction) -> list[RosterStep]:
        return [step for step in self.steps if step.action == action]

    @property
    def removals(self) -> int:
        return self.counts[RosterAction.REMOVE]

    @property
    def additions(self) -> int:
        return sum(self.counts[action] for action in ADDING)

    @property
    def corrections(self) -> int:
        return self.counts[RosterAction.UPDATE]

    @cached_property
    def new_managers(self) -> int:
        return sum(step.makes_manager for step in self.steps)

    @cached_property
    def new_assistants(self) -> int:
        return sum(step.role == ShownRole.ASSISTANT and step.action in (*ADDING, *RAISING) for step in self.steps)

    @property
    def changes(self) -> int:
        return sum(count for action, count in self.counts.items() if action not in IDLE)

    @cached_property
    def digest(self) -> str:
        """Names these very changes. Enrolling and inviting count as one, since people sign in meanwhile."""
        changes = sorted(
            (
                "add" if step.action in (RosterAction.ENROL, RosterAction.INVITE) else step.action.value,
                step.person.username.lower() or step.person.email,
                step.role,
            )
            for step in self.steps
            if step.action not in IDLE
        )
        return hashlib.sha256(json.dumps(changes).encode()).hexdigest()[:32]


def summary(plan: RosterPlan) -> str:
    return summary_of(plan.counts, sum(step.blocked for step in plan.steps))


def summary_of(counts: Counter[RosterAction], blocked: int = 0) -> str:
    figures = [
        (counts[RosterAction.CREATE], ngettext_lazy("%d created and enrolled", "%d created and enrolled")),
        (counts[RosterAction.ENROL], ngettext_lazy("%d enrolled", "%d enrolled")),
        (counts[RosterAction.INVITE], ngettext_lazy("%d invited", "%d invited")),
        (counts[RosterAction.PROMOTE], ngettext_lazy("%d promoted to manager", "%d promoted to manager")),
        (counts[RosterAction.ASSIST], ngettext_lazy("%d promoted to assistant", "%d promoted to assistant")),
        (counts[RosterAction.DEMOTE], ngettext_lazy("%d given a lower role", "%d given a lower role")),
        (
            counts[RosterAction.UPDATE],
            ngettext_lazy("%d with a corrected invitation", "%d with a corrected invitation"),
        ),
        (counts[RosterAction.REMOVE], ngettext_lazy("%d removed", "%d removed")),
        (
            counts[RosterAction.UNCHANGED],
            ngettext_lazy("%d already here and left as they were", "%d already here and left as they were"),
        ),
        (blocked, ngettext_lazy("%d blocked and left out", "%d blocked and left out")),
        (
            counts[RosterAction.ERROR],
            ngettext_lazy("%d left out because of a problem", "%d left out because of a problem"),
        ),
    ]
    parts = [text % count for count, text in figures if count]
    return ", ".join(parts) + "." if parts else _("Nothing was changed.")
