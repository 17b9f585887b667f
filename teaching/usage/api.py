"""Usage over time, and the pods that hold a GPU."""

from datetime import timedelta
from typing import Any

from django.http import HttpResponseBase
from django.urls import path
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from core.api.fields import Choice, Shape, Text, Time, Whole
from core.api.paging import DEFAULT_LIMIT, MAX_LIMIT, ListQuery
from core.api.views import ApiView, operation
from core.text import timestamp
from teaching.usage import access, export, reports
from teaching.usage.periods import Period, hours_of
from teaching.usage.reports import UsageRow

_WORKSPACE = "Only what counts for this workspace. For its managers and admins."


class CalendarDay(serializers.DateField):
    """A time stands for the site's day that it falls in. As an end, midnight is the end of the day before."""

    def to_internal_value(self, value: Any) -> Any:
        if len(value) <= len("2030-01-31"):
            return super().to_internal_value(value) if value else None
        moment = Time().to_internal_value(value)
        return timezone.localdate(moment - timedelta(seconds=self.field_name == "to"))


class UsageQuery(Shape):
    to = CalendarDay(required=False, help_text="The last day, which is included. Today by default.")
    by = Choice(["workspace", "tenant"], default="workspace")
    workspace = Text(required=False, help_text=_WORKSPACE)
    format = Choice(["json", "csv"], default="json", help_text="CSV has all rows, and no pages.")
    limit = Whole(required=False, min_value=1, max_value=MAX_LIMIT, help_text="1,000 workspaces or 100 tenants.")
    cursor = Text(required=False, help_text="Where the page starts. Follow `next` and leave this alone.")

    def get_fields(self) -> dict[str, serializers.Field]:
        first = CalendarDay(required=False, help_text="The first day. By default the first on record.")
        return {"from": first, **super().get_fields()}


class UsageSerializer(Shape):
    name = Text(help_text="`personal` for what counts for no course.")
    kind = Choice(["workspace", "personal", "purged", "tenant"])
    cpuHours = serializers.FloatField()
    memoryGiBHours = serializers.FloatField()
    diskGiBHours = serializers.FloatField()
    otherHours = serializers.DictField(child=serializers.FloatField(), help_text="By resource, such as GPUs.")


class UsageGapSerializer(Shape):
    since = Time()
    until = Time()


class UsageReportSerializer(Shape):
    results = UsageSerializer(many=True)
    next = serializers.URLField(allow_null=True, help_text="The next page; null on the last.")
    count = Whole(help_text="The rows on all pages.")
    gaps = UsageGapSerializer(many=True, help_text="When nothing was watched. The results lack these times.")
    gapHours = serializers.FloatField()
    countedUntil = Time(allow_null=True)


def _result(row: UsageRow) -> dict[str, Any]:
    other = {name: round(value, export.DIGITS) for name, value in sorted(row.amounts.items())}
    standard = {field: other.pop(name, 0.0) for name, field in export.FIELDS.items()}
    return {"name": row.name, "kind": row.kind, **standard, "otherHours": other}


class UsageReport(ApiView):
    @extend_schema(responses={(200, "application/json"): UsageReportSerializer, (200, "text/csv"): OpenApiTypes.STR})
    @operation("getUsage", "See what was reserved over time", query=UsageQuery, answer=UsageReportSerializer)
    def get(self, request: Request) -> HttpResponseBase:
        """Admins get all. Anyone else gets their own hours, and all that counts for the workspaces that they manage."""
        query, after = self.query, self.query.get("cursor", "")
        scope = access.scope_of(self.actor, query.get("workspace"))
        period, by_tenant = Period(query.get("from"), query.get("to")), query["by"] == "tenant"
        if query["format"] == "csv":
            report = reports.by_tenant if by_tenant else reports.by_workspace
            return export.as_csv(report(scope, period), period, query["by"])
        limit = query.get("limit", DEFAULT_LIMIT if by_tenant else MAX_LIMIT)
        if by_tenant:
            people = reports.people(scope, period)
            count = reports.count(people, scope, period)
            rows = reports.by_tenant(scope, period, people.filter(name__gt=after)[: limit + 1])
        else:
            every = reports.by_workspace(scope, period)
            count, rows = len(every), [row for row in every if row.name > after]
        address = request.build_absolute_uri()
        return Response(
            {
                "results": [_result(row) for row in rows[:limit]],
                "next": replace_query_param(address, "cursor", rows[limit - 1].name) if rows[limit:] else None,
                "count": count,
                "gaps": [{"since": timestamp(since), "until": timestamp(until)} for since, until in period.gaps],
                "gapHours": round(hours_of(period.gaps), export.DIGITS),
                "countedUntil": timestamp(period.counted_until),
            }
        )


class GpuPodQuery(ListQuery):
    default_ordering = "since"
    workspace = Text(required=False, help_text=_WORKSPACE)


class GpuPodSerializer(Shape):
    namespace = Text(source="namespace.name")
    name = Text()
    tenant = Text(source="tenant.name", allow_null=True, help_text="Null for a team's or a workspace's own.")
    gpus = Whole()
    since = Time()


class GpuPodList(ApiView):
    @operation("listGpuPods", "List the pods that hold a GPU", query=GpuPodQuery, answer=GpuPodSerializer)
    def get(self, request: Request) -> Response:
        """The longest first, as of `countedUntil` in the usage."""
        return self.page(reports.gpu_pods(access.scope_of(self.actor, self.query.get("workspace"))))


urlpatterns = [
    path("usage/", UsageReport.as_view(), name="usage"),
    path("usage/gpus/", GpuPodList.as_view(), name="usage-gpus"),
]
