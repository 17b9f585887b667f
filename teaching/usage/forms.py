from typing import Any

from django import forms
from django.utils.translation import gettext as _


class PeriodForm(forms.Form):
    """Its fields have the API's names, and one of those is a keyword."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name, label in (("from", _("First day")), ("to", _("Last day"))):
            widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
            self.fields[name] = forms.DateField(label=label, required=False, widget=widget, input_formats=["%Y-%m-%d"])
