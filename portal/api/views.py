"""The schema and its browser, which need no token, and the answer to an address that is no route."""

import json
from functools import cache
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponsePermanentRedirect, HttpResponseRedirect
from django.shortcuts import render
from django.urls import resolve, reverse
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiYamlRenderer
from rest_framework.views import APIView

from core.errors import NotFound


@cache
def document(form: str = "json") -> bytes:
    if form == "yaml":
        return OpenApiYamlRenderer().render(json.loads(document()))
    with translation.override("en"):
        return OpenApiJsonRenderer().render(SchemaGenerator().get_schema(public=True), renderer_context={})


@login_not_required
@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    if "yaml" in request.GET.get("format", request.headers.get("Accept", "")):
        return HttpResponse(document("yaml"), content_type="application/yaml")
    return HttpResponse(document(), content_type="application/json")


@login_not_required
@require_safe
def docs(request: HttpRequest) -> HttpResponse:
    return render(request, "portal/api/docs.html")


@login_not_required
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    return HttpResponseRedirect(reverse("api:docs"))


class NoRoute(APIView):
    schema = None

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if resolve(f"{request.path_info}/").url_name != "no-route":
            # Unlike Django's own redirect to the closing slash, a 308 keeps the method and the body.
            return HttpResponsePermanentRedirect(request.get_full_path(force_append_slash=True), preserve_request=True)
        return super().dispatch(request, *args, **kwargs)

    def initial(self, *args: Any, **kwargs: Any) -> None:
        raise NotFound(_("There is no such route. /api/v1/docs/ lists them."))
