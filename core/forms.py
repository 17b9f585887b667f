"""Form fields that several pages share."""

from datetime import date, datetime
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from core import dates


class EndDateField(forms.DateField):
    """Shows a moment as its day, and reads a day as its last second. A day left as it was keeps its moment."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            widget=forms.DateInput(format="%Y-%m-%d", attrs={"type": "date", "class": "w-auto"}), **options
        )

    def prepare_value(self, value: Any) -> Any:
        return dates.day_of(value) if isinstance(value, datetime) else value

    def clean(self, value: Any) -> datetime | None:
        day: date | None = super().clean(value)
        return self.initial if day == dates.day_of(self.initial) else dates.end_of(day)


def notify_field() -> forms.BooleanField:
    return forms.BooleanField(label=_("Tell newcomers by mail"), required=False, initial=True)
