from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from workspaces.models import Workspace

_CODE = {"class": "form-control font-monospace", "spellcheck": "false", "autocapitalize": "off", "wrap": "off"}


class PastedYamlForm(forms.Form):
    yaml = forms.CharField(label=_("YAML"), strip=False, widget=forms.Textarea({"rows": 18, **_CODE}))


class ShareForm(forms.Form):
    workspace = forms.ChoiceField(label=_("With the teachers and assistants of"))
    length = forms.TypedChoiceField(
        label=_("For"),
        choices=[(1, _("1 hour")), (4, _("4 hours")), (24, _("1 day")), (168, _("1 week"))],
        coerce=lambda hours: timedelta(hours=int(hours)),
        initial=4,
    )
    level = forms.ChoiceField(
        label=_("They may"),
        choices=[
            ("look", _("Only look: see what runs, and read its logs")),
            ("help", _("Look and help: also open terminals and apps, read your files and secrets, and change things")),
        ],
        initial="look",
        widget=forms.RadioSelect,
    )

    def __init__(self, courses: Sequence[Workspace], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["workspace"].choices = [(one.name, one.pretty_name) for one in courses]  # type: ignore[attr-defined]
