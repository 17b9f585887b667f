"""Where a launch leads after the ordinary sign-in: into the workspace, or for an instructor to linking one."""

from datetime import timedelta

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from addons.lms.forms import CourseLinkForm
from addons.lms.launches import Launch
from addons.lms.models import CourseLink
from addons.lms.services import links
from addons.lms.views import lti, previews
from core.views import refusals_on
from teaching.requests.access import why_no_workspace
from tenants.enrolment import access
from tenants.enrolment.models import Role
from tenants.views.base import Visitor, own_page


@require_http_methods(["GET", "HEAD", "POST"])
@own_page
def arrive(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    launch = Launch.unsigned(request.COOKIES.get(lti.cookie_name(lti.LAUNCH), ""))
    if launch is None:
        return _explain(request, "", _("Open the portal from your course in the learning platform, in this browser."))
    if link := links.of_launch(launch):
        return _enter(request, visitor, launch, link)
    if reason := links.why_not_linkable(launch) or links.why_not_theirs(launch, visitor.tenant):
        return _explain(request, launch.title, reason)
    return _link(request, visitor, launch)


def _explain(request: HttpRequest, title: str, reason: str, *, soon: bool = False) -> HttpResponse:
    return render(request, "addons/lms/not_in.html", {"title": title, "reason": reason, "soon": soon})


def _leave(response: HttpResponse) -> HttpResponse:
    lti.keep(response, lti.LAUNCH, "", timedelta())
    return response


def _enter(request: HttpRequest, visitor: Visitor, launch: Launch, link: CourseLink) -> HttpResponse:
    workspace, tenant = link.workspace, visitor.tenant
    role = access.role_of(tenant, workspace.name)
    if role in (Role.USER, Role.MANAGER):
        return _leave(redirect("lms" if role == Role.MANAGER and not link.due_at else "workspace", workspace.name))
    reason = links.why_not_theirs(launch, tenant) or access.why_not_join(tenant, [workspace.name]).get(workspace.name)
    kept = workspace.invitations.exclude(username="").filter(username=launch.person.username).first()
    if reason or not workspace.active:
        reason = reason or _("This course’s workspace has ended.")
    elif kept and kept.lookup_due:
        return _explain(request, launch.title, _("Your place is being looked up. That takes a few seconds."), soon=True)
    elif kept:
        message = _("Your place is kept for the username `%(there)s`, but yours is `%(here)s`. Tell your teacher.")
        reason = message % {"there": kept.username, "here": tenant.username}
    elif launch.person.role == Role.MANAGER:
        reason = _("This course is linked to the workspace `%s`. Ask one of its managers to add you.") % workspace.name
    elif not link.due_at:
        reason = _("Your teacher has not finished linking this course. Open it again once they have.")
    else:
        reason = _("The course gives you no place in its workspace. Ask its teacher.")
    return _explain(request, launch.title, reason)


def _link(request: HttpRequest, visitor: Visitor, launch: Launch) -> HttpResponse:
    actor, sent = visitor.actor, request.POST if request.method == "POST" else None
    workspaces = {one.name: one for one in links.linkable_workspaces(actor)}
    if sent and sent.get("launch") != launch.id:
        messages.warning(
            request, _("You have opened another course meanwhile, so nothing was linked. This is that one.")
        )
        return redirect("lti-arrive")
    form = CourseLinkForm(workspaces.values(), sent, initial={"launch": launch.id})
    if form.is_valid():
        workspace = workspaces[form.cleaned_data["workspace"]]
        with refusals_on(form):
            choices = {"instructorsManage": form.cleaned_data["instructors_manage"]}
            links.link_launched(actor=actor, workspace=workspace, launch=launch, choices=choices)
            return _leave(previews.start(request, actor, workspace))
    context = {"launch": launch, "form": form, "has_choice": bool(workspaces), "closed": why_no_workspace(actor)}
    context["ask_url"] = reverse("request-workspace", query={"title": launch.title})
    return render(request, "addons/lms/link.html", context)
