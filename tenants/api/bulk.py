from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Choice, Flag, Shape, Text
from core.api.resources import as_changes
from core.api.views import ApiView, operation
from tenants import bulk
from tenants.api.serializers import TenantSerializer


class BulkTenantSerializer(TenantSerializer):
    """A new tenant needs `firstName`, `lastName` and `email`. One that exists keeps the fields that are left out."""

    def get_fields(self) -> dict[str, Any]:
        fields = super().get_fields()
        for field in fields.values():
            field.required = False
        return fields


class BulkSerializer(Shape):
    tenants = BulkTenantSerializer(many=True, max_length=bulk.MAX_TENANTS)  # type: ignore[call-arg]


class BulkQuery(Shape):
    dryRun = Flag(default=False, help_text="Check everything and tell what would happen, but change nothing.")


class BulkOutcomeSerializer(Shape):
    name = Text()
    action = Choice(["create", "update", "unchanged"])


class BulkReportSerializer(Shape):
    dryRun = Flag()
    results = BulkOutcomeSerializer(many=True, help_text="In the order of the request.")


class BulkTenants(ApiView):
    section = "tenants"

    @operation(
        "putTenants", "Create or update many tenants", query=BulkQuery, body=BulkSerializer, answer=BulkReportSerializer
    )
    def post(self, request: Request) -> Response:
        """All or nothing. A refusal lists every faulty entry, as in `tenants[3].email`."""
        self.actor.require_admin()
        entries = [as_changes(TenantSerializer, values) for values in self.body()["tenants"]]
        outcomes = bulk.put_all(actor=self.actor, entries=entries, dry_run=self.query["dryRun"])
        return self.answer({"dryRun": self.query["dryRun"], "results": outcomes})
