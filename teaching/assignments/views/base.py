"""What a page of an assignment starts with: turning the names in its address into rows that the visitor may see."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from core.actor import Actor
from core.errors import Fault
from core.views import refusals_on
from teaching.assignments import access
from teaching.assignments.models import Assignment, Team
from tenants.enrolment import access as enrolment
from tenants.views.base import actor_of

AssignmentView = Callable[Concatenate[HttpRequest, Actor, Assignment, ...], HttpResponse]
Page = Callable[..., HttpResponse]


def _with_assignment(view: AssignmentView, find: Callable[[Actor, str, str], Assignment]) -> Page:
    @never_cache
    @wraps(view)
    def page(request: HttpRequest, name: str, assignment: str, **arguments: Any) -> HttpResponse:
        actor = actor_of(request)
        return view(request, actor, find(actor, name, assignment), **arguments)

    return page


def member_page(view: AssignmentView) -> Page:
    """For anyone in the course. The route has `name` (the workspace's) and `assignment`."""
    return _with_assignment(view, access.assignment_for)


def staff_page(view: AssignmentView) -> Page:
    """For managers, assistants and admins. For anyone else: 404."""
    return _with_assignment(view, access.assignment_for_staff)


def manager_page(view: AssignmentView) -> Page:
    """For managers and admins. An assistant gets 403."""

    def find(actor: Actor, name: str, assignment: str) -> Assignment:
        found = access.assignment_for_staff(actor, name, assignment)
        if getattr(found.workspace, "only_assisted", False):
            enrolment.require_manager(actor, name)
        return found

    return _with_assignment(view, find)


def of_team(view: Callable[Concatenate[HttpRequest, Actor, Team, ...], HttpResponse]) -> AssignmentView:
    """Goes below one of the above, for a route that also has `team`."""

    @wraps(view)
    def page(request: HttpRequest, actor: Actor, assignment: Assignment, /, team: str, **more: Any) -> HttpResponse:
        return view(request, actor, access.team_for(actor, assignment, team), **more)

    return page


def url_of(row: Assignment | Team, route: str) -> str:
    assignment = row if isinstance(row, Assignment) else row.assignment
    return reverse(route, args=[assignment.workspace.name, assignment.name, *([] if row is assignment else [row.name])])


def show(request: HttpRequest, template: str, assignment: Assignment, **context: Any) -> HttpResponse:
    shared = {"workspace": assignment.workspace, "assignment": assignment}
    return render(request, f"teaching/assignments/{template}.html", shared | context)


@contextmanager
def failures_on(form: forms.BaseForm) -> Iterator[None]:
    """`refusals_on`, for a service that asks the cluster first."""
    try:
        with refusals_on(form):
            yield
    except Fault as fault:
        form.add_error(None, _("The starter could not be tried in the cluster, so nothing was saved: %s") % fault)
