from typing import Any

from django import forms
from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from addons.pools import spec_formats, specs
from addons.pools.models import Pool
from core.errors import Refused
from core.stale_forms import ChangesForm

_CODE = {"class": "font-monospace", "spellcheck": "false", "autocapitalize": "none", "autocomplete": "off"}


def _code(label: Any, help_text: Any = "", **options: Any) -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, widget=forms.TextInput(_CODE), **options)


class PoolForm(ChangesForm):
    """Its fields have the services' names. An edit sends only what was changed on this very page."""

    titleID = forms.CharField(label=_("Title"), help_text=_("What students see, such as “Week 3: processes”."))
    image = _code(_("Image"), _("Any image whose program keeps running, such as an SSH server or a notebook."))
    ports = _code(
        _("Ports"),
        _("Such as `ssh:22, http:8888`. A port named `ssh` gets the student’s keys, and one named `http` a link."),
        initial="ssh:22",
        required=False,
    )
    cpu = _code(_("CPU"), _("Cores, such as `1` or `500m`."), initial="500m")
    memory = _code(_("Memory"), _("Such as `512Mi` or `2Gi`."), initial="512Mi")
    standingBy = forms.IntegerField(label=_("Standing by"), help_text=_("Kept ready at all times."), initial=2)
    max = forms.IntegerField(label=_("At most"), help_text=_("In use and standing by together."), initial=30)
    sessionMinutes = forms.IntegerField(
        label=_("Session length"), help_text=_("Minutes until a claimed server is deleted."), required=False
    )
    crashesToMarkUnhealthy = forms.IntegerField(
        label=_("Crash threshold"),
        help_text=_("Crashes until the pool stops. Empty means never."),
        initial=5,
        required=False,
    )
    sshUser = _code(_("SSH user"), _("The image’s user whom students sign in as. Empty means `root`."), required=False)
    passwordVariable = _code(
        _("Password variable"),
        _("Such as `JUPYTER_TOKEN`. It gets a random value on each server, which only the holder is shown."),
        required=False,
    )
    command = _code(_("Command"), _("Replaces the image’s own."), required=False)
    requiredLabels = _code(
        _("Required cluster labels"),
        _("Such as `gpu=true`. The pool waits until the cluster has them."),
        required=False,
    )

    def __init__(self, data: Any, pool: Pool | None = None) -> None:
        self.stored = pool.plan.fields if pool else {}
        initial: dict[str, Any] = {"sessionMinutes": settings.PORTAL_POOL_SESSION_MINUTES}
        if pool:
            initial = dict.fromkeys(self.base_fields) | self.stored | spec_formats.simple_values(self.stored)
            initial["requiredLabels"] = specs.spell_labels(pool.plan.required_labels)
            initial["sessionMinutes"] = pool.plan.session_minutes
            for part in ("cpu", "memory"):
                initial[part] = initial[part] or settings.PORTAL_CONTAINER_LIMIT[part]
        self.editing = bool(pool)
        super().__init__(data, initial=initial)

    shown = ChangesForm.shown_inputs  # its name in 0.1.0

    def has_extras(self) -> bool:
        return any(
            self[name].value() or self[name].errors for name in ("passwordVariable", "command", "requiredLabels")
        )

    def changes(self) -> dict[str, Any]:
        values = self.changed_values()
        if "requiredLabels" in values:
            values["requiredLabels"] = specs.read_labels(values["requiredLabels"]) or None
        if "sshUser" in values:
            values["sshUser"] = values["sshUser"] or None
        if simple := {name: values.pop(name) for name in spec_formats.SIMPLE if name in values}:
            values |= spec_formats.apply(self.stored, simple)
        return values


class YamlForm(forms.Form):
    yaml = forms.CharField(
        label=_("GameServerBuild"),
        help_text=_("The same that `kubectl apply` takes."),
        widget=forms.Textarea({**_CODE, "rows": 26, "wrap": "off"}),
        strip=False,
    )


class EditYamlForm(ChangesForm, YamlForm):
    """Two people can change different fields of the one text."""

    def clashes(self, field: forms.BoundField, shown: str, stored: str) -> bool:
        if not super().clashes(field, shown, stored):
            return False
        try:
            ours, theirs = (spec_formats.differing(shown, text) for text in (field.data, stored))
            return bool(ours & theirs & spec_formats.differing(stored, field.data))
        except Refused:
            return False  # `changes` says what is wrong with the text

    def changes(self) -> dict[str, Any]:
        """A field that was taken out is None."""
        typed = self.cleaned_data["yaml"]
        name, fields = spec_formats.from_yaml(typed)
        try:
            changed = spec_formats.differing(self.shown_text("yaml"), typed)
        except Refused:  # `kubectl` has stored what this form would not take, and the text replaces it
            changed = set(fields)
        return {"name": name} | {field: fields.get(field) for field in sorted(changed)}


def _moment(label: Any, help_text: Any) -> forms.DateTimeField:
    widget = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")
    return forms.DateTimeField(label=label, help_text=help_text, widget=widget)


class WarmUpForm(forms.Form):
    startsAt = _moment(_("From"), _("Ten minutes before class gives the servers time to start."))
    endsAt = _moment(_("Until"), _("Then the unclaimed ones go. Those in use stay."))
    servers = forms.IntegerField(label=_("Servers"), help_text=_("One for each student whom you expect."))

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.zone = timezone.get_current_timezone_name()
