"""The forms that make and change a pool."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from addons.pools import access, spec_formats
from addons.pools.forms import EditYamlForm, PoolForm, WarmUpForm, YamlForm
from addons.pools.services import pools
from core.actor import Actor
from core.errors import Refused
from core.views import refusals_on
from teaching.views.base import managers_page
from tenants.enrolment.models import Role
from workspaces.models import Workspace

EXAMPLE = """\
apiVersion: mps.playfab.com/v1alpha1
kind: GameServerBuild
metadata:
  name: web
  annotations:
    tenant-portal/session-minutes: "120"
spec:
  titleID: Web server
  standingBy: 2
  max: 30
  crashesToMarkUnhealthy: 5
  portsToExpose: [80]
  template:
    spec:
      containers:
        - name: server
          image: nginx:stable
          ports:
            - {name: http, containerPort: 80}
          resources:
            limits: {cpu: 500m, memory: 512Mi}
"""
form_page = require_http_methods(["GET", "POST"])


@contextmanager
def _blaming(form: PoolForm | YamlForm) -> Iterator[None]:
    """In YAML a refusal names its place in the text. The simple form has its own name for the ports."""
    with refusals_on(form):
        try:
            yield
        except Refused as refusal:
            if isinstance(form, PoolForm):
                raise Refused(refusal.field.replace("portsToExpose", "ports"), refusal.message) from None
            raise Refused("", f"`{refusal.field}`: {refusal.message}" if refusal.field else refusal.message) from None


def _saved(request: HttpRequest, workspace: Workspace, pool: str) -> HttpResponse:
    messages.success(request, _("Saved."))
    return redirect("pool", workspace.name, pool)


@form_page
@managers_page
def new(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    form = PoolForm(request.POST or None)
    if form.is_valid():
        with _blaming(form):
            pool = pools.create(actor=actor, workspace=workspace, name=None, fields=form.changes())
            return redirect("pool", workspace.name, pool.name)
    return render(request, "addons/pools/form.html", {"workspace": workspace, "form": form})


@form_page
@managers_page
def edit(request: HttpRequest, actor: Actor, workspace: Workspace, pool: str) -> HttpResponse:
    found = access.visible_pool(actor, workspace.name, pool)
    if "template" not in found.plan.fields:
        return redirect("edit-pool-yaml", workspace.name, pool)  # the simple form could not show what is wrong
    form = PoolForm(request.POST or None, found)
    if form.is_valid():
        with _blaming(form):
            pools.update(actor=actor, pool=found, changes=form.changes())
            return _saved(request, workspace, pool)
    return render(request, "addons/pools/form.html", {"workspace": workspace, "form": form, "pool": found})


@form_page
@managers_page
def new_from_yaml(request: HttpRequest, actor: Actor, workspace: Workspace) -> HttpResponse:
    form = YamlForm(request.POST or None, initial={"yaml": EXAMPLE})
    if form.is_valid():
        with _blaming(form):
            name, fields = spec_formats.from_yaml(form.cleaned_data["yaml"])
            pool = pools.create(actor=actor, workspace=workspace, name=name, fields=fields)
            return redirect("pool", workspace.name, pool.name)
    return render(request, "addons/pools/yaml.html", {"workspace": workspace, "form": form})


@form_page
@managers_page
def edit_yaml(request: HttpRequest, actor: Actor, workspace: Workspace, pool: str) -> HttpResponse:
    found = access.visible_pool(actor, workspace.name, pool)
    form = EditYamlForm(request.POST or None, initial={"yaml": spec_formats.to_yaml(found)})
    if form.is_valid():
        with _blaming(form):
            pools.update(actor=actor, pool=found, changes=form.changes())
            return _saved(request, workspace, pool)
    return render(request, "addons/pools/yaml.html", {"workspace": workspace, "form": form, "pool": found})


@form_page
@managers_page
def warm_up(request: HttpRequest, actor: Actor, workspace: Workspace, pool: str) -> HttpResponse:
    found = access.visible_pool(actor, workspace.name, pool)
    students = access.enrolments().filter(workspace_id=workspace.name, role=Role.USER).count()
    form = WarmUpForm(request.POST or None, initial={"servers": min(students, found.plan.most) or None})
    if form.is_valid():
        with refusals_on(form):
            pools.add_warm_up(actor=actor, pool=found, warm_up=form.cleaned_data)
            return _saved(request, workspace, pool)
    return render(request, "addons/pools/warm_up.html", {"workspace": workspace, "form": form, "pool": found})
