"""A report as CSV. It is the same in every language."""

import csv

from django.http import HttpResponse

from teaching.rosters.files.export import guard
from teaching.usage import reports
from teaching.usage.periods import Period, hours_of
from teaching.usage.reports import UsageRow

FIELDS = {"cpu": "cpuHours", "memory": "memoryGiBHours", "disk": "diskGiBHours"}
DIGITS = 6


def as_csv(rows: list[UsageRow], period: Period, by: str) -> HttpResponse:
    """Where nothing was watched the amounts are empty, not 0. A gap gets a row even if nothing else has one."""
    name = f"usage-by-{by}-{period.first}-{period.last}.csv"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    response = HttpResponse(content_type="text/csv; charset=utf-8", headers=headers)
    resources, missed = reports.resources(rows), hours_of(period.gaps)
    writer = csv.writer(response)
    writer.writerow(["name", *(FIELDS.get(one, f"otherHours.{guard(one)}") for one in resources), "gapHours", "kind"])
    for row in rows or ([UsageRow("", "gap", gap_hours=missed)] if missed else []):
        amounts = ["" if row.is_unknown else _number(row.amounts.get(one, 0)) for one in resources]
        writer.writerow([guard(row.name), *amounts, _number(row.gap_hours if by == "week" else missed), row.kind])
    return response


def _number(value: float) -> str:
    return f"{value:.{DIGITS}f}".rstrip("0").rstrip(".")
