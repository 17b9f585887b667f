"""Forms that may have been open for a long time.

Each field carries the value that the page showed, in Django's hidden initial input. So `changed_data` is what this
person changed, and only that is saved. If someone else has changed the same field since, the form comes back with what
was typed and says so. Sending it again then replaces the other's value.
"""

import difflib
from functools import cached_property
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from core.text import printable

LISTED_LINES = 6


class ChangesForm(forms.Form):
    """Its `initial` must be what is stored now, also when it is bound."""

    editing = True  # false where the form makes something new

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.show_hidden_initial = self.editing

    def shown_inputs(self) -> list[str]:
        """For a template that draws the widgets itself."""
        return [field.as_hidden(only_initial=True) for field in self._carrying()]

    def shown_text(self, name: str) -> str:
        return self._sent(self[name].html_initial_name)

    def changed_values(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in (self.changed_data if self.editing else self.fields)}

    @cached_property
    def changed_data(self) -> list[str]:
        carrying = {field.name: field for field in self._carrying()}
        return [
            name
            for name in self.fields
            if (self._was_changed(carrying[name]) if name in carrying else self[name]._has_changed())  # type: ignore[attr-defined]
        ]

    def full_clean(self) -> None:
        super().full_clean()
        clashed = False
        for field in self._carrying() if self.is_bound else ():
            stored = _stored(field)
            if field.html_initial_name not in self.data:  # not sent from our page, so it is about what is stored
                self._carry(field, stored)
            elif field.name in self.changed_data and field.name not in self.errors:
                shown = self.shown_text(field.name)
                if self.clashes(field, shown, stored):
                    self.add_error(field.name, _conflict(field, shown, stored))
                    self._carry(field, stored)
                    clashed = True
        if clashed:
            self.add_error(None, _("Nothing was saved, because someone else has changed the same thing. See below."))

    def clashes(self, field: forms.BoundField, shown: str, stored: str) -> bool:
        """Whether saving this changed field would undo someone else's change."""
        return _differs(field, stored, shown) and _differs(field, stored, field.data)

    def _carrying(self) -> list[forms.BoundField]:
        return [field for field in self if field.field.show_hidden_initial and not field.field.disabled]

    def _was_changed(self, field: forms.BoundField) -> bool:
        shown = self.shown_text(field.name) if field.html_initial_name in self.data else _stored(field)
        return _differs(field, shown, field.data)

    def _sent(self, name: str) -> str:
        return _plain(self.data.get(name, ""))

    def _carry(self, field: forms.BoundField, text: str) -> None:
        self.data = self.data.copy()  # type: ignore[attr-defined]
        self.data[field.html_initial_name] = text


def _plain(value: Any) -> Any:
    """Browsers send line breaks as CR LF, which alone is no change."""
    return value.replace("\r\n", "\n") if isinstance(value, str) else value


def _stored(field: forms.BoundField) -> str:
    value = field.field.prepare_value(field.initial)
    return "" if value is None else _plain(str(value))


def _differs(field: forms.BoundField, text: str, other: Any) -> bool:
    try:
        return field.field.has_changed(field.field.to_python(text), _plain(other))
    except forms.ValidationError:
        return True


def _conflict(field: forms.BoundField, shown: str, stored: str) -> list[str]:
    advice = _("Save again to replace that with yours.")
    if "\n" not in stored:
        label = {str(value): label for value, label in getattr(field.field, "choices", ())}.get(stored, stored)
        if not label:
            return [_("Someone emptied this meanwhile."), advice]
        return [_("Someone changed this to “%s” meanwhile.") % printable(str(label), 300), advice]
    words = {"+": _("Added: %s"), "-": _("Removed: %s")}
    difference = list(difflib.unified_diff(shown.splitlines(), stored.splitlines(), n=0))[2:]
    lines = [words[line[0]] % printable(line[1:].strip(), 200) for line in difference if line[0] in words]
    if more := lines[LISTED_LINES:]:
        lines[LISTED_LINES:] = [_("Further changed lines: %d.") % len(more)]
    return [_("Someone changed this meanwhile."), *lines, advice]
