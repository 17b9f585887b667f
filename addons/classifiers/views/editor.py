"""Writing a classifier, and trying it before it is saved."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from addons.access import admin_of
from addons.classifiers import manifests, spec_yaml
from addons.classifiers.forms import ClassifierSpecForm, EditForm, NewForm
from addons.classifiers.lua import scripts
from addons.classifiers.models import Classifier
from addons.classifiers.services import classifiers, from_yaml
from core.actor import Actor
from core.errors import Fault
from core.views import refusals_on


@never_cache
def new(request: HttpRequest) -> HttpResponse:
    actor = admin_of(request)
    form = NewForm(request.POST if request.method == "POST" else None, initial={"spec": from_yaml.EXAMPLE})
    return _editor(
        request, actor, form, lambda data: from_yaml.create(actor=actor, name=data["name"], text=data["spec"])
    )


@never_cache
def edit(request: HttpRequest, name: str) -> HttpResponse:
    actor = admin_of(request)
    row = classifiers.find(actor, name)
    sent, initial = request.POST.copy(), {"spec": spec_yaml.dump(row.spec), "based_on": manifests.digest(row.spec)}

    def save(data: dict[str, Any]) -> Classifier:
        try:
            return from_yaml.update(actor=actor, row=row, text=data["spec"], based_on=data["based_on"])
        except classifiers.Outdated:
            sent["based_on"] = initial["based_on"]  # they have been told now
            raise

    return _editor(request, actor, EditForm(sent if request.method == "POST" else None, initial=initial), save, row)


def _editor(
    request: HttpRequest,
    actor: Actor,
    form: ClassifierSpecForm,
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
                context["verdict"] = from_yaml.preview(actor=actor, text=form.cleaned_data["spec"])  # type: ignore[assignment]
            except Fault as fault:
                form.add_error(None, str(fault))
    return render(request, "addons/classifiers/editor.html", context)
