from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from addons.lms.models import CourseLink
from addons.lms.services import links, sync
from core.api.fields import Flag, Shape, Text, Time, Whole
from core.api.views import operation
from core.fields import as_field
from teaching.api.workspaces import WorkspaceView


class CourseLinkSerializer(Shape):
    platform = Text(help_text="Its name.")
    membershipsUrl = Text(
        source="memberships_url", help_text="Of Names and Role Provisioning, on a host of the platform."
    )
    groupsUrl = Text(source="groups_url", required=False, help_text="Of the Course Groups service.")
    groupSetsUrl = Text(source="group_sets_url", required=False)
    instructorsManage = Flag(source="instructors_manage", required=False, help_text="Instructors become managers.")
    notify = Flag(required=False, help_text="Tell newcomers by mail.")
    title = Text(read_only=True, help_text="The course's.")
    lastSyncAt = Time(
        source="last_sync_at", read_only=True, allow_null=True, help_text="The last that had a whole list."
    )
    nextSyncAt = Time(source="due_at", read_only=True, allow_null=True, help_text="Null until the first is confirmed.")
    error = serializers.SerializerMethodField(help_text="Why the last attempt failed, or null.")
    heldRemovals = Whole(source="held_removals", read_only=True, help_text="How many wait for a manager's word.")
    changes = serializers.DictField(child=Whole(), read_only=True, help_text="People for each action, at `changedAt`.")
    changedAt = Time(source="changed_at", read_only=True, allow_null=True)

    def get_error(self, link: CourseLink) -> str | None:
        return link.error or None


class CourseSyncSerializer(Shape):
    expectRemovals = Whole(min_value=0, required=False, help_text="`heldRemovals`, to let exactly so many go.")


class CourseLinkView(WorkspaceView):
    section = "learning platforms"


class CourseLinkDetail(CourseLinkView):
    @operation("getCourseLink", "Read which course a workspace follows", answer=CourseLinkSerializer)
    def get(self, request: Request, name: str) -> Response:
        """For its managers and admins."""
        return self.answer(links.find(self.managed(name)))

    @operation("linkCourse", "Link it to a course", body=CourseLinkSerializer, answer=CourseLinkSerializer)
    def put(self, request: Request, name: str) -> Response:
        """For admins. A manager links a course by opening the portal from it. Those who are here already stay."""
        workspace = self.managed(name)
        self.actor.require_admin()
        fields: dict[str, Any] = {as_field(field): value for field, value in self.body().items()}
        return self.answer(links.link_by_address(actor=self.actor, workspace=workspace, fields=fields))

    @operation("unlinkCourse", "Unlink it")
    def delete(self, request: Request, name: str) -> Response:
        """Everyone stays."""
        links.unlink(actor=self.actor, workspace=links.find(self.managed(name)).workspace)
        return Response(status=204)


class CourseSync(CourseLinkView):
    @operation("syncCourse", "Sync its members now", body=CourseSyncSerializer, answer=CourseLinkSerializer)
    def post(self, request: Request, name: str) -> Response:
        """It answers when the sync is over. If the platform failed, the answer's `error` says how."""
        workspace = self.managed(name)
        return self.answer(
            sync.sync_now(actor=self.actor, workspace=workspace, expect_removals=self.body().get("expectRemovals"))
        )
