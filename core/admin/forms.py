"""Admin forms that hand their changes to services.

Only what the admin changed is sent (`core.stale_forms`). A refusal rolls the whole save back, and the form returns with
it as an error.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.actor import Actor
from core.admin.actions import REFUSALS
from core.admin.base import ReadOnlyAdmin, actor_of
from core.errors import Refused
from core.fields import as_attributes, as_field
from core.forms import QUOTA_FIELDS, QuotaFields, ResourcesField, quota_initial, typed_quota
from core.private_keys import looks_private
from core.stale_forms import ChangesForm
from core.transactions import writing

QUOTA_PARTS = ("cpu", "memory", "instances")
QUOTA_ROWS = [QUOTA_PARTS, ("gpus", "disk"), "other_resources"]  # for a fieldset


class TimeField(forms.DateTimeField):
    def __init__(self, **options: Any) -> None:
        widget = forms.DateTimeInput({"type": "datetime-local", "step": 1}, "%Y-%m-%dT%H:%M:%S")
        super().__init__(widget=widget, required=False, **options)


class LongTextField(forms.CharField):
    """Browsers send line breaks as CR LF, which alone is no change."""

    def __init__(self, **options: Any) -> None:
        super().__init__(widget=forms.Textarea({"rows": 3}), required=False, **options)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class ServiceForm(ChangesForm, forms.ModelForm):
    """It declares its own fields and never touches its instance."""

    @property
    def editing(self) -> bool:  # type: ignore[override]
        return bool(self.instance.pk)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.withheld: dict[str, str] = {}
        for name in self.fields:
            if looks_private(self.data.get(self.add_prefix(name), "")):
                self._withhold(name)
        self.initial.update(quota_initial(getattr(self.instance, "quota", None)))

    def _withhold(self, name: str) -> None:
        """Take a private key out of the form, so that the page that returns does not hold it."""
        self.data = self.data.copy()  # type: ignore[attr-defined]
        self.data[self.add_prefix(name)] = ""
        self.withheld[name] = _("This is a private key. Keep it secret, and paste the `.pub` file instead.")

    def has_changed(self) -> bool:
        return bool(self.withheld) or super().has_changed()

    def _post_clean(self) -> None:
        for name, warning in self.withheld.items():
            self.errors.pop(name, None)
            self.add_error(name, warning)

    def changes(self) -> dict[str, Any]:
        """Under the CRD's names. A changed part of the quota is laid over the quota as it is now."""
        changed = self.changed_values()
        if parts := {part: changed.pop(part) for part in QUOTA_FIELDS if part in changed}:
            shown = {part: self.cleaned_data.get(part) for part in QUOTA_FIELDS if part in self.fields}
            emptied = all(value in (None, "", {}) for value in shown.values())
            changed["quota"] = None if emptied else typed_quota(parts, self.instance.quota or typed_quota(shown))
        return {as_field(name): value for name, value in changed.items()}


class QuotaServiceForm(ServiceForm, QuotaFields):
    """For a row with a `quota`. Unless `quota_required`, emptying all its fields removes it."""

    quota_required = False

    other_resources = ResourcesField(
        label=gettext_lazy("Other resources"),
        required=False,
        help_text=gettext_lazy("Such as amd.com/gpu=1, hugepages-2Mi=1Gi"),
        widget=forms.TextInput({"class": "vTextField"}),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in self.fields.keys() & QuotaFields.base_fields.keys():
            self.fields[name].required &= self.quota_required
            self.fields[name].help_text = ""  # the fieldset says it once
            self.fields[name].widget.attrs["size"] = 8


class FormRefused(Exception):
    def __init__(self, form: forms.BaseForm, refusal: Exception) -> None:
        self.prefix, self.message = form.prefix, str(refusal)
        field = refusal.field.rpartition(".")[2] if isinstance(refusal, Refused) else ""
        self.field = next((name for name in as_attributes({field: None}) if name in form.fields), None)


@contextmanager
def blaming(form: forms.BaseForm) -> Iterator[None]:
    try:
        yield
    except REFUSALS as refusal:
        raise FormRefused(form, refusal) from refusal


class EditableAdmin(ReadOnlyAdmin):
    def create(self, actor: Actor, fields: dict[str, Any]) -> Any:
        raise NotImplementedError

    def update(self, actor: Actor, row: Any, changes: Mapping[str, Any]) -> None:
        raise NotImplementedError

    def locked_fields(self, row: Any) -> list[str]:
        """Fields of an existing row that are shown as text."""
        return []

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_change_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """A page that was opened in time still reaches the service, which says why not and loses no typing."""
        sent = request.method == "POST"
        return sent or (actor_of(request).is_admin and not getattr(obj, "deleted_at", None))

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        locked = self.locked_fields(obj) if obj else []
        return [*self.readonly_fields, *(name for name in locked if f"initial-{name}" not in request.POST)]

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if request.method != "POST":
            return super().changeform_view(request, *args, **kwargs)
        try:
            with writing():
                return super().changeform_view(request, *args, **kwargs)
        except FormRefused as refused:
            request.refused = refused  # type: ignore[attr-defined]
            return super().changeform_view(request, *args, **kwargs)

    def _create_formsets(self, request: HttpRequest, obj: Any, change: bool) -> Any:
        formsets, inlines = super()._create_formsets(request, obj, change)  # type: ignore[misc]
        if refused := getattr(request, "refused", None):
            for formset in formsets:
                if any(form.prefix == refused.prefix for form in formset):
                    # On the set, because Django overlooks the errors of a row that is ticked for deletion.
                    formset.non_form_errors().append(refused.message)
        return formsets, inlines

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        plain: Any = super().get_form(request, obj, change, **kwargs)
        refused: Any = getattr(request, "refused", None)

        class Refusing(plain):
            def clean(self) -> None:
                if refused.prefix is None:
                    self.add_error(refused.field, refused.message)
                else:
                    self.add_error(None, _("Nothing was saved."))

        return Refusing if refused else plain

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> Any:
        return form.instance

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        with blaming(form):
            if change:
                self.update(actor_of(request), obj, form.changes())
            else:
                obj.pk = self.create(actor_of(request), form.changes()).pk
        obj.refresh_from_db()

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        for formset in formsets:
            formset.apply(actor_of(request), form.instance)

    # The services keep the audit trail, so Django's own log stays empty.

    def construct_change_message(self, *args: Any, **kwargs: Any) -> list[Any]:
        return []

    def log_addition(self, *args: Any, **kwargs: Any) -> Any:
        return None

    log_change = log_addition
