from datetime import datetime
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from core.forms import EndDateField
from core.stale_forms import ChangesForm


class EndForm(ChangesForm):
    ends_at = EndDateField(label=_("Last day"), required=False, help_text=_("Leave it empty for no end."))

    def __init__(self, data: Any = None, ends_at: datetime | None = None) -> None:
        super().__init__(data)
        self.fields["ends_at"].initial = ends_at


class NewTermForm(EndForm):
    editing = False

    ends_at = EndDateField(
        label=_("Last day of the new term"), required=False, help_text=_("Leave it empty for no end.")
    )


class CleanupForm(forms.Form):
    days = forms.IntegerField(label=_("Days since the last sign-in, at least"))
