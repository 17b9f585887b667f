"""The shapes of a manager's forms. What a value may be is for the services to say."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from tenants.enrolment.models import Role
from tenants.enrolment.roster import files
from workspaces.models import AutoEnroll


def _notify() -> forms.BooleanField:
    return forms.BooleanField(label=_("Tell newcomers by mail"), required=False, initial=True)


class AddForm(forms.Form):
    people = forms.CharField(
        label=_("Usernames or e-mail addresses"),
        help_text=_("One on each line, or with commas between them."),
        widget=forms.Textarea({"rows": 4, "autofocus": True, "autocapitalize": "none", "spellcheck": "false"}),
    )
    role = forms.ChoiceField(
        label=_("Add them as"),
        choices=[(Role.USER, _("Members")), (Role.MANAGER, _("Managers, who can do everything that you can"))],
        initial=Role.USER,
        widget=forms.RadioSelect,
    )
    notify = _notify()


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("Roster file"),
        help_text=_("CSV, TSV or XLSX, just as you downloaded it. Up to 20,000 rows and 10 MB."),
        required=False,
    )
    text = forms.CharField(
        label=_("Or paste a list"),
        help_text=_("Usernames, addresses, the recipients of a mail, or cells copied from a spreadsheet."),
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 6, "spellcheck": "false"}),
    )

    def clean(self) -> None:
        upload, text = self.cleaned_data.get("file"), self.cleaned_data.get("text", "").strip()
        if upload and text:
            raise forms.ValidationError(_("Choose a file or paste a list, not both."))
        if not upload and not text and not self.errors:
            raise forms.ValidationError(_("Choose a file, or paste a list."))


class ColumnsForm(forms.Form):
    LABELS = (_("Username"), _("E-mail address"), _("First name"), _("Last name"), _("Whole name"))

    def __init__(self, table: files.Table, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        choices = [
            ("", _("Not in the file")),
            *((one.position, f"{one.header}: {one.samples[0][:40]}") for one in table.choices),
        ]
        for field, label in zip(files.FIELDS, self.LABELS, strict=True):
            self.fields[field] = forms.TypedChoiceField(
                label=label, choices=choices, coerce=int, empty_value=None, required=False
            )

    @property
    def columns(self) -> dict[str, int]:
        return {field: position for field, position in self.cleaned_data.items() if position is not None}


class ConfirmImportForm(forms.Form):
    expect_removals = forms.IntegerField(
        label=_("To confirm, type how many people are removed"),
        min_value=0,
        widget=forms.NumberInput({"class": "count"}),
    )
    notify = _notify()

    def __init__(self, *args: Any, removes: bool, **options: Any) -> None:
        super().__init__(*args, **options)
        if not removes:
            del self.fields["expect_removals"]


class SettingsForm(forms.Form):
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
