"""Form fields that several pages share."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from core import dates, quota
from core.text import printable

QUOTA_FIELDS = (*quota.REQUIRED_PARTS, "gpus", "disk", "other_resources")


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


class QuotaFields(forms.Form):
    """The fields of a quota, for any form. `quota_initial` fills them, and `typed_quota` reads them."""

    cpu = forms.CharField(label=_("CPU"), help_text=_("Such as `2` or `0.5`"))
    memory = forms.CharField(label=_("Memory"), help_text=_("Such as `4Gi` or `512Mi`"))
    instances = forms.IntegerField(label=_("Instances"), help_text=_("Lab machines at once"))
    gpus = forms.IntegerField(label=_("GPUs"), required=False, min_value=0, help_text=_("Such as `1`"))
    disk = forms.CharField(label=_("Storage"), required=False, help_text=_("Such as `50Gi`"))


class ResourcesField(forms.CharField):
    """Reads `amd.com/gpu=1, hugepages-2Mi=1Gi`."""

    def clean(self, value: Any) -> dict[str, str]:
        found = {}
        for entry in filter(None, map(str.strip, super().clean(value).split(","))):
            name, equals, amount = map(str.strip, entry.partition("="))
            if not equals or name in found:
                message = _("Give each resource once, with its amount, as in amd.com/gpu=1. This is not so for “%s”.")
                raise forms.ValidationError(message % printable(entry, 100))
            if quota.resource_name(name) == quota.GPU:
                raise forms.ValidationError(_("Give %s in the field “GPUs”.") % quota.GPU)
            found[name] = amount
        return found


def _gpu_key(spec: Mapping[str, Any]) -> str:
    return next((key for key in spec.get("otherResources") or () if quota.resource_name(key) == quota.GPU), quota.GPU)


def quota_initial(spec: Mapping[str, Any] | None) -> dict[str, Any]:
    if not spec:
        return {}
    other = dict(spec.get("otherResources") or {})
    gpus = int(quota.Quota.of(spec).amount(quota.GPU)) if other.pop(_gpu_key(spec), None) is not None else None
    listed = ", ".join(f"{name}={amount}" for name, amount in sorted(other.items()))
    return {part: spec.get(part) for part in (*quota.REQUIRED_PARTS, "disk")} | {
        "gpus": gpus,
        "other_resources": listed,
    }


def typed_quota(typed: Mapping[str, Any], present: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The `present` quota with these of its fields laid over it. An emptied field removes its part; the rest stay."""
    spec = quota.whole(present or {}) | {part: typed[part] for part in quota.PARTS if part in typed}
    key, other = _gpu_key(spec), dict(spec["otherResources"] or {})
    gpus = typed.get("gpus", other.pop(key, None))
    return spec | {"otherResources": typed.get("other_resources", other) | ({} if gpus is None else {key: gpus})}
