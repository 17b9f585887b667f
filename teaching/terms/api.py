"""The REST routes for the end of a term. The end date itself is a workspace's `endsAt`."""

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Choice, Flag, QuotaSerializer, Shape, Text, Time, Whole
from core.api.paging import ListQuery
from core.api.views import ApiView, operation
from teaching.api.workspaces import WorkspaceView
from teaching.terms import cleanup, services
from tenants.enrolment.models import Role
from tenants.models import Tenant
from workspaces.serializers import WorkspaceSerializer


class AffectedSerializer(Shape):
    name = Text(source="tenant.name", help_text="The tenant.")
    username = Text(source="tenant.username")
    role = Choice(Role.values)


class ArchivePreviewSerializer(Shape):
    quota = QuotaSerializer(help_text="What each of them stops getting from this workspace.")
    members = AffectedSerializer(many=True)


class ClearanceSerializer(Shape):
    removed = AffectedSerializer(many=True, source="leaving")
    managers = AffectedSerializer(many=True, help_text="They stay.")
    pinned = AffectedSerializer(many=True, help_text="They stay, since a GitOps file owns their entry.")
    invitations = Whole(help_text="How many are dropped.")
    blocks = Whole(help_text="How many are lifted.")
    joinLink = Flag(source="join_link", help_text="Whether there is one to revoke.")


class UnarchiveSerializer(Shape):
    endsAt = Time(required=False, allow_null=True, help_text="Left out, the old one stays if it is still to come.")


class NewTermSerializer(Shape):
    expectRemovals = Whole(min_value=0, help_text="The length of `removed` in the preview.")
    endsAt = Time(required=False, allow_null=True, help_text="Left out, the new term has no end.")


class LeaverSerializer(Shape):
    name = Text()
    username = Text()
    email = Text()
    lastLogin = Time(source="last_login", allow_null=True)
    pods = serializers.SerializerMethodField(help_text="How many would be stopped.")
    volumes = serializers.SerializerMethodField(help_text="How many would be destroyed after the grace period.")

    def get_pods(self, tenant: Tenant) -> int:
        return cleanup.holdings(tenant)["pods"]

    def get_volumes(self, tenant: Tenant) -> int:
        return cleanup.holdings(tenant)["volumes"]


def _days() -> Whole:
    return Whole(
        min_value=cleanup.MIN_DAYS,
        max_value=cleanup.MAX_DAYS,
        default=cleanup.DEFAULT_DAYS,
        help_text="Days without a sign-in.",
    )


class LeaverQuery(ListQuery):
    default_ordering = "name"

    days = _days()


class CleanupSerializer(Shape):
    days = _days()
    names = serializers.ListField(child=Text(), min_length=1, max_length=cleanup.BATCH, help_text="From the preview.")


class CleanupResultSerializer(Shape):
    deleted = serializers.ListField(child=Text())
    kept = serializers.ListField(child=Text(), help_text="Those that do not, or no longer, qualify.")


class Archive(WorkspaceView):
    section = "terms"

    @operation("previewArchive", "See who loses what by archiving", answer=ArchivePreviewSerializer)
    def get(self, request: Request, name: str) -> Response:
        workspace = self.find(name)
        return self.answer(
            {"quota": workspace.quota, "members": services.holders(actor=self.actor, workspace=workspace)}
        )

    @operation("archiveWorkspace", "Archive a workspace", answer=WorkspaceSerializer, versioned=True)
    def post(self, request: Request, name: str) -> Response:
        """It gives no quota and no rights from now on. Members and volumes stay."""
        with self.changing(name) as workspace:
            services.archive(actor=self.actor, workspace=workspace)
            return self.show_afresh(workspace)


class Unarchive(WorkspaceView):
    section = "terms"

    @operation(
        "unarchiveWorkspace",
        "Restore an archived workspace",
        body=UnarchiveSerializer,
        answer=WorkspaceSerializer,
        versioned=True,
    )
    def post(self, request: Request, name: str) -> Response:
        with self.changing(name) as workspace:
            services.restore(actor=self.actor, workspace=workspace, changes=self.body())
            return self.show_afresh(workspace)


class NewTerm(WorkspaceView):
    section = "terms"

    @operation("previewNewTerm", "See what a new term clears", answer=ClearanceSerializer)
    def get(self, request: Request, name: str) -> Response:
        return self.answer(services.clearance(actor=self.actor, workspace=self.find(name)))

    @operation("startNewTerm", "Start a new term", body=NewTermSerializer, answer=ClearanceSerializer)
    def post(self, request: Request, name: str) -> Response:
        """Keeps managers and settings, clears the rest, and restores the workspace if it is archived."""
        workspace, body = self.find(name), self.body()
        cleared = services.start_new_term(
            actor=self.actor, workspace=workspace, expect_removals=body["expectRemovals"], ends_at=body.get("endsAt")
        )
        return self.answer(cleared)


class Cleanup(ApiView):
    section = "terms"

    @operation("previewCleanup", "List tenants who have left", query=LeaverQuery, answer=LeaverSerializer)
    def get(self, request: Request) -> Response:
        """For admins: those with no course and no recent sign-in. Never an admin, nor one that a GitOps file owns."""
        return self.page(cleanup.leavers(actor=self.actor, days=self.query["days"]))

    @operation("cleanUp", "Delete tenants who have left", body=CleanupSerializer, answer=CleanupResultSerializer)
    def post(self, request: Request) -> Response:
        """Deletes those of `names` that still qualify. Each can be restored during the grace period."""
        body = self.body()
        deleted = cleanup.delete(actor=self.actor, days=body["days"], names=body["names"])
        return self.answer({"deleted": sorted(deleted), "kept": sorted(set(body["names"]) - set(deleted))})


urlpatterns = [
    path("workspaces/<name>/archive/", Archive.as_view(), name="workspace-archive"),
    path("workspaces/<name>/unarchive/", Unarchive.as_view(), name="workspace-unarchive"),
    path("workspaces/<name>/new-term/", NewTerm.as_view(), name="workspace-new-term"),
    path("cleanup/", Cleanup.as_view(), name="cleanup"),
]
