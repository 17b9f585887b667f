"""What importing a roster would do, row by row. It holds what the file says, and of other people only the members."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from django.db import models
from django.utils.translation import gettext_lazy as _

from tenants.enrolment.models import Invitation, Profile
from tenants.models import Tenant


class Action(models.TextChoices):
    """In the order in which a preview shows them."""

    ERROR = "error", _("Problem")
    REMOVE = "remove", _("Remove")
    CREATE = "create", _("Create account")
    ENROL = "enrol", _("Enrol")
    INVITE = "invite", _("Invite")
    UNCHANGED = "unchanged", _("No change")
    SKIP = "skip", _("Skip")


@dataclass(slots=True)
class Step:
    """`line` is None for someone who is not in the file. `note` is the problem of an error, and else a remark."""

    line: int | None
    action: Action
    person: Profile
    note: str = ""
    tenant: Tenant | None = None
    invitation: Invitation | None = None  # the one that is withdrawn, or that this row takes the place of
    last_course: bool = False


@dataclass(frozen=True)
class Plan:
    steps: list[Step]
    notes: list[str] = field(default_factory=list)

    @cached_property
    def counts(self) -> Counter[Action]:
        return Counter(step.action for step in self.steps)

    def of(self, action: Action) -> list[Step]:
        return [step for step in self.steps if step.action == action]

    @property
    def removals(self) -> int:
        return self.counts[Action.REMOVE]

    @property
    def additions(self) -> int:
        return self.counts[Action.CREATE] + self.counts[Action.ENROL] + self.counts[Action.INVITE]

    @cached_property
    def digest(self) -> str:
        """Names these very changes. Enrolling and inviting count as one, since people sign in meanwhile."""
        kinds = {Action.CREATE: "create", Action.ENROL: "add", Action.INVITE: "add", Action.REMOVE: "remove"}
        changes = sorted(
            (kinds[step.action], step.person.username.lower() or step.person.email)
            for step in self.steps
            if step.action in kinds
        )
        return hashlib.sha256(json.dumps(changes).encode()).hexdigest()[:32]
