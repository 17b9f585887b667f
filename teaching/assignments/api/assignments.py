"""Assignments themselves, and a workspace's budget for them."""

from typing import Any

from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.resources import DetailQuery, as_changes
from core.api.views import operation
from core.errors import NotFound
from core.querysets import first_or_404
from core.quota import spell
from teaching.api.workspaces import WorkspaceView
from teaching.assignments import access
from teaching.assignments.api.serializers import (
    AssignmentBudgetSerializer,
    AssignmentQuery,
    AssignmentSerializer,
    NewAssignmentSerializer,
)
from teaching.assignments.models import Assignment
from teaching.assignments.services import assignments, budgets
from tenants.enrolment.access import require_manager
from workspaces.models import Workspace


class AssignmentView(WorkspaceView):
    """The base of every route under `workspaces/{name}/assignments/`."""

    section = "assignments"
    workspace: Workspace

    def context(self) -> dict[str, Any]:
        return {"actor": self.actor, "oversees": access.oversees(self.actor, self.workspace)}

    def assignment(self, name: str, assignment: str, *, deleted_too: bool = False) -> Assignment:
        self.workspace = self.find(name)
        visible = access.visible_assignments(self.actor, self.workspace)
        found = first_or_404(visible.filter(name=assignment), _("There is no such assignment."))
        if found.deleted_at and not (deleted_too or self.query.get("deleted")):
            raise NotFound(_("`%s` is deleted. Read it with `?deleted=true`, or restore it.") % assignment)
        return found


class AssignmentList(AssignmentView):
    @operation("listAssignments", "List assignments", query=AssignmentQuery, answer=AssignmentSerializer)
    def get(self, request: Request, name: str) -> Response:
        """For someone who is not in the course, the list is empty."""
        self.workspace = self.find(name)
        visible = access.visible_assignments(self.actor, self.workspace)
        return self.page(visible if self.query["deleted"] else visible.filter(deleted_at=None))

    @operation(
        "createAssignment",
        "Create an assignment",
        body=NewAssignmentSerializer,
        answer=AssignmentSerializer,
        status=201,
    )
    def post(self, request: Request, name: str) -> Response:
        """It must fit the budget. A starter is tried in the cluster first."""
        self.workspace = self.find(name)
        require_manager(self.actor, name)
        fields = as_changes(NewAssignmentSerializer, self.body())
        made = assignments.create(actor=self.actor, workspace=self.workspace, name=fields.pop("name"), fields=fields)
        return self.located(self.answer(made, 201), f"{made.name}/")


class AssignmentDetail(AssignmentView):
    def update(self, name: str, assignment: str) -> Response:
        row = self.assignment(name, assignment)
        access.require_manager(self.actor, row)
        assignments.update(actor=self.actor, assignment=row, changes=as_changes(AssignmentSerializer, self.body(), row))
        return self.answer(row)

    @operation("getAssignment", "Read an assignment", query=DetailQuery, answer=AssignmentSerializer)
    def get(self, request: Request, name: str, assignment: str) -> Response:
        return self.answer(self.assignment(name, assignment))

    @operation("replaceAssignment", "Replace an assignment", body=AssignmentSerializer, answer=AssignmentSerializer)
    def put(self, request: Request, name: str, assignment: str) -> Response:
        """An optional field that is left out keeps its value."""
        return self.update(name, assignment)

    @operation("updateAssignment", "Change an assignment", body=AssignmentSerializer, answer=AssignmentSerializer)
    def patch(self, request: Request, name: str, assignment: str) -> Response:
        """A later `closesAt` reopens one that is closed."""
        return self.update(name, assignment)

    @operation("deleteAssignment", "Delete an assignment")
    def delete(self, request: Request, name: str, assignment: str) -> Response:
        """Access ends and workloads stop. Volumes stay until `purgeAfter`."""
        assignments.delete(actor=self.actor, assignment=self.assignment(name, assignment))
        return Response(status=204)


class AssignmentRestore(AssignmentView):
    @operation("restoreAssignment", "Restore a deleted assignment", answer=AssignmentSerializer)
    def post(self, request: Request, name: str, assignment: str) -> Response:
        row = self.assignment(name, assignment, deleted_too=True)
        assignments.restore(actor=self.actor, assignment=row)
        return self.answer(row)


class AssignmentBudgetDetail(AssignmentView):
    def shown(self) -> Response:
        use = [
            {
                "resource": one.resource,
                "needed": spell(one.resource, one.needed),
                "limit": spell(one.resource, one.limit),
            }
            for one in budgets.use(self.workspace)
        ]
        budget = {"quota": budgets.of(self.workspace), "isDefault": not budgets.own(self.workspace), "use": use}
        return self.answer(budget | {"examiners": budgets.examiners(self.workspace)})

    @operation("getAssignmentBudget", "Read the budget for assignments", answer=AssignmentBudgetSerializer)
    def get(self, request: Request, name: str) -> Response:
        self.workspace = self.staffed(name)
        return self.shown()

    @operation(
        "setAssignmentBudget",
        "Set the budget for assignments",
        body=AssignmentBudgetSerializer,
        answer=AssignmentBudgetSerializer,
    )
    def put(self, request: Request, name: str) -> Response:
        """For admins. What is left out stays. It cannot go below what the assignments have."""
        self.workspace = self.staffed(name)
        self.actor.require_admin()
        budgets.change(actor=self.actor, workspace=self.workspace, changes=self.body())
        return self.shown()
