"""The shapes of a manager's forms. What a value may be is for the services to say."""

from django import forms
from django.utils.translation import gettext_lazy as _

from core.forms import notify_field
from core.stale_forms import ChangesForm
from tenants.enrolment.models import Role, ShownRole
from workspaces.models import AutoEnroll


class AddForm(forms.Form):
    people = forms.CharField(
        label=_("Usernames or e-mail addresses"),
        help_text=_("One on each line, or with commas between them."),
        widget=forms.Textarea({"rows": 4, "autofocus": True, "autocapitalize": "none", "spellcheck": "false"}),
    )
    role = forms.ChoiceField(
        label=_("Add them as"),
        choices=[
            (Role.USER, _("Members")),
            (ShownRole.ASSISTANT, _("Assistants, who see the members and help teams, and change no setting")),
            (Role.MANAGER, _("Managers, who can do everything that you can")),
        ],
        initial=Role.USER,
        widget=forms.RadioSelect,
    )
    notify = notify_field()


class SettingsForm(ChangesForm):
    prettyName = forms.CharField(label=_("Display name"))
    description = forms.CharField(
        label=_("Description"),
        help_text=_("Shown to members, and to everyone while the workspace is open to join."),
        required=False,
        widget=forms.Textarea({"rows": 3}),
    )
    autoEnroll = forms.ChoiceField(
        label=_("Who can join"), choices=AutoEnroll.choices, required=False, widget=forms.RadioSelect
    )


class LinkForm(forms.Form):
    days = forms.TypedChoiceField(
        label=_("A new link works for"),
        choices=[(1, _("A day")), (7, _("A week")), (30, _("A month")), (180, _("Six months"))],
        coerce=int,
        initial=7,
    )
