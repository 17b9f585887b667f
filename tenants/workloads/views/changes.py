"""Restarting, stopping, starting and deleting, and applying pasted YAML."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from django.views.decorators.http import require_http_methods, require_POST

from core.actor import Actor
from core.errors import Fault
from core.kube import kinds
from core.views import refusals_as_messages, refusals_on
from tenants.views.base import ask, is_confirmed
from tenants.workloads import inventory, services
from tenants.workloads.access import NamespaceAccess
from tenants.workloads.forms import PastedYamlForm
from tenants.workloads.views.base import namespace_page, notice_of

_DONE = {
    "restart": gettext_lazy("`%s` is being restarted."),
    "stop": gettext_lazy("`%s` is being stopped. Its volumes are kept."),
    "start": gettext_lazy("`%s` is being started."),
}
_LOSSES = {
    kinds.CLAIM: gettext_lazy("Every file on this volume is deleted, and nobody can bring them back."),
    kinds.POD: gettext_lazy("Its program ends. Its log, and its files that are not on a volume, are lost."),
    kinds.SERVICE: gettext_lazy("Its address stops working. The pods behind it go on."),
    kinds.STATEFUL_SET: gettext_lazy(
        "Its pods end, and their logs are lost. Its volumes are kept, unless it says `whenDeleted: Delete`."
    ),
}
_USUAL_LOSS = gettext_lazy("Its pods end. Their logs, and files that are not on a volume, are lost. Volumes are kept.")
EXAMPLE = """apiVersion: v1
kind: Pod
metadata:
  name: hello
spec:
  containers:
    - name: hello
      image: busybox
      command: [sleep, "3600"]"""


def _change(request: HttpRequest, space: NamespaceAccess, change: Callable[[], None], done: str) -> HttpResponse:
    with refusals_as_messages(request):
        try:
            change()
            messages.success(request, done)
        except Fault as fault:
            notice = notice_of(fault)
            messages.error(request, f"{notice.title}. {notice.text}")
    return redirect("workloads", space.namespace.name)


def _named(request: HttpRequest, space: NamespaceAccess, plural: str, name: str) -> dict[str, Any]:
    kind, uid = inventory.BY_PLURAL[plural], request.GET.get("uid", "")
    return {"namespace": space.namespace.name, "kind": kind, "name": name, "uid": uid}


@require_POST
@namespace_page(write=True)
def act(
    request: HttpRequest, actor: Actor, space: NamespaceAccess, plural: str, name: str, action: str
) -> HttpResponse:
    target = _named(request, space, plural, name)
    return _change(request, space, lambda: services.act(actor=actor, action=action, **target), _DONE[action] % name)


@require_http_methods(["GET", "HEAD", "POST"])
@namespace_page(write=True)
def delete(request: HttpRequest, actor: Actor, space: NamespaceAccess, plural: str, name: str) -> HttpResponse:
    target = _named(request, space, plural, name)
    services.require_deletable(space, kind := target["kind"])
    if is_confirmed(request):
        done = _("`%s` is being deleted.") % name
        return _change(request, space, lambda: services.delete(actor=actor, **target), done)
    is_volume, words = kind is kinds.CLAIM, {"kind": kind.name, "name": name}
    return ask(
        request,
        heading=space.title,
        title=(_("Delete the volume %(name)s?") if is_volume else _("Delete the %(kind)s %(name)s?")) % words,
        text=_LOSSES.get(kind, _USUAL_LOSS),
        confirm_label=_("Delete it and its files") if is_volume else _("Delete"),
        cancel_url=reverse("workloads", args=[space.namespace.name]),
    )


@require_http_methods(["GET", "HEAD", "POST"])
@namespace_page(write=True)
def apply(request: HttpRequest, actor: Actor, space: NamespaceAccess) -> HttpResponse:
    form, status = PastedYamlForm(request.POST if request.method == "POST" else None), 200
    form.fields["yaml"].widget.attrs["placeholder"] = EXAMPLE
    context: dict[str, Any] = {"space": space, "form": form}
    if form.is_valid():
        namespace, dry_run = space.namespace.name, request.POST.get("do") != "apply"
        with refusals_on(form):
            try:
                outcomes, is_real = services.apply(
                    actor=actor, namespace=namespace, text=form.cleaned_data["yaml"], dry_run=dry_run
                )
            except Fault as fault:
                context["notice"], status = notice_of(fault), 503
            else:
                refused = any(one.refused for one in outcomes)
                if is_real and not refused:
                    text = ngettext("%d object was applied.", "%d objects were applied.", len(outcomes))
                    messages.success(request, text % len(outcomes))
                    for warning in (f"`{one.subject}`: {text}" for one in outcomes for text in one.warnings):
                        messages.warning(request, warning)
                    return redirect("workloads", namespace)
                context |= {"outcomes": outcomes, "is_real": is_real, "refused": refused}
    return render(request, "tenants/workloads/apply.html", context, status=status)
