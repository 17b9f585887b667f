"""Listing, adding and removing one's SSH keys."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables

from core.submissions.middleware import once
from core.views import refusals_as_messages, refusals_on
from tenants.forms import KeyForm, KeyUpload
from tenants.keys import services, uses
from tenants.views import first_steps
from tenants.views.base import Visitor, ask, is_confirmed, own_page, systems


@csrf_exempt
@sensitive_post_parameters()
@sensitive_variables()
def keys(request: HttpRequest) -> HttpResponse:
    """The CSRF check reads the form, so it runs only once our upload handler is in place."""
    request.upload_handlers = [KeyUpload(request)]
    return _keys(request)


@csrf_protect
@once
@own_page
def _keys(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    form = KeyForm(request.POST, request.FILES) if request.method == "POST" else KeyForm()
    if form.is_valid():
        with refusals_on(form):
            field, text = form.offered()
            name = form.cleaned_data["name"]
            key = services.add(actor=visitor.actor, tenant=visitor.tenant, key=text, name=name, field=field)
            messages.success(request, _("Added the key “%s”.") % (key.name or key.fingerprint))
            return redirect("keys")
    for field in form.errors.keys() & form.fields.keys():
        form.fields[field].widget.attrs["autofocus"] = True
    context = {
        "form": form,
        "keys": visitor.tenant.keys.all(),
        "managed": visitor.tenant.file_owns("publicKeys"),
        "needed": uses.needed_by(visitor.tenant),
        "bastion": settings.PORTAL_SSH_BASTION,
        "onward": first_steps.onward(visitor.tenant, "keys"),
        **systems(request),
    }
    return render(request, "tenants/keys.html", context, status=400 if form.errors else 200)


@own_page
def remove_key(request: HttpRequest, visitor: Visitor, number: int) -> HttpResponse:
    key = get_object_or_404(visitor.tenant.keys, pk=number)
    name = key.name or str(key)
    if not is_confirmed(request):
        return ask(
            request,
            heading=_("Remove a key"),
            title=_("Remove “%s”?") % name,
            text=_("It will no longer get you into the lab’s machines. You can add it again later."),
            confirm_label=_("Remove key"),
            cancel_url=reverse("keys"),
        )
    with refusals_as_messages(request):
        services.remove(actor=visitor.actor, key=key)
        messages.success(request, _("Removed the key “%s”.") % name)
    return redirect("keys")
