from django import forms
from django.utils.translation import gettext_lazy as _

from core.stale_forms import ChangesForm


class ClassifierSpecForm(forms.Form):
    spec = forms.CharField(
        label=_("Spec"),
        strip=False,
        help_text=_("YAML. You can also paste a whole Sveltos Classifier; its name and its spec are taken."),
        widget=forms.Textarea({"rows": 20, "class": "yaml-editor", "spellcheck": "false", "wrap": "off"}),
    )


class NewForm(ClassifierSpecForm):
    field_order = ["name"]
    name = forms.CharField(label=_("Name"), required=False, help_text=_("Such as `fast-disks`. It cannot be changed."))


class EditForm(ChangesForm, ClassifierSpecForm):
    pass


class OtherLabelsForm(forms.Form):
    """The ticked labels come as `required`."""

    labels = forms.RegexField(
        r"^[^=,]+=[^=,]*(,[^=,]+=[^=,]*)*$",
        label=_("Something else"),
        required=False,
        strip=True,
        help_text=_("Labels such as `fast-disks=true`, with commas between. The admins see what is missing."),
        error_messages={"invalid": _("Write each label as `key=value`, with commas between.")},
    )
