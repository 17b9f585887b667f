from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from core.fields import as_field
from core.forms import QUOTA_FIELDS, EndDateField, QuotaFields, quota_initial, typed_quota
from core.stale_forms import ChangesForm
from teaching.requests import services
from teaching.requests.models import Request, RequestKind


def _words(label: Any, help_text: Any, *, required: bool = True) -> forms.CharField:
    widget = forms.Textarea(attrs={"rows": 3})
    return forms.CharField(
        label=label, help_text=help_text, required=required, max_length=services.MAX_WORDS, widget=widget
    )


class QuotaForm(QuotaFields):
    def __init__(self, *args: Any, quota: Mapping[str, Any] | None = None, **kwargs: Any) -> None:
        """It starts from `quota`, and passes on the parts of that which it does not show."""
        super().__init__(*args, **kwargs)
        self.quota, self.initial = quota, {**quota_initial(quota), **self.initial}

    def quota_fields(self) -> list[forms.BoundField]:
        return [self[part] for part in QUOTA_FIELDS if part in self.fields]

    def service_fields(self) -> dict[str, Any]:
        """What was typed, under the services' names."""
        rest = {as_field(name): value for name, value in self.cleaned_data.items() if name not in QUOTA_FIELDS}
        return rest | {"quota": typed_quota(self.cleaned_data, self.quota)}


class NewWorkspaceForm(QuotaForm):
    pretty_name = forms.CharField(label=_("Course title"), max_length=255)
    expected_members = forms.IntegerField(label=_("Expected number of students"), required=False)
    ends_at = EndDateField(label=_("Last day (optional)"), required=False, help_text=_("You can change it later."))
    reason = _words(_("What is it for?"), _("Say who you are and what the students will run."))


class MoreQuotaForm(QuotaForm):
    reason = _words(_("Why is it needed?"), _("Say what no longer fits."))


class OverrideForm(QuotaForm):
    ends_at = EndDateField(label=_("Last day"), help_text=_("After it, your workspaces' quota applies again."))
    reason = _words(_("Why do you need it?"), _("Name the project, and your supervisor if you have one."))


class DecisionForm(ChangesForm, QuotaForm):
    workspace = forms.CharField(label=_("Name in the cluster"), help_text=_("It cannot be changed later."))
    ends_at = EndDateField(label=_("Last day"))
    answer = _words(_("Your answer"), _("They get it by mail. Needed if you decline."), required=False)

    def __init__(self, asked: Request, data: Any = None) -> None:
        super().__init__(data, quota=services.Grant.of(asked, {}).quota, initial={"workspace": asked.workspace_name})
        self.fields["ends_at"].initial = asked.ends_at
        self.fields["ends_at"].required = asked.kind == RequestKind.OVERRIDE
        for name in ("workspace", "ends_at"):
            if as_field(name) not in services.AMENDABLE[asked.kind]:
                del self.fields[name]

    def amendments(self) -> dict[str, Any]:
        """A part that the request does not name is the holder's own, and may have changed since the page showed it."""
        typed = {name: value for name, value in self.service_fields().items() if name != "answer"}
        return typed | {"quota": typed_quota(self.changed_values(), self.quota)}
