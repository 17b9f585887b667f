"""The shapes of the forms. What a value may be is for the services to say."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from addons.lms.models import CourseLink, UsernameClaim
from addons.lms.services.groups import EVERY_GROUP
from core.fields import as_field
from core.forms import notify_field
from core.stale_forms import ChangesForm
from teaching.assignments.models import Assignment
from workspaces.models import Workspace

_NO_GROUPS, _SET = "none", "set:"


def service_fields(values: Mapping[str, Any]) -> dict[str, Any]:
    lists = {name: values[name].replace(",", " ").split() for name in ("hosts", "deployment_ids") if name in values}
    return {as_field(name): value for name, value in {**values, **lists}.items()}


def _name_field() -> forms.CharField:
    return forms.CharField(label=_("Name"), help_text=_("As teachers and students know it, such as `Moodle`."))


def _claim_field() -> forms.ChoiceField:
    return forms.ChoiceField(
        label=_("A person’s username is"),
        help_text=_("It must be what they have in Keycloak. Without it, their verified e-mail address decides."),
        choices=UsernameClaim.choices,
    )


def _instructors_field() -> forms.BooleanField:
    return forms.BooleanField(
        label=_("Make the course’s instructors managers"),
        help_text=_("They can then do everything that you can."),
        required=False,
    )


class RegistrationLinkForm(forms.Form):
    name = _name_field()
    hosts = forms.CharField(
        label=_("Hosts"),
        help_text=_("Such as `moodle.example.org`. The portal calls no others. Put spaces between several."),
    )
    username_claim = _claim_field()


class PlatformForm(ChangesForm):
    name = _name_field()
    issuer = forms.CharField(label=_("Issuer"), help_text=_("Moodle calls it Platform ID."))
    client_id = forms.CharField(label=_("Client ID"))
    auth_url = forms.CharField(label=_("Authentication request URL"))
    token_url = forms.CharField(label=_("Access token URL"))
    key_set_url = forms.CharField(label=_("Public key set URL"))
    deployment_ids = forms.CharField(
        label=_("Deployment IDs"), help_text=_("With spaces between them. Empty accepts every one."), required=False
    )
    hosts = forms.CharField(
        label=_("Further hosts"),
        help_text=_("Canvas serves member lists from your own host, such as `example.instructure.com`."),
        required=False,
    )
    username_claim = _claim_field()


class NewPlatformForm(PlatformForm):
    editing = False


class CourseLinkForm(forms.Form):
    launch = forms.CharField(widget=forms.HiddenInput)
    workspace = forms.ChoiceField(label=_("Workspace"), widget=forms.RadioSelect)
    instructors_manage = _instructors_field()

    def __init__(self, workspaces: Iterable[Workspace], *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        choices = [(one.name, f"{one.pretty_name} ({one.name})") for one in workspaces]
        self.fields["workspace"].choices = choices  # type: ignore[attr-defined]
        self.fields["workspace"].initial = choices[0][0] if len(choices) == 1 else None


class LinkChoicesForm(ChangesForm):
    """It has a further field for each assignment that has teams."""

    instructors_manage = _instructors_field()
    notify = notify_field()

    def __init__(self, link: CourseLink, assignments: Iterable[Assignment], *args: Any) -> None:
        super().__init__(*args, initial={"instructors_manage": link.instructors_manage, "notify": link.notify})
        followed = dict(link.feeds.values_list("assignment", "set_id"))
        choices = [(_NO_GROUPS, _("Do not follow the course")), (_SET + EVERY_GROUP, _("Follow all its groups"))]
        choices += [(_SET + key, _("Follow the groups of “%s”") % name) for key, name in link.group_sets.items()]
        for one in assignments:
            self.fields[f"teams-{one.name}"] = forms.ChoiceField(
                label=_("The teams of “%s”") % one.title,
                choices=choices,
                initial=_SET + followed[one.pk] if one.pk in followed else _NO_GROUPS,
                show_hidden_initial=True,
            )

    def choices(self) -> dict[str, Any]:
        return {as_field(name): value for name, value in self.changed_values().items() if name in self.base_fields}

    def sets(self) -> dict[str, str | None]:
        return {
            name.removeprefix("teams-"): None if value == _NO_GROUPS else value.removeprefix(_SET)
            for name, value in self.changed_values().items()
            if name not in self.base_fields
        }
