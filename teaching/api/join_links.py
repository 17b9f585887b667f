"""A workspace's join link, and joining through it."""

from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Flag, Shape, Text, Time, Whole
from core.api.views import operation
from core.errors import NotFound
from teaching.api.members import MemberView
from teaching.api.workspaces import WorkspaceView
from teaching.services import join_links
from workspaces.serializers import WorkspaceSerializer


class LinkSerializer(Shape):
    link = Text(max_length=2000, help_text="A join link, whole or only its last part.")


class JoinByLink(MemberView):
    section = "workspaces"

    @operation("joinByLink", "Join with a join link", body=LinkSerializer, answer=WorkspaceSerializer)
    def post(self, request: Request) -> Response:
        """A candidate becomes a member. Any other role that you have already is kept."""
        secret = self.body()["link"].strip().rstrip("/").rpartition("/")[2]
        return self.answer(join_links.join(actor=self.actor, secret=secret))


class JoinLinkSerializer(Shape):
    days = Whole(write_only=True, min_value=1, max_value=join_links.MAX_DAYS, default=join_links.USUAL_DAYS)
    url = Text(read_only=True)
    expiresAt = Time(source="expires_at", read_only=True)
    expired = Flag(read_only=True)
    createdBy = Text(source="created_by", read_only=True)
    uses = Whole(read_only=True)


class JoinLinkDetail(WorkspaceView):
    @operation("getJoinLink", "Read the join link", answer=JoinLinkSerializer)
    def get(self, request: Request, name: str) -> Response:
        if link := join_links.link_of(self.managed(name)):
            return self.answer(link)
        raise NotFound(_("This workspace has no join link."))

    @operation("issueJoinLink", "Make a new join link", body=JoinLinkSerializer, answer=JoinLinkSerializer, status=201)
    def post(self, request: Request, name: str) -> Response:
        """The one before stops working."""
        return self.answer(join_links.issue(actor=self.actor, workspace=self.find(name), days=self.body()["days"]), 201)

    @operation("revokeJoinLink", "Revoke the join link")
    def delete(self, request: Request, name: str) -> Response:
        join_links.revoke(actor=self.actor, workspace=self.find(name))
        return Response(status=204)
