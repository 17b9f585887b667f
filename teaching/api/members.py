"""Who is in a workspace: the member list, changes to many members, blocks, and joining and leaving."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Choice, Flag, Shape, Text, Time
from core.api.paging import ListQuery
from core.api.views import operation
from core.querysets import first_or_404
from core.transactions import editing
from teaching.api.workspaces import WorkspaceView
from teaching.services import members
from tenants.enrolment import access, services
from tenants.enrolment.models import Membership, Role
from tenants.models import Tenant


class MemberSerializer(Shape):
    name = Text(source="tenant.name", read_only=True, help_text="The tenant.")
    role = Choice(Role.values)
    assistant = Flag(
        source="is_assistant", required=False, help_text="Only beside the role `user`. Left out, it keeps its value."
    )
    username = Text(source="tenant.username", read_only=True)
    firstName = Text(source="shown_first_name", read_only=True)
    lastName = Text(source="shown_last_name", read_only=True)
    email = Text(source="shown_email", read_only=True)
    since = Time(read_only=True)
    introduced = Flag(
        read_only=True,
        help_text="False until someone whom a manager added signs in. Till then managers see only what they gave.",
    )


class MemberQuery(ListQuery):
    filters = {"role": "role", "assistant": "assistant"}
    searched = ("tenant__name", "tenant__username", "shown_first_name", "shown_last_name", "shown_email")
    orderings = {"name": "tenant__name", "lastName": "shown_last_name", "role": "role", "since": "since"}
    default_ordering = "tenant__name"

    role = Choice(Role.values, required=False)
    assistant = Flag(required=False)


class MemberView(WorkspaceView):
    def entries(self, name: str, tenant: str) -> QuerySet[Membership]:
        """At most one. Anyone may know of their own; of another's only staff and admins, whoever it is."""
        workspace = self.find(name)
        if Tenant.objects.filter(pk=self.actor.tenant_id or 0, name=tenant).exists():
            members = Membership.objects.filter(workspace_id=name)
        else:
            members = access.visible_members(self.actor, workspace)
        return access.with_shown(self.actor, members.filter(tenant__name=tenant))

    def entry(self, name: str, tenant: str) -> Membership:
        return first_or_404(self.entries(name, tenant), _("There is no such member."))

    def own_tenant(self) -> Tenant:
        return access.own_tenant(self.actor)


class MemberList(MemberView):
    @operation("listMembers", "List members", query=MemberQuery, answer=MemberSerializer, support=True)
    def get(self, request: Request, name: str) -> Response:
        """For its managers, its assistants, admins and the help desk."""
        listed = access.visible_members(self.actor, self.find(name), support=self.as_support)
        return self.page(access.with_shown(self.actor, listed, support=self.as_support))


class MemberDetail(MemberView):
    @operation("getMember", "Read a member", answer=MemberSerializer)
    def get(self, request: Request, name: str, tenant: str) -> Response:
        return self.answer(self.entry(name, tenant))

    @operation("setMember", "Add a member or set their role", body=MemberSerializer, answer=MemberSerializer)
    def put(self, request: Request, name: str, tenant: str) -> Response:
        """Giving a candidate the role `user` approves them."""
        entries, body = self.entries(name, tenant), self.body()
        role, assistant = body["role"], body.get("is_assistant")
        with editing(Tenant.objects.filter(name=tenant), self.find(name)):
            if not entries.exists() and access.is_staff(self.actor, name):
                access.require_manager(self.actor, name)  # an assistant must not learn which tenants exist
            person = first_or_404(Tenant.objects.filter(name=tenant, deleted_at=None), _("There is no such tenant."))
            services.set_role(actor=self.actor, tenant=person, workspace_name=name, role=role, assistant=assistant)
            return self.answer(entries.get())

    @operation("removeMember", "Remove a member or reject a candidate")
    def delete(self, request: Request, name: str, tenant: str) -> Response:
        services.remove(actor=self.actor, tenant=self.entry(name, tenant).tenant, workspace_name=name)
        return Response(status=204)


class Join(MemberView):
    @operation("joinWorkspace", "Join, or ask to", answer=MemberSerializer)
    def post(self, request: Request, name: str) -> Response:
        """The answer's `role` is `candidate` where a manager must approve. A role that you have already is kept."""
        with editing(self.find(name), self.own_tenant()):
            workspace, tenant = self.find(name), self.own_tenant()
            services.join(actor=self.actor, tenant=tenant, workspace=workspace)
            return self.answer(self.entry(name, tenant.name))


class Leave(MemberView):
    @operation("leaveWorkspace", "Leave, or withdraw a request")
    def post(self, request: Request, name: str) -> Response:
        workspace = self.find(name)
        services.remove(actor=self.actor, tenant=self.own_tenant(), workspace_name=workspace.name)
        return Response(status=204)


class MemberChangeSerializer(Shape):
    action = Choice(members.MemberAction.values)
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
        "Approve, reject, promote, demote, mark as assistants or remove many",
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
