"""The shapes of the forms. What a value may be is for the services to say."""

from datetime import datetime
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.fields import as_field
from core.forms import QUOTA_FIELDS, QuotaFields, quota_initial, typed_quota
from core.stale_forms import ChangesForm
from teaching.assignments.exams.exclusive import PAGE_AHEAD
from teaching.assignments.models import Assignment, Team
from teaching.assignments.services import budgets, choosing, seats
from tenants.enrolment.access import active_managers
from workspaces.models import Workspace

USUAL_QUOTA = {"cpu": "1", "memory": "2Gi", "instances": 0}
_EXAMINER = "examiner-"
_CODE = {"spellcheck": "false", "autocapitalize": "none", "class": "font-monospace"}


class MinuteField(forms.DateTimeField):
    """In the site's time zone. A stored time that has seconds keeps them, as long as it is left alone."""

    def __init__(self, **options: Any) -> None:
        widget = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")
        super().__init__(widget=widget, required=False, **options)

    def prepare_value(self, value: Any) -> Any:
        return super().prepare_value(value.replace(second=0, microsecond=0) if isinstance(value, datetime) else value)


class AssignmentForm(ChangesForm, QuotaFields):
    FORMATIONS = (
        ("individual", _("Each student alone")),
        ("random", _("Teams, dealt out at random")),
        ("chosen", _("Teams that students form themselves")),
        ("manual", _("Teams that I make, by hand or from a roster")),
    )

    title = forms.CharField(label=_("Title"), max_length=255)
    description = forms.CharField(
        label=_("Instructions"),
        help_text=_("Students see these once it opens."),
        required=False,
        widget=forms.Textarea({"rows": 4}),
    )
    opens_at = MinuteField(label=_("Opens"), help_text=_("Empty means at once."))
    closes_at = MinuteField(label=_("Deadline"), help_text=_("Empty means none."))
    formation = forms.ChoiceField(label=_("Who works together"), choices=FORMATIONS, widget=forms.RadioSelect)
    team_size = forms.IntegerField(
        label=_("Largest team"),
        help_text=_("For teams that are dealt out, or that students form."),
        required=False,
        min_value=1,
        max_value=seats.MAX_SIZE,
        widget=forms.NumberInput({"class": "count"}),
    )
    instances = None  # type: ignore[assignment]
    starter = forms.CharField(
        label=_("Starter (YAML)"),
        help_text=_("Applied once to each team’s namespace. It can use `{{team}}`, `{{namespace}}` and `{{host}}`."),
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 8, **_CODE}),
    )
    internet = forms.BooleanField(label=_("Programs may reach the internet"), required=False)
    allowed_traffic = forms.CharField(
        label=_("Without the internet, still allow"),
        help_text=_("One on each line: `192.0.2.7:443`, `192.0.2.0/24`, `namespace/NAME` or `dns`."),
        required=False,
        widget=forms.Textarea({"rows": 2, **_CODE}),
    )
    exclusive = forms.BooleanField(
        label=_("Close the students’ other work while it is open"),
        help_text=_(
            "For exams of 8 hours at most. An admin must have allowed you this. "
            "It stops what the students run elsewhere, so set it days ahead: they are warned from a week before."
        ),
        required=False,
    )
    short_notice = forms.BooleanField(label=_("Hold it at this short notice"), required=False)
    rbac = forms.BooleanField(label=_("Teams may write Roles, RoleBindings and NetworkPolicies"), required=False)

    def __init__(self, data: Any, model: Assignment, *, editing: bool) -> None:
        """`model` is the assignment to edit, or else one to start from, whose times are left out."""
        self.editing, self.model = editing, model
        kept = ("title", "description", "team_size", "starter", "internet", "exclusive", "rbac")
        initial = {name: getattr(model, name) for name in (*kept, *(("opens_at", "closes_at") if editing else ()))}
        formation = "chosen" if model.self_service else "random" if model.team_size else "manual"
        initial["formation"] = "individual" if model.individual else formation
        initial["allowed_traffic"] = "\n".join(model.allowed_traffic)
        super().__init__(data, initial=initial | quota_initial(model.quota))

    def quota_fields(self) -> list[forms.BoundField]:
        return [self[part] for part in QUOTA_FIELDS if part in self.fields]

    def clean(self) -> None:
        sized = self.cleaned_data.get("formation") in ("random", "chosen")
        if sized and not self.cleaned_data.get("team_size") and "team_size" not in self.errors:
            self.add_error("team_size", _("Say how many people a team may have."))
        if self._is_sudden_exam() and not self.cleaned_data.get("short_notice"):
            message = _(
                "This exam opens within a day. It then stops what the students run elsewhere, and they may have had no "
                "time to save it. Choose a later time, or tick this."
            )
            self.add_error("short_notice", message)

    def _is_sudden_exam(self) -> bool:
        """A script may mean it. In a form it may be a slip, which costs others their work."""
        opens_at, closes_at, now = self.cleaned_data.get("opens_at"), self.cleaned_data.get("closes_at"), timezone.now()
        if not (self.cleaned_data.get("exclusive") and opens_at and closes_at and closes_at > now):
            return False
        announced = self.model.opens_at if self.editing and self.model.exclusive else None
        is_earlier = not announced or ("opens_at" in self.changed_data and opens_at < announced)
        return is_earlier and opens_at < now + PAGE_AHEAD

    def changes(self) -> dict[str, Any]:
        """Under the services' names."""
        changed = self.changed_values()
        changed.pop("short_notice", None)
        if parts := {part: changed.pop(part) for part in QUOTA_FIELDS if part in changed}:
            changed["quota"] = typed_quota(parts, self.model.quota)
        if changed.keys() & {"formation", "team_size"}:
            changed.pop("formation", None)
            changed |= _formation(self.cleaned_data)
        if "allowed_traffic" in changed:
            changed["allowed_traffic"] = changed["allowed_traffic"].replace(",", " ").split()
        return {as_field(name): value for name, value in changed.items()}

    def outline(self) -> dict[str, Any]:
        """What decides whether it fits the budget, from a form that need not be complete."""
        typed = self.cleaned_data
        quota = typed_quota({part: typed.get(part) for part in QUOTA_FIELDS if part in self.fields}, self.model.quota)
        return {"quota": quota, "opens_at": typed.get("opens_at"), "closes_at": typed.get("closes_at")} | _formation(
            typed
        )


def _formation(typed: dict[str, Any]) -> dict[str, Any]:
    formation = typed.get("formation")
    size = typed.get("team_size") if formation in ("random", "chosen") else None
    return {"individual": formation == "individual", "self_service": formation == "chosen", "team_size": size}


class TeamForm(ChangesForm):
    title = forms.CharField(label=_("Name"), required=False, max_length=255)
    closes_at = MinuteField(
        label=_("Own deadline"),
        help_text=_("It extends the assignment, or reopens it, for this team alone. Empty means the usual one."),
    )

    def __init__(self, data: Any, team: Team) -> None:
        super().__init__(data, initial={"title": team.title, "closes_at": team.closes_at})
        if team.assignment.individual:
            del self.fields["title"]


class OwnTeamForm(forms.Form):
    title = forms.CharField(label=_("Name of your new team"), max_length=choosing.MAX_TITLE)


class GroupsForm(forms.Form):
    file = forms.FileField(
        label=_("Roster file"), help_text=_("It needs a column headed “Team” or “Group”."), required=False
    )
    text = forms.CharField(
        label=_("Or paste its cells"), required=False, strip=False, widget=forms.Textarea({"rows": 3, **_CODE})
    )

    def clean(self) -> None:
        if bool(self.cleaned_data.get("file")) == bool(self.cleaned_data.get("text", "").strip()) and not self.errors:
            raise forms.ValidationError(_("Choose a file or paste a list: one of the two."))


class AssignmentBudgetForm(ChangesForm, QuotaFields):
    """Each manager has a tick of their own, so that an old page changes only what its user changed."""

    def __init__(self, data: Any, workspace: Workspace) -> None:
        self.quota, self.examiners = budgets.of(workspace), set(budgets.examiners(workspace))
        super().__init__(data, initial=quota_initial(self.quota))
        for member in active_managers(workspace).select_related("tenant"):
            tenant = member.tenant
            self.fields[_EXAMINER + tenant.name] = forms.BooleanField(
                label=f"{tenant.display_name} ({tenant.username})",
                required=False,
                initial=tenant.name in self.examiners,
                show_hidden_initial=True,
            )

    def quota_fields(self) -> list[forms.BoundField]:
        return [self[part] for part in QUOTA_FIELDS if part in self.fields]

    def examiner_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith(_EXAMINER)]

    def changes(self) -> dict[str, Any]:
        changed = self.changed_values()
        parts = {part: changed.pop(part) for part in QUOTA_FIELDS if part in changed}
        ticks = dict.fromkeys(self.examiners, True) | {key.removeprefix(_EXAMINER): on for key, on in changed.items()}
        examiners = {"examiners": [name for name, on in ticks.items() if on]} if changed else {}
        return examiners | ({"quota": typed_quota(parts, self.quota)} if parts else {})
