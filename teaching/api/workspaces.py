"""Workspaces themselves. Who sees and may change one depends on memberships."""

from typing import Any

from django.db.models import QuerySet
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.resources import DetailQuery, ResourceQuery, ResourceView, as_changes
from core.api.views import operation
from core.audit import looks
from core.sync import lifecycle
from core.transactions import writing
from teaching.services import workspaces
from tenants.enrolment import access
from tenants.enrolment.models import Membership, Role
from workspaces import services
from workspaces.models import Workspace
from workspaces.serializers import NewWorkspaceSerializer, WorkspaceQuery, WorkspaceSerializer


class WorkspaceView(ResourceView[Workspace]):
    """The base of every route under `workspaces/{name}/`."""

    shape = WorkspaceSerializer

    def visible(self) -> QuerySet[Workspace]:
        return access.visible_workspaces(self.actor, support=self.as_support)

    def context(self) -> dict[str, Any]:
        managed = access.managed_workspaces(self.actor).values_list("name", flat=True)  # asked once, if at all
        places = Membership.objects.filter(tenant_id=self.actor.tenant_id or 0, role=Role.USER)
        return super().context() | {"managed": managed, "joined": places.values_list("workspace_id", flat=True)}

    def managed(self, name: str) -> Workspace:
        """For what only its managers and admins may know of."""
        return access.workspace_to_manage(self.actor, self.find(name).name)

    def staffed(self, name: str) -> Workspace:
        """For what its assistants may know of too."""
        return access.workspace_for_staff(self.actor, self.find(name).name)


class WorkspaceList(WorkspaceView):
    @operation("listWorkspaces", "List workspaces", query=WorkspaceQuery, answer=WorkspaceSerializer, support=True)
    def get(self, request: Request) -> Response:
        """Admins and the help desk see all; anyone else their own and those that are open to join."""
        rows = self.rows()
        if self.as_support:
            looks.note(self.actor, looks.LIST, ["workspaces"])
        elif not self.actor.sees_all and self.query.keys() & ResourceQuery.filters.keys() - {"active"}:
            rows &= access.managed_workspaces(self.actor)  # a filter must not tell what the answer leaves out
        return self.page(rows)

    @operation(
        "createWorkspace",
        "Create a workspace",
        body=NewWorkspaceSerializer,
        answer=WorkspaceSerializer,
        status=201,
        versioned=True,
    )
    def post(self, request: Request) -> Response:
        self.actor.require_admin()
        fields = as_changes(self.shape, self.body())
        with writing():
            return self.created(services.create(actor=self.actor, name=fields.pop("name"), fields=fields))


class WorkspaceDetail(WorkspaceView):
    def update(self, name: str) -> Response:
        with self.changing(name) as workspace:
            access.require_manager(self.actor, name)
            changes = as_changes(self.shape, self.body(), workspace)
            workspaces.update_workspace(actor=self.actor, workspace=workspace, changes=changes)
            return self.show_afresh(workspace)

    @operation(
        "getWorkspace", "Read a workspace", query=DetailQuery, answer=WorkspaceSerializer, versioned=True, support=True
    )
    def get(self, request: Request, name: str) -> Response:
        return self.show(self.find(name))

    @operation(
        "replaceWorkspace", "Replace a workspace", body=WorkspaceSerializer, answer=WorkspaceSerializer, versioned=True
    )
    def put(self, request: Request, name: str) -> Response:
        """An optional field that is left out keeps its value."""
        return self.update(name)

    @operation(
        "updateWorkspace", "Change some fields", body=WorkspaceSerializer, answer=WorkspaceSerializer, versioned=True
    )
    def patch(self, request: Request, name: str) -> Response:
        """A manager may change all but `quota`, `gpuHoursPerWeek` and `permissions`."""
        return self.update(name)

    @operation("deleteWorkspace", "Delete a workspace", versioned=True)
    def delete(self, request: Request, name: str) -> Response:
        """It grants nothing from now on. Its members and volumes stay until `purgeAfter`."""
        with self.changing(name) as workspace:
            lifecycle.delete(actor=self.actor, row=workspace)
        return Response(status=204)


class WorkspaceRestore(WorkspaceView):
    @operation("restoreWorkspace", "Restore a deleted workspace", answer=WorkspaceSerializer, versioned=True)
    def post(self, request: Request, name: str) -> Response:
        return self.act(name, lifecycle.restore)


class WorkspacePurge(WorkspaceView):
    @operation("purgeWorkspace", "Purge a deleted workspace", answer=WorkspaceSerializer, versioned=True)
    def post(self, request: Request, name: str) -> Response:
        """Destroys its namespace and volumes without waiting for the grace period. This cannot be undone."""
        return self.act(name, lifecycle.purge)


class WorkspaceResync(WorkspaceView):
    @operation("resyncWorkspace", "Sync a workspace again", answer=WorkspaceSerializer, versioned=True, support=True)
    def post(self, request: Request, name: str) -> Response:
        return self.act(name, lifecycle.resync)
