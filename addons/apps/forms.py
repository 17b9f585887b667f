"""The teacher's form for an app. What a value may be is for the service to say."""

import shlex
from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from addons.apps.models import IDLE_MINUTES
from addons.apps.specs import DEFAULTS, MAX_MINUTES, MIN_MINUTES
from core import quantity
from core.quota import GPU
from core.stale_forms import ChangesForm

BLANK = {**DEFAULTS, "port": 8080, "home": {"path": "/home/student", "size": "5Gi"}}
_AS_THEY_ARE = ("title", "image", "cpu", "memory", "port", "runAsUser", "idleMinutes", "maxMinutes")
_DETAILS = ("home_path", "runAsUser", "command")
_MINUTES: dict[str, Any] = {"min_value": MIN_MINUTES, "max_value": MAX_MINUTES}


class AppForm(ChangesForm):
    title = forms.CharField(label=_("Title"), help_text=_("What students see."))
    image = forms.CharField(label=_("Image"), help_text=_("With a fixed tag, so that the whole class gets the same."))
    cpu = forms.CharField(label=_("CPU"), help_text=_("Such as `1` or `500m`"))
    memory = forms.CharField(label=_("Memory"), help_text=_("Such as `2Gi`"))
    gpus = forms.IntegerField(label=_("GPUs"), required=False, min_value=0, help_text=_("The course must grant them."))
    home_size = forms.CharField(
        label=_("Home folder"), required=False, help_text=_("Its size, such as `5Gi`. Without one, no files are kept.")
    )
    idleMinutes = forms.IntegerField(
        label=_("Idle time, in minutes"), help_text=_("It is stopped after so long without use."), **_MINUTES
    )
    maxMinutes = forms.IntegerField(
        label=_("Longest session, in minutes"),
        required=False,
        help_text=_("It is then stopped even if in use, so that others get a GPU."),
        **_MINUTES,
    )
    port = forms.IntegerField(
        label=_("Port"), required=False, help_text=_("Where it serves HTTP. Without one, it opens in a terminal.")
    )
    home_path = forms.CharField(label=_("Path of the home folder"), required=False)
    runAsUser = forms.IntegerField(label=_("User ID"), required=False, help_text=_("Empty for the image’s own user."))
    command = forms.CharField(
        label=_("Command"),
        required=False,
        widget=forms.Textarea({"rows": 3, "class": "font-monospace", "spellcheck": "false"}),
        help_text=_("Empty for the image’s own. `$(APP_PORT)` stands for the port."),
    )

    def __init__(self, data: Any, spec: Mapping[str, Any], *, editing: bool, may_choose_program: bool = True) -> None:
        """`spec` holds the app's fields, or those that a new one starts from."""
        self.spec, self.editing, home = spec, editing, spec.get("home") or {}
        gpus = spec.get("otherResources", {}).get(GPU)
        initial = {name: spec.get(name) for name in _AS_THEY_ARE} | {
            "idleMinutes": spec.get("idleMinutes", IDLE_MINUTES),
            "gpus": gpus and int(quantity.parse(gpus)),
            "home_size": home.get("size"),
            "home_path": home.get("path"),
            "command": shlex.join(spec.get("command", ())),
        }
        super().__init__(data, initial=initial)
        for name in () if may_choose_program else ("image", "port", "command", "home_path"):
            self.fields[name].disabled = True

    @property
    def has_trouble_in_details(self) -> bool:
        return any(name in self.errors for name in ("port", *_DETAILS))

    def clean_command(self) -> list[str]:
        try:
            return shlex.split(self.cleaned_data["command"].replace("\r\n", "\n").replace("\\\n", " "))
        except ValueError:
            raise forms.ValidationError(_("A quote in this is not closed, or it ends in a backslash.")) from None

    def changes(self) -> dict[str, Any]:
        """As the service takes them."""
        typed = self.changed_values()
        changes = {name: typed[name] for name in (*_AS_THEY_ARE, "command") if name in typed}
        if "gpus" in typed:
            changes["otherResources"] = {**self.spec.get("otherResources", {}), GPU: typed["gpus"]}
        if typed.keys() & {"home_path", "home_size"}:
            home = {part: typed.get(f"home_{part}", self.initial[f"home_{part}"]) or "" for part in ("path", "size")}
            changes["home"] = home if home["size"] else None
        return changes
