"""Importing and exporting a workspace's roster."""

from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Choice, Flag, Shape, Text, Whole
from core.api.views import operation
from core.errors import Refused
from core.fields import as_field
from core.views import attachment
from teaching.api.workspaces import WorkspaceView
from teaching.rosters import files, services
from teaching.rosters.planner import RosterAction, RosterStep, StaffChoice
from tenants.enrolment import access


class ImportQuery(Shape):
    dryRun = Flag(default=False, help_text="Only say what would happen.")
    mode = Choice(["add", "sync"], default="add", help_text="`sync` also removes those who are not in the file.")
    staff = Choice(
        StaffChoice.values, default="skip", help_text="The role for those whom a Role column calls teachers or tutors."
    )
    expectRemovals = Whole(min_value=0, required=False, help_text="The number of `remove` rows. `sync` needs it.")
    digest = Text(required=False, help_text="A dry run's `digest`: do exactly what that showed, or nothing.")
    columns = Text(required=False, help_text="In place of detection, counted from 1: `username=1,email=4`.")
    encoding = Text(required=False, help_text="In place of the guess that `notes` names, such as `macintosh`.")
    notify = Flag(default=True, help_text="Tell newcomers by mail.")


@extend_schema_field(OpenApiTypes.BINARY)
class Upload(serializers.FileField):
    pass


class RosterFileSerializer(Shape):
    file = Upload(help_text="CSV, TSV, XLSX, XLS, ODS or a plain list, of 20,000 rows and 10 MB at most.")


class RosterRowSerializer(Shape):
    line = Whole(allow_null=True, help_text="Null for someone who is not in the file.")
    action = Choice(RosterAction.values)
    username = Text(allow_null=True)
    email = Text(allow_null=True)
    firstName = Text(allow_null=True)
    lastName = Text(allow_null=True)
    problem = Text(allow_null=True, help_text="Why the action is `error`.")
    note = Text(allow_null=True, help_text="Any other remark, such as why a line is skipped.")


class RosterImportSerializer(Shape):
    rows = RosterRowSerializer(many=True)
    counts = serializers.DictField(child=Whole(), help_text="The rows for each action.")
    columns = serializers.DictField(child=Whole(), help_text="The column of each field, counted from 1.")
    ignoredColumns = serializers.ListField(child=Text())
    notes = serializers.ListField(child=Text(), help_text="Every guess that was made.")
    digest = Text()
    applied = Flag()


class ExportQuery(Shape):
    format = Choice(services.FORMATS, default="csv")


def row_of(step: RosterStep) -> dict[str, Any]:
    person, note, failed = step.person, step.note or None, step.action == RosterAction.ERROR
    return {
        "line": step.line,
        "action": step.action.value,
        "username": person.username or None,
        "email": person.email or None,
        "firstName": person.first_name or None,
        "lastName": person.last_name or None,
        "problem": note if failed else None,
        "note": None if failed else note,
    }


class RosterView(WorkspaceView):
    parser_classes = [MultiPartParser]

    @extend_schema(
        responses={(200, kind.partition(";")[0]): OpenApiTypes.BINARY for _w, kind in services.FORMATS.values()}
    )
    @operation("exportRoster", "Export members and invitations", query=ExportQuery, answer=OpenApiTypes.BINARY)
    def get(self, request: Request, name: str) -> HttpResponse:
        """No value can run as a formula, and importing the file changes nothing."""
        extension = self.query["format"]
        content, kind = services.export(actor=self.actor, workspace=self.staffed(name), extension=extension)
        return attachment(content, kind, f"{name}.{extension}")

    @operation(
        "importRoster", "Import a roster", query=ImportQuery, body=RosterFileSerializer, answer=RosterImportSerializer
    )
    def post(self, request: Request, name: str) -> Response:
        """Rows with a problem are left out, and the others are applied in one transaction. The parameters may also be
        sent as form fields.
        """
        workspace = self.find(name)
        access.require_manager(self.actor, name)
        upload, options = self._upload(), self._options()
        try:
            data, chosen = upload.read(files.MAX_BYTES + 1), services.parse_columns(options.get("columns"))
            roster = services.read(data, chosen, encoding=options.get("encoding"))
        except files.Ambiguous as question:
            raise services.columns_refusal(question) from None
        job = {"actor": self.actor, "workspace": workspace, "rows": roster.rows, "sync": options["mode"] == "sync"}
        job["staff"] = options["staff"]
        if options["dryRun"]:
            plan = services.preview(**job)
        else:
            expected, digest = options.get("expectRemovals"), options.get("digest", "")
            plan = services.apply(**job, expect_removals=expected, digest=digest, notify=options["notify"])
        # Plain values, since a serializer would take a second over 20,000 rows.
        return Response(
            {
                "rows": [row_of(step) for step in plan.steps],
                "counts": {action.value: plan.counts[action] for action in RosterAction},
                "columns": {as_field(field): position + 1 for field, position in roster.columns.items()},
                "ignoredColumns": roster.ignored,
                "notes": [*roster.notes, *plan.notes],
                "digest": plan.digest,
                "applied": not options["dryRun"],
            }
        )

    def _upload(self) -> UploadedFile:
        sent = self.request.FILES
        if list(sent) != ["file"] or len(sent.getlist("file")) != 1:
            raise Refused("file", _("Send one file, as the multipart field `file`."))
        return sent.getlist("file")[0]

    def _options(self) -> dict[str, Any]:
        """A `dryRun` among the form's fields must not be overlooked."""
        given = self.request.query_params.copy()
        given.update(self.request.POST)
        return self.read(ImportQuery, given)
