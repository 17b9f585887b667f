"""The audit trail in the Django admin, with the names of the people and courses that its entries speak of.

An entry holds only a username or a tenant's name, so that it outlives them. Either can pass to someone else later, and
the present holder is named only in entries from their own time.
"""

from collections.abc import Sequence
from typing import Any

from django.contrib import admin
from django.db.models import Max, Q, QuerySet
from django.http import HttpRequest

from core import word_search
from core.actor import Door
from core.admin.audit import AuditEntryAdmin, EntryNames
from core.audit import wording
from core.audit.models import AuditEntry
from core.querysets import containing
from teaching.requests.models import Request
from tenants.enrolment.models import ShownRole
from tenants.models import Tenant
from tenants.views.activity import PEOPLES_DOORS
from workspaces.models import AutoEnroll, Workspace

wording.choices.update(role=dict(ShownRole.choices), autoEnroll=dict(AutoEnroll.choices))


@admin.register(AuditEntry)
class NamedAuditEntryAdmin(AuditEntryAdmin):
    def names(self, entries: Sequence[AuditEntry]) -> list[EntryNames]:
        def subjects(kind: str) -> set[str]:
            return {entry.name for entry in entries if entry.kind == kind}

        actors = {entry.actor.lower() for entry in entries}
        people = Tenant.objects.filter(Q(username_key__in=actors) | Q(name__in=subjects(Tenant.kind)))
        by_name, by_username = {one.name: one for one in people}, {one.username: one for one in people}
        renames = AuditEntry.objects.filter(kind=Tenant.kind, name__in=by_name, before__has_key="username")
        renamed = dict(renames.values_list("name").annotate(Max("id")))
        named = subjects(Workspace.kind) | {entry.workspace for entry in entries}
        courses = {one.name: one for one in Workspace.objects.filter(name__in=named)}
        asked = Request.objects.filter(pk__in=filter(str.isdecimal, subjects("request"))).select_related("tenant")
        requests = {str(one.pk): one for one in asked}

        def name(entry: AuditEntry) -> EntryNames:
            def then(row: Any) -> Any:
                return row if row and row.created_at <= entry.at else None

            found = EntryNames()
            actor = then(by_username.get(entry.actor))
            if actor and entry.door in PEOPLES_DOORS and entry.pk > renamed.get(actor.name, 0):
                found.actor = actor.display_name
            if course := then(courses.get(entry.workspace)):
                found.workspace = course.pretty_name
            if entry.kind == Tenant.kind and (person := then(by_name.get(entry.name))):
                found.subject = person.display_name
                if entry.door == Door.KEYCLOAK and entry.actor == person.username:  # their own sign-in
                    found.actor = person.display_name
            elif entry.kind == Workspace.kind and (course := then(courses.get(entry.name))):
                found.subject = course.pretty_name
            elif entry.kind == "request" and (request := then(requests.get(entry.name))):
                found.subject = f"{request.title} ({request.tenant.display_name})"
            return found

        return [name(entry) for entry in entries]

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> tuple[QuerySet, bool]:
        """Also by the names that the list shows."""
        for word in word_search.words(search_term):
            people = Tenant.objects.filter(containing(word, ("first_name", "last_name")))
            courses = Workspace.objects.filter(containing(word, ("pretty_name",))).values("name")
            queryset = queryset.filter(
                Q(door__in=PEOPLES_DOORS, actor__in=people.values("username"))
                | Q(kind=Tenant.kind, name__in=people.values("name"))
                | Q(kind=Workspace.kind, name__in=courses)
                | Q(workspace__in=courses)
                | containing(word, self.search_fields)
            )
        return queryset, False
