"""Inviting people to a workspace, and withdrawing invitations."""

from django.utils.translation import gettext as _
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Choice, Flag, Shape, Text, Time, Whole
from core.api.paging import ListQuery
from core.api.views import operation
from core.errors import NotFound, Refused
from teaching.api.workspaces import WorkspaceView
from teaching.rosters import services as roster
from teaching.rosters.api import RosterRowSerializer, row_of
from tenants.enrolment import invitations
from tenants.enrolment.models import Role, ShownRole


class InvitationSerializer(Shape):
    id = Whole()
    username = Text()
    email = Text()
    firstName = Text(source="first_name")
    lastName = Text(source="last_name")
    role = Choice(ShownRole.values)
    invitedBy = Text(source="invited_by")
    createdAt = Time(source="created_at")


class InvitationQuery(ListQuery):
    searched = ("username", "email", "first_name", "last_name")


class NewcomersSerializer(Shape):
    people = serializers.ListField(
        child=Text(), min_length=1, max_length=roster.MAX_ADDED, help_text="Usernames or e-mail addresses."
    )
    manager = Flag(default=False, help_text="Make them managers, also if they are members already.")
    assistant = Flag(default=False, help_text="The same, for assistants.")
    notify = Flag(default=True, help_text="Tell them by mail.")


class AddedSerializer(Shape):
    rows = RosterRowSerializer(many=True)


class InvitationList(WorkspaceView):
    @operation("listInvitations", "List waiting invitations", query=InvitationQuery, answer=InvitationSerializer)
    def get(self, request: Request, name: str) -> Response:
        return self.page(self.staffed(name).invitations.all())

    @operation("invitePeople", "Add people by username or e-mail", body=NewcomersSerializer, answer=AddedSerializer)
    def post(self, request: Request, name: str) -> Response:
        """Whoever has a tenant is enrolled at once; anyone else is invited. All or nothing."""
        workspace, body = self.find(name), self.body()
        if body["manager"] and body["assistant"]:
            raise Refused("assistant", _("Choose `manager` or `assistant`, not both."))
        people = "\n".join(body["people"])
        role = Role.MANAGER if body["manager"] else ShownRole.ASSISTANT if body["assistant"] else Role.USER
        plan = roster.add(actor=self.actor, workspace=workspace, people=people, role=role, notify=body["notify"])
        return self.answer({"rows": [row_of(step) for step in plan.steps]})


class InvitationDetail(WorkspaceView):
    @operation("withdrawInvitation", "Withdraw an invitation")
    def delete(self, request: Request, name: str, id: int) -> Response:
        workspace = self.staffed(name)
        if id >= 2**63 or not invitations.withdraw(actor=self.actor, workspace=workspace, ids=[id]):
            raise NotFound(_("There is no such invitation. It may have been taken up."))
        return Response(status=204)
