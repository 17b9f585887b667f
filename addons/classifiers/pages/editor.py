"""Writing a classifier, and trying it before it is saved."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from addons.admins import admin_of
from addons.classifiers import documents, manifests, services, typed
from addons.classifiers.lua import scripts
from addons.classifiers.models import Classifier
from core.actor import Actor
from core.errors import Fault
from core.pages import refusals_on


class SpecForm(forms.Form):
    spec = forms.CharField(
        label=_("Spec"),
        strip=False,
        help_text=_("YAML. You can also paste a whole Sveltos Classifier; its name and its spec are taken."),
        widget=forms.Textarea({"rows": 20, "class": "yaml-editor", "spellcheck": "false", "wrap": "off"}),
    )


class NewForm(SpecForm):
    field_order = ["name"]
    name = forms.CharField(label=_("Name"), required=False, help_text=_("Such as `fast-disks`. It cannot be changed."))


class EditForm(SpecForm):
    based_on = forms.CharField(widget=forms.HiddenInput, required=False)


@never_cache
def new(request: HttpRequest) -> HttpResponse:
    actor = admin_of(request)
    form = NewForm(request.POST if request.method == "POST" else None, initial={"spec": typed.EXAMPLE})
    return _editor(request, actor, form, lambda data: typed.create(actor=actor, name=data["name"], text=data["spec"]))


@never_cache
def edit(request: HttpRequest, name: str) -> HttpResponse:
    actor = admin_of(request)
    row = services.find(actor, name)
    sent, initial = request.POST.copy(), {"spec": documents.dump(row.spec), "based_on": manifests.digest(row.spec)}

    def save(data: dict[str, Any]) -> Classifier:
        try:
            return typed.update(actor=actor, row=row, text=data["spec"], based_on=data["based_on"])
        except services.Outdated:
            sent["based_on"] = initial["based_on"]  # they have been told now
            raise

    return _editor(request, actor, EditForm(sent if request.method == "POST" else None, initial=initial), save, row)


def _editor(
    request: HttpRequest,
    actor: Actor,
    form: SpecForm,
    save: Callable[[dict[str, Any]], Classifier],
    row: Classifier | None = None,
) -> HttpResponse:
    context = {"form": form, "row": row, "seconds": int(scripts.CALL_SECONDS), "mib": scripts.MEMORY_MIB}
    if form.is_valid():
        with refusals_on(form):
            if "try" not in request.POST:
                saved = save(form.cleaned_data)
                messages.success(request, _("`%s` is saved.") % saved.name)
                return redirect(saved)
            try:
                context["verdict"] = typed.preview(actor=actor, text=form.cleaned_data["spec"])  # type: ignore[assignment]
            except Fault as fault:
                form.add_error(None, str(fault))
    return render(request, "classifiers/editor.html", context)
