"""Which course a workspace follows. Its instructor links it from a launch, or an admin by its address."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from addons.lms import hosts
from addons.lms.launches import Launch
from addons.lms.models import CourseLink, Platform
from addons.lms.people import ListedPerson
from core.actor import Actor
from core.audit.models import record
from core.errors import Forbidden, NotFound, Refused
from core.fields import Cleaners, as_attributes, as_field, clean_fields
from core.prepared import Argument, first, prepared
from core.querysets import first_or_404
from core.sync import edits
from core.text import clean_flag, printable
from core.transactions import writing
from tenants.enrolment import access
from tenants.enrolment.models import Role
from tenants.models import Tenant
from workspaces.models import Workspace

CHOICES: Cleaners = {
    "instructorsManage": lambda value: clean_flag("instructorsManage", value),
    "notify": lambda value: clean_flag("notify", value),
}


@prepared
def _of(workspace: Argument) -> QuerySet[CourseLink]:
    return CourseLink.objects.filter(workspace=workspace).select_related("platform").order_by()


def of(workspace: Workspace) -> CourseLink | None:
    if link := first(_of(workspace.pk)):
        link.workspace = workspace
    return link


def find(workspace: Workspace) -> CourseLink:
    if link := of(workspace):
        return link
    raise NotFound(_("This workspace is not linked to a course."))


def _to_course(launch: Launch) -> QuerySet[CourseLink]:
    """A course's ID is unique only within its deployment. A link that an admin made has none."""
    same = Q(context_id=launch.context_id, deployment_id__in=[launch.deployment_id, ""])
    links = CourseLink.objects.filter(same | Q(memberships_url=launch.memberships_url), platform=launch.platform_id)
    return links.select_related("workspace", "platform")


def of_launch(launch: Launch) -> CourseLink | None:
    """A deleted workspace does not hold its course, since no teacher could unlink it."""
    return _to_course(launch).filter(workspace__deleted_at=None).first()


def is_same(person: ListedPerson, tenant: Tenant) -> bool:
    """As in a roster, the username decides. The address does only if Keycloak has verified it."""
    if person.username == tenant.username_key:
        return True
    is_theirs = bool(person.email) and person.email == tenant.verified_email
    return is_theirs and not Tenant.objects.filter(username_key=person.username).exists()


def why_not_theirs(launch: Launch, tenant: Tenant) -> str:
    """Empty if this launch is about this person."""
    person = launch.person
    if not person.username and not person.email:
        return _(
            "The learning platform withholds your username and your e-mail address, so the portal cannot tell that "
            "this is you. Its administrator can share them, in the tool’s privacy settings."
        )
    if is_same(person, tenant):
        return ""
    return _(
        "The course was opened by `%(there)s`, but you are signed in here as `%(here)s`. Sign out, and open it "
        "again. If both are you, tell an admin that the two names differ."
    ) % {"there": person.username or person.email, "here": tenant.username}


def why_not_linkable(launch: Launch) -> str:
    if launch.person.role != Role.MANAGER:
        return _("This course is not linked to a workspace yet. Its teacher can do that by opening this same link.")
    if not launch.memberships_url:
        return _(
            "The learning platform does not share this course’s members with the portal. Its administrator can "
            "switch on Names and Role Provisioning for this tool."
        )
    platform = first_or_404(Platform.objects.filter(pk=launch.platform_id), _("There is no such platform."))
    return hosts.why_not(launch.memberships_url, hosts.of(platform))


def linkable_workspaces(actor: Actor) -> QuerySet[Workspace]:
    linked = CourseLink.objects.values("workspace")
    return access.managed_workspaces(actor).filter(archived_at=None).exclude(pk__in=linked)


@writing()
def link_launched(*, actor: Actor, workspace: Workspace, launch: Launch, choices: Mapping[str, Any]) -> CourseLink:
    """It takes an instructor there who is a manager here. No sync runs until a manager has confirmed the first."""
    access.require_manager(actor, workspace.name)
    if reason := why_not_linkable(launch) or why_not_theirs(launch, access.own_tenant(actor)):
        raise Forbidden(reason)
    if of(workspace):
        raise Refused("workspace", _("This workspace follows another course. Unlink that one first."))
    if of_launch(launch):
        raise Refused("", _("This course has just been linked to a workspace."))
    for left_behind in _to_course(launch):
        unlink(actor=actor.elevated(), workspace=left_behind.workspace)
    course = ("platform_id", "memberships_url", "groups_url", "group_sets_url", "deployment_id", "context_id", "title")
    values = {name: getattr(launch, name) for name in course} | as_attributes(clean_fields(CHOICES, choices))
    return _store(actor, CourseLink(workspace=workspace, **values))


@writing()
def link_by_address(*, actor: Actor, workspace: Workspace, fields: Mapping[str, Any]) -> CourseLink:
    """For an admin, since a manager could name anybody's course. The hourly sync starts without a preview."""
    actor.require_admin()
    cleaners = {
        **CHOICES,
        "platform": _clean_platform,
        "membershipsUrl": lambda value: hosts.clean_url("membershipsUrl", value),
        "groupsUrl": lambda value: "" if value == "" else hosts.clean_url("groupsUrl", value),
        "groupSetsUrl": lambda value: "" if value == "" else hosts.clean_url("groupSetsUrl", value),
    }
    cleaned = clean_fields(cleaners, fields, required=("platform", "membershipsUrl"))
    platform, url = cleaned["platform"], cleaned["membershipsUrl"]
    for field in ("membershipsUrl", "groupsUrl", "groupSetsUrl"):
        if cleaned.get(field) and (reason := hosts.why_not(cleaned[field], hosts.of(platform))):
            raise Refused(field, reason)
    if other := platform.links.filter(memberships_url=url).exclude(workspace=workspace).first():
        raise Refused("membershipsUrl", _("`%s` follows this course already.") % other.workspace.name)
    link = of(workspace)
    if link is None or (link.platform, link.memberships_url) != (platform, url):
        # Nothing that was known of another course holds for this one.
        link = CourseLink(pk=link.pk if link else None, workspace=workspace, due_at=timezone.now())
    elif all(getattr(link, name) == value for name, value in as_attributes(cleaned).items()):
        return link
    for name, value in as_attributes(cleaned).items():
        setattr(link, name, value)
    return _store(actor, link)


def _clean_platform(name: object) -> Platform:
    if platform := Platform.objects.filter(name=printable(name)).first():
        return platform
    raise Refused("platform", _("There is no platform `%s`. Register it first.") % printable(name, 63))


def _store(actor: Actor, link: CourseLink) -> CourseLink:
    workspace = link.workspace
    edits.refresh(workspace)
    access.require_active(workspace)
    link.linked_by = actor.name
    link.save()
    after: dict[str, Any] = {"platform": link.platform.name, "membershipsUrl": link.memberships_url}
    after |= {"instructorsManage": link.instructors_manage, "notify": link.notify}
    record(actor, "link course", workspace.kind, workspace.name, workspace=workspace.name, after=after)
    return link


@writing()
def update(*, actor: Actor, workspace: Workspace, choices: Mapping[str, Any]) -> None:
    access.require_manager(actor, workspace.name)
    link, values = find(workspace), as_attributes(clean_fields(CHOICES, choices))
    if before := {name: getattr(link, name) for name, value in values.items() if getattr(link, name) != value}:
        CourseLink.objects.filter(pk=link.pk).update(**values, due_at=link.due_at and timezone.now())
        old, new = ({as_field(name): side[name] for name in before} for side in (before, values))
        record(actor, "change link", workspace.kind, workspace.name, workspace=workspace.name, before=old, after=new)


@writing()
def unlink(*, actor: Actor, workspace: Workspace) -> None:
    """Everyone stays, and is the managers' own from now on."""
    access.require_manager(actor, workspace.name)
    if link := of(workspace):
        link.delete()
        before = {"platform": link.platform.name, "membershipsUrl": link.memberships_url}
        record(actor, "unlink course", workspace.kind, workspace.name, workspace=workspace.name, before=before)
