"""Answering the overview's poll without drawing it: one query shows that its rows are as they were for the last poll.

Each process remembers which version of the page some rows gave. That is no cache of the page: a poll whose rows differ
in any way is drawn, and so is every visit. Only what the fingerprint leaves out can be late, by `TRUST_SECONDS` at
most: teachers' names, whether a course's pools call for a key, and a notice that the mere passing of time ends.
"""

import hashlib
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import wraps
from typing import Any, cast

from django.core.cache.backends.locmem import LocMemCache
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django.views.decorators.cache import never_cache

from core.prepared import Argument, prepared
from core.sync.models import ManagedNamespace
from tenants.credentials import services as credentials
from tenants.models import Account, SshKey, Tenant
from tenants.views import namespaces
from tenants.views.base import actor_of
from tenants.views.live import without_tokens

TRUST_SECONDS = 300

versions = LocMemCache(__name__, {"TIMEOUT": TRUST_SECONDS, "OPTIONS": {"MAX_ENTRIES": 10_000}})  # by fingerprint
further_columns: list[Callable[[], Sequence[Any]]] = []  # subqueries on a tenant's row, from the layers above


def unless_unchanged(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @never_cache
    @wraps(view)
    def page(request: HttpRequest) -> HttpResponse:
        tenant, seen = cast(Account, request.user).tenant, request.GET.get("seen")
        if not (tenant and seen and request.headers.get("HX-Request")):
            return view(request)
        fingerprint = _fingerprint(request, tenant)  # before the view's own reads, so that it is never the newer
        if versions.get(fingerprint) == seen:
            return HttpResponse(status=204)
        response = view(request)
        if response.status_code == 204 and not hasattr(request, "always_drawn"):
            versions.set(fingerprint, seen, getattr(request, "trusted_for", TRUST_SECONDS))
        return response

    return page


def always_draw(request: HttpRequest) -> None:
    """For an overview that shows what the fingerprint knows nothing of, as a teacher's does."""
    request.always_drawn = True  # type: ignore[attr-defined]


def draw_again_at(request: HttpRequest, moment: datetime) -> None:
    """For an overview that the mere passing of this moment changes."""
    seconds = int((moment - timezone.now()).total_seconds())
    request.trusted_for = min(seconds, getattr(request, "trusted_for", TRUST_SECONDS))  # type: ignore[attr-defined]


def _fingerprint(request: HttpRequest, tenant: Tenant) -> str:
    own = [value for name, value in vars(tenant).items() if name != "_state"]
    panels = without_tokens(render_to_string("tenants/panels.html", {"tenant": tenant, "for_poll": True}, request))
    related = _related(tenant.pk, tenant.name, tenant.created_at)
    reader = (actor_of(request), translation.get_language())
    found = (reader, own, tenant.gpu_hours, namespaces.delay(tenant), panels, related)
    return hashlib.sha256(repr(found).encode()).hexdigest()


@prepared
def _related(pk: Argument, name: Argument, since: Argument) -> QuerySet[Tenant, Any]:
    columns = [field.name for field in ManagedNamespace._meta.concrete_fields]
    course = ("pretty_name", "quota", "auto_enroll", "archived_at", "deleted_at")
    keys = SshKey.objects.filter(tenant=OuterRef("pk"))
    return (
        Tenant.objects.filter(pk=pk)
        .values_list(
            *(f"{space}__{column}" for space in ("personal", "sandbox") for column in columns),
            *(f"memberships__{column}" for column in ("workspace_id", "role", "assistant")),
            *(f"memberships__workspace__{column}" for column in course),
            Exists(keys.filter(problem="")),
            Exists(keys.exclude(problem="")),
            Exists(credentials.connections(name, since)),
            *(column for source in further_columns for column in source()),
        )
        .order_by("memberships__id")
    )
