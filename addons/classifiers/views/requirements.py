"""A manager's tab: what the workspace needs of the cluster."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from addons.classifiers.forms import OtherLabelsForm
from addons.classifiers.services import requirements
from core.actor import Actor
from core.text import clean_text
from core.views import refusals_on
from teaching.views.base import managers_page
from workspaces.models import Workspace


@never_cache
@managers_page
def tab(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    form = OtherLabelsForm(request.POST if request.method == "POST" else None)
    required = requirements.statuses_of(workspace)
    ticked = request.POST.getlist("required") if form.is_bound else [one.label for one in required]
    if form.is_valid():
        with refusals_on(form):
            typed = clean_text("labels", form.cleaned_data["labels"], limit=2000, required=False).split(",")
            wanted = [label.partition("=")[::2] for label in (*ticked, *typed) if label]
            requirements.require(actor=actor, workspace=workspace, wanted=wanted)
            messages.success(request, _("The requirements are saved."))
            return redirect("requirements", workspace.name)
    choices = sorted({*required, *requirements.known(actor)}, key=lambda one: (one.title or one.label).lower())
    context = {"workspace": workspace, "form": form, "choices": choices, "ticked": ticked, "required": required}
    return render(request, "addons/classifiers/requirements.html", context)
