"""A form over a spec. Common fields have a control each, and all others share one box of YAML.

The form carries what it first showed and sends only the difference, so an old page undoes nobody's edit.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, cast

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from addons.capacity.crossplane import shapes
from addons.capacity.crossplane.managed import Managed, Type
from addons.capacity.forms import formats
from addons.capacity.forms.formats import TextFormat
from core.errors import Forbidden, Refusals, Refused
from core.kube.kinds import Object
from core.private_keys import holds_private_key


@dataclass(frozen=True)
class SpecControl:
    """`path` starts with `spec.`, or else is one of the services' own fields."""

    path: str
    label: Any
    help: Any = ""
    spelling: TextFormat = formats.TEXT
    choices: Any = None  # a function that gives them
    wide: bool = False

    @property
    def key(self) -> str:
        return re.sub(r"\W+", "_", self.path.removeprefix("spec.").removeprefix("forProvider.").replace("[0]", ""))


Groups = list[tuple[Any, list[SpecControl]]]


class CloudSpecForm(forms.Form):
    shown = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, type_: Type, groups: Groups, managed: Managed, *, new: bool) -> None:
        self.type, self.groups, self.new = type_, groups, new
        self.entries = [entry for _title, entries in groups for entry in entries]
        initial = self._texts(managed)
        super().__init__(data, initial=initial | {"shown": json.dumps(initial)})
        for entry in self.entries:
            self.fields[entry.key] = _control(entry, initial[entry.key])
            if self._is_settled(entry, managed):
                self.fields[entry.key].widget.attrs["readonly"] = True

    def _is_settled(self, entry: SpecControl, managed: Managed) -> bool:
        """An immutable field stays open only where it must be brought back to what the cloud has."""
        path = entry.path.removeprefix("spec.forProvider.")
        fixed = path in self.type.immutable or path == "externalName"
        written, observed = (shapes.at(side, path) for side in (managed.written, managed.observed))
        return fixed and managed.may_exist and (not written or observed in (None, written))

    def _texts(self, managed: Managed) -> dict[str, str]:
        rest = managed.spec
        for entry in self.entries:
            if entry.path.startswith("spec."):
                rest = shapes.without(rest, entry.path.removeprefix("spec."))
        known = {"spec": managed.spec, "externalName": managed.external_name, "workspace": managed.workspace}
        values = {entry: rest if entry.path == "spec" else shapes.at(known, entry.path) for entry in self.entries}
        return {entry.key: "" if value is None else entry.spelling.show(value) for entry, value in values.items()}

    def sections(self) -> list[tuple[Any, list[tuple[forms.BoundField, bool]]]]:
        return [
            (title, [(self[entry.key], entry.wide or entry.spelling.rows > 1) for entry in entries])
            for title, entries in self.groups
        ]

    def _read(self, texts: dict[str, str]) -> Object:
        fields: Object = {"spec": {}}
        for entry in sorted(self.entries, key=lambda entry: entry.path != "spec"):
            text = texts.get(entry.key, "").replace("\r\n", "\n").strip()
            try:
                if holds_private_key(text):
                    raise Refused("", _("This is a private key. Keep it secret, and paste the `.pub` file instead."))
                value = entry.spelling.read(text) if text else None
            except Refused as refusal:
                raise Refused(entry.path, refusal.message) from None
            if not entry.path.startswith("spec"):
                fields[entry.path] = value or ""
            elif value is not None:
                fields["spec"] = shapes.filled(shapes.nest(entry.path, value)["spec"], fields["spec"])
        return fields

    def changes(self) -> Object:
        """The services' `fields`. Raises `Refused`."""
        typed = self._read(self.cleaned_data)
        if self.new:
            return typed
        with suppress(ValueError, TypeError, RecursionError):
            texts = {key: str(text) for key, text in dict(json.loads(self.cleaned_data["shown"])).items()}
            changes = shapes.difference({"spec": self.type.shape}, self._read(texts), typed)
            self._refuse_overtaken(texts, changes)
            return changes
        raise Refused("", _("This form is incomplete. Open it again."))

    def _refuse_overtaken(self, texts: dict[str, str], changes: Object) -> None:
        """A list is written whole, which would drop what someone added to it meanwhile. A second sending does."""
        lists = [entry for entry in self.entries if entry.spelling in (formats.WORDS, formats.STRATEGY)]
        for entry in lists:
            now, holder = self.initial[entry.key], shapes.at(changes, entry.path.rpartition(".")[0]) or {}
            if entry.path.rpartition(".")[2] in holder and now != texts.get(entry.key):
                sent = cast(QueryDict, self.data).copy()
                sent["shown"] = json.dumps(texts | {entry.key: now})
                self.data = sent
                message = _("Someone changed this to `%s` meanwhile. Save again to replace theirs.")
                raise Refused(entry.path, message % (now.replace("\n", "; ") or "[]"))

    @contextmanager
    def refusals(self) -> Iterator[None]:
        """Put each refusal beside the control that holds its field."""
        try:
            yield
        except Forbidden as refusal:
            self.add_error(None, str(refusal))
        except (Refused, Refusals) as refused:
            for found in refused.refusals if isinstance(refused, Refusals) else [refused]:
                self._blame(found)
            self.add_error(None, _("Nothing was saved."))

    def _blame(self, refusal: Refused) -> None:
        holders = [entry for entry in self.entries if re.match(rf"{re.escape(entry.path)}($|[.\[])", refusal.field)]
        entry = max(holders, key=lambda entry: len(entry.path), default=None)
        inside = refusal.field.removeprefix(entry.path if entry else "").lstrip(".")
        self.add_error(entry.key if entry else None, f"`{inside}`: {refusal.message}" if inside else refusal.message)


def _control(entry: SpecControl, initial: str) -> forms.CharField:
    widget: forms.Widget = forms.TextInput({"spellcheck": "false"})
    if entry.choices:
        choices = entry.choices()
        widget = forms.Select(choices=choices if initial in dict(choices) else [(initial, initial), *choices])
    elif entry.spelling.rows > 1:
        rows = max(entry.spelling.rows, min(initial.count("\n") + 2, 20))
        widget = forms.Textarea({"rows": rows, "class": "font-monospace", "spellcheck": "false"})
    elif entry.spelling is formats.NUMBER:
        widget = forms.TextInput({"inputmode": "numeric"})
    return forms.CharField(label=entry.label, help_text=entry.help, required=False, widget=widget)
