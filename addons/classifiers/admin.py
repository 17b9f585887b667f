from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from addons.classifiers import spec_yaml
from addons.classifiers.models import Classifier, ClassifierState, Requirement
from addons.classifiers.services import classifiers, requirements
from core.actor import Actor
from core.admin import display
from core.admin.actions import AdminAction
from core.admin.base import ReadOnlyAdmin
from core.admin.forms import EditableAdmin, LongTextField, ServiceForm
from core.templatetags.ui import backticks

TONES = {ClassifierState.MATCHING: "good", ClassifierState.NOT_MATCHING: "quiet", ClassifierState.FAILING: "bad"}


class ClassifierForm(ServiceForm):
    name = forms.CharField(label=_("Name"), required=False)
    spec = LongTextField(label=_("Spec"), help_text=_("YAML: the spec alone, or a whole Classifier."), strip=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "spec" in self.fields:
            self.fields["spec"].widget.attrs.update({"rows": 20, "class": "yaml-editor", "spellcheck": "false"})
            self.initial["spec"] = spec_yaml.dump(self.instance.spec) if self.instance.pk else classifiers.EXAMPLE


@admin.register(Classifier)
class ClassifierAdmin(EditableAdmin):
    form = ClassifierForm
    list_display = ["name", "condition", "gives", "why"]
    search_fields = ["name"]
    ordering = ["name"]
    readonly_fields = ["condition", "why_in_full", "evaluated_at"]
    operations = (
        AdminAction(
            "recheck",
            _("Check now"),
            _("Evaluates it at once, instead of within a minute."),
            lambda actor, row: classifiers.recheck(actor=actor, row=row),
        ),
        AdminAction(
            "delete",
            _("Delete"),
            _("Deletes the Classifier and its report, and gives up its labels."),
            lambda actor, row: classifiers.delete(actor=actor, row=row),
            requirements.losses,
            lambda row: not row.leaving,
            danger=True,
        ),
    )

    class Media:
        css = {"all": ["classifiers.css"]}

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [*self.readonly_fields, "spec"] if obj else ["name", "spec"]

    def tools(self, row: Classifier) -> list[tuple[Any, str]]:
        return [(_("Open in the portal"), row.get_absolute_url())]

    def create(self, actor: Actor, fields: dict[str, Any]) -> Classifier:
        return classifiers.create_from_yaml(actor=actor, name=fields["name"], text=fields["spec"])

    def update(self, actor: Actor, row: Classifier, changes: Mapping[str, Any]) -> None:
        if "spec" in changes:
            classifiers.update_from_yaml(actor=actor, row=row, text=changes["spec"])

    @admin.display(description=_("State"))
    def condition(self, row: Classifier) -> str:
        return display.pill(TONES.get(row.state, "warning"), row.state.label)

    @admin.display(description=_("Labels"))
    def gives(self, row: Classifier) -> str:
        return display.lines(f"{key}={value}" for key, value in row.labels.items())

    @admin.display(description=_("Why"))
    def why(self, row: Classifier) -> str:
        return backticks(row.trouble[0] or row.reason)

    @admin.display(description=_("Why"))
    def why_in_full(self, row: Classifier) -> str:
        return backticks(row.last_error or row.reason)


@admin.register(Requirement)
class RequirementAdmin(ReadOnlyAdmin):
    list_display = ["label", "workspace", "condition", "why"]
    list_select_related = ["workspace"]
    search_fields = ["key", "workspace__name"]
    ordering = ["workspace__name", "key"]
    fields = ["workspace", "condition", "why"]

    def tools(self, row: Requirement) -> list[tuple[Any, str]]:
        return [(_("Edit the workspace's requirements"), reverse("requirements", args=[row.workspace.name]))]

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listed, capabilities = super().get_changelist_instance(request), requirements.Capabilities()
        for row in listed.result_list:
            row.found = capabilities.status(row.key, row.value)
        return listed

    def _found(self, row: Requirement) -> requirements.LabelStatus:
        return getattr(row, "found", None) or requirements.Capabilities().status(row.key, row.value)

    @admin.display(description=_("Label"), ordering="key")
    def label(self, row: Requirement) -> str:
        return str(row)

    @admin.display(description=_("State"))
    def condition(self, row: Requirement) -> str:
        return display.pill("good", _("Met")) if self._found(row).met else display.pill("bad", _("Not met"))

    @admin.display(description=_("Why"))
    def why(self, row: Requirement) -> str:
        return backticks(self._found(row).reason)
