"""The schema and its browser. They tell nothing about this site, so they need no token."""

import json
from functools import cache

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils import translation
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiYamlRenderer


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
    return render(request, "api/docs.html")


@login_not_required
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    return HttpResponseRedirect(reverse("api:docs"))
