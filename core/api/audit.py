"""The route that lists the audit trail."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.actor import Door
from core.api.fields import Choice, Shape, Text, Time, Whole
from core.api.paging import ListQuery
from core.api.views import AdminView, operation
from core.audit.models import AuditEntry


class AuditEntrySerializer(Shape):
    id = Whole()
    at = Time()
    actor = Text()
    door = Choice(Door.values)
    action = Text()
    kind = Text(help_text="Of the subject, such as `tenant` or `workspace`.")
    name = Text(help_text="Of the subject.")
    workspace = Text(help_text="For a change to a membership, its workspace.")
    before = serializers.JSONField()
    after = serializers.JSONField()
    note = Text()


class TimeQuery(ListQuery):
    filters = {"since": "at__gte", "until": "at__lt"}
    default_ordering = "-pk"

    since = Time(required=False)
    until = Time(required=False)


class AuditQuery(TimeQuery):
    filters = TimeQuery.filters | {name: name for name in ("actor", "door", "action", "kind", "name", "workspace")}
    filters["afterId"] = "pk__gt"
    searched = ("actor", "action", "name", "workspace", "note")
    orderings = {"id": "pk"}

    actor = Text(required=False)
    door = Choice(Door.values, required=False)
    action = Text(required=False)
    kind = Text(required=False)
    name = Text(required=False)
    workspace = Text(required=False)
    afterId = Whole(required=False, min_value=0, max_value=2**53, help_text="With `ordering=id`, to follow the trail.")


class AuditList(AdminView):
    @operation("listAuditEntries", "Read the audit trail", query=AuditQuery, answer=AuditEntrySerializer)
    def get(self, request: Request) -> Response:
        """For admins. The newest comes first."""
        return self.page(AuditEntry.objects.all())
