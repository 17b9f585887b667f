"""A manager's say over who gets in: changes to many members, invitations, blocks and the join link."""

from django.utils.translation import gettext as _
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Choice, Flag, Shape, Text, Time, Whole
from core.api.paging import ListQuery
from core.api.views import operation
from core.errors import NotFound
from tenants.enrolment import invitations, links, members
from tenants.enrolment.api.roster import RosterRowSerializer, row_of
from tenants.enrolment.api.workspaces import WorkspaceView
from tenants.enrolment.models import Role
from tenants.enrolment.roster import services as roster


class MemberChangeSerializer(Shape):
    action = Choice(members.Action.values)
    members = serializers.ListField(child=Text(), help_text="Tenant names.")
    block = Flag(default=False, help_text="With `remove` or `reject`: they cannot come back until it is lifted.")


class DryRunQuery(Shape):
    dryRun = Flag(default=False, help_text="Only say what would happen.")


class MemberEffectSerializer(Shape):
    name = Text()
    before = Choice(Role.values)
    after = Choice(Role.values, allow_null=True)
    lastCourse = Flag(source="last_course", help_text="They leave, and are in no other course.")


class MemberOutcomeSerializer(Shape):
    changed = MemberEffectSerializer(source="effects", many=True)
    passedOver = serializers.ListField(
        child=Text(), source="passed_over", help_text="Not in the workspace, or the action is not for their role."
    )


class MemberChanges(WorkspaceView):
    @operation(
        "changeMembers",
        "Approve, reject, promote, demote or remove many",
        query=DryRunQuery,
        body=MemberChangeSerializer,
        answer=MemberOutcomeSerializer,
    )
    def post(self, request: Request, name: str) -> Response:
        """All or nothing."""
        workspace, body = self.find(name), self.body()
        job = {"actor": self.actor, "workspace": workspace, "action": body["action"], "names": body["members"]}
        return self.answer(
            members.preview(**job) if self.query["dryRun"] else members.change(**job, block=body["block"])
        )


class InvitationSerializer(Shape):
    id = Whole()
    username = Text()
    email = Text()
    firstName = Text(source="first_name")
    lastName = Text(source="last_name")
    role = Choice(Role.values)
    invitedBy = Text(source="invited_by")
    createdAt = Time(source="created_at")


class InvitationQuery(ListQuery):
    searched = ("username", "email", "first_name", "last_name")


class NewcomersSerializer(Shape):
    people = serializers.ListField(
        child=Text(), min_length=1, max_length=roster.MAX_ADDED, help_text="Usernames or e-mail addresses."
    )
    manager = Flag(default=False, help_text="Make them managers. Those who are members already keep their role.")
    notify = Flag(default=True, help_text="Tell them by mail.")


class AddedSerializer(Shape):
    rows = RosterRowSerializer(many=True)


class InvitationList(WorkspaceView):
    @operation("listInvitations", "List waiting invitations", query=InvitationQuery, answer=InvitationSerializer)
    def get(self, request: Request, name: str) -> Response:
        return self.page(self.managed(name).invitations.all())

    @operation("invitePeople", "Add people by username or e-mail", body=NewcomersSerializer, answer=AddedSerializer)
    def post(self, request: Request, name: str) -> Response:
        """Whoever has a tenant is enrolled at once; anyone else is invited. All or nothing."""
        workspace, body = self.find(name), self.body()
        people, role = "\n".join(body["people"]), Role.MANAGER if body["manager"] else Role.USER
        plan = roster.add(actor=self.actor, workspace=workspace, people=people, role=role, notify=body["notify"])
        return self.answer({"rows": [row_of(step) for step in plan.steps]})


class InvitationDetail(WorkspaceView):
    @operation("withdrawInvitation", "Withdraw an invitation")
    def delete(self, request: Request, name: str, id: int) -> Response:
        workspace = self.managed(name)
        if id >= 2**63 or not invitations.withdraw(actor=self.actor, workspace=workspace, ids=[id]):
            raise NotFound(_("There is no such invitation. It may have been taken up."))
        return Response(status=204)


class BlockSerializer(Shape):
    name = Text(source="tenant.name", help_text="The tenant.")
    username = Text(source="tenant.username")
    blockedBy = Text(source="blocked_by")
    createdAt = Time(source="created_at")


class BlockList(WorkspaceView):
    @operation("listBlocks", "List who is blocked", query=ListQuery, answer=BlockSerializer)
    def get(self, request: Request, name: str) -> Response:
        """People are blocked as they are removed: see `changeMembers`."""
        return self.page(self.managed(name).blocks.select_related("tenant"))


class BlockDetail(WorkspaceView):
    @operation("liftBlock", "Lift a block")
    def delete(self, request: Request, name: str, tenant: str) -> Response:
        members.unblock(actor=self.actor, workspace=self.managed(name), name=tenant)
        return Response(status=204)


class JoinLinkSerializer(Shape):
    days = Whole(write_only=True, min_value=1, max_value=links.MAX_DAYS, default=links.USUAL_DAYS)
    url = Text(read_only=True)
    expiresAt = Time(source="expires_at", read_only=True)
    expired = Flag(read_only=True)
    createdBy = Text(source="created_by", read_only=True)
    uses = Whole(read_only=True)


class JoinLinkDetail(WorkspaceView):
    @operation("getJoinLink", "Read the join link", answer=JoinLinkSerializer)
    def get(self, request: Request, name: str) -> Response:
        if link := links.link_of(self.managed(name)):
            return self.answer(link)
        raise NotFound(_("This workspace has no join link."))

    @operation("issueJoinLink", "Make a new join link", body=JoinLinkSerializer, answer=JoinLinkSerializer, status=201)
    def post(self, request: Request, name: str) -> Response:
        """The one before stops working."""
        return self.answer(links.issue(actor=self.actor, workspace=self.find(name), days=self.body()["days"]), 201)

    @operation("revokeJoinLink", "Revoke the join link")
    def delete(self, request: Request, name: str) -> Response:
        links.revoke(actor=self.actor, workspace=self.find(name))
        return Response(status=204)
