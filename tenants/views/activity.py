"""The Activity page: audit entries as their subject may read them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_safe

from core.actor import Actor, Door
from core.audit.models import AuditEntry
from tenants.enrolment import access, invitations
from tenants.enrolment.models import Membership, Profile, Role, ShownRole
from tenants.models import Tenant
from tenants.views.base import Visitor, own_page

PAGE_SIZE = 30


@require_safe
@own_page
def activity(request: HttpRequest, visitor: Visitor) -> HttpResponse:
    history = History(visitor.actor, visitor.tenant)
    page = Paginator(history.entries(), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "tenants/activity.html", {"page": page, "events": history.tell(list(page))})


PEOPLES_DOORS = (Door.PAGE, Door.API, Door.ADMIN, Door.ROSTER)

# What happened to the reader's own account: an icon and a sentence, by action.
_OWN = {
    "create": ("user-plus", gettext_lazy("Your account was created")),
    "add key": ("key", gettext_lazy("SSH key “%(key)s” added")),
    "remove key": ("key", gettext_lazy("SSH key “%(key)s” removed")),
    "credentials lapsed": ("clock", gettext_lazy("Your keys and tokens lapsed, after a long time without a sign-in")),
    "credentials restored": ("key", gettext_lazy("Your keys and API tokens work again")),
    "sandbox on": ("sandbox", gettext_lazy("Sandbox switched on")),
    "sandbox off": ("sandbox", gettext_lazy("Sandbox switched off")),
    "reset sandbox": ("sandbox", gettext_lazy("Sandbox reset")),
    "download kubeconfig": ("download", gettext_lazy("Kubeconfig downloaded")),
    "issue cluster token": ("terminal-2", gettext_lazy("Cluster token issued")),
    "revoke cluster tokens": ("ban", gettext_lazy("Cluster tokens revoked")),
    "issue API token": ("api", gettext_lazy("API token “%(key)s” created")),
    "revoke API token": ("api", gettext_lazy("API token “%(key)s” revoked")),
    "start app": ("power", gettext_lazy("App “%(key)s” started")),
    "stop app": ("power", gettext_lazy("App “%(key)s” stopped")),
    "start lab server": ("server", gettext_lazy("Lab server started")),
    "end lab server": ("server", gettext_lazy("Lab server ended")),
    "open terminal": ("terminal-2", gettext_lazy("Terminal opened in “%(key)s”")),
    "download volume": ("download", gettext_lazy("Volume “%(key)s” downloaded")),
    "restart workload": ("refresh", gettext_lazy("“%(key)s” restarted")),
    "stop workload": ("power", gettext_lazy("“%(key)s” stopped")),
    "start workload": ("power", gettext_lazy("“%(key)s” started")),
    "delete workload": ("trash", gettext_lazy("“%(key)s” deleted")),
    "apply workload": ("upload", gettext_lazy("YAML applied: %(key)s")),
    "share namespace": ("users", gettext_lazy("Your space was shared with the staff of a workspace")),
    "end share": ("users", gettext_lazy("Sharing your space with staff ended")),
    "visit namespace": ("users", gettext_lazy("Someone looked into your space. My workloads says who")),
    "share with help desk": ("users", gettext_lazy("Your space was shared with the help desk")),
    "look up": ("search", gettext_lazy("Your account was looked up")),
    "suspend": ("lock", gettext_lazy("Your account was suspended")),
    "resume": ("user-check", gettext_lazy("Your account was reopened")),
    "delete": ("trash", gettext_lazy("Your account was deleted")),
    "restore": ("user-check", gettext_lazy("Your account was restored")),
    "GPU hours warning": ("clock", gettext_lazy("You were warned that your GPU hours run out")),
    "close for exam": ("lock", gettext_lazy("Your other spaces were closed for an exam")),
    "reopen after exam": ("user-check", gettext_lazy("Your spaces were opened again after an exam")),
    "export personal data": ("download", gettext_lazy("A copy of your data was made")),
    "sign in": ("login", gettext_lazy("Signed in")),
}
# Other actions in words. The page adds the workspace or person that each was about.
_DEEDS = {
    "create": gettext_lazy("Created"),
    "update": gettext_lazy("Changed"),
    "archive": gettext_lazy("Archived"),
    "unarchive": gettext_lazy("Reopened"),
    "new term": gettext_lazy("New term started"),
    "invite": gettext_lazy("Invitation made"),
    "withdraw invitation": gettext_lazy("Invitation withdrawn"),
    "issue join link": gettext_lazy("Join link created"),
    "revoke join link": gettext_lazy("Join link revoked"),
    "block": gettext_lazy("Blocked from joining"),
    "unblock": gettext_lazy("Allowed to join again"),
    "open terminal": gettext_lazy("Terminal opened"),
    "download volume": gettext_lazy("Volume downloaded"),
    "visit namespace": gettext_lazy("Looked into a space"),
    "look up": gettext_lazy("Looked up"),
    "add app": gettext_lazy("App added"),
    "change app": gettext_lazy("App changed"),
    "delete app": gettext_lazy("App deleted"),
    "start app": gettext_lazy("App started"),
    "stop app": gettext_lazy("App stopped"),
    "join team": gettext_lazy("Put in a team"),
    "leave team": gettext_lazy("Left a team"),
    "take out of team": gettext_lazy("Taken out of a team"),
    "remind": gettext_lazy("Reminders sent"),
    "prepare namespaces": gettext_lazy("Members’ spaces prepared"),
}
# A request's action is a verb and the request's kind. Any other verb made the request.
_REQUEST_ENDS = {
    "approve": gettext_lazy("Request approved: %s"),
    "decline": gettext_lazy("Request declined: %s"),
    "withdraw": gettext_lazy("Request withdrawn: %s"),
}
request_kinds: dict[str, object] = {}  # each kind in words, filled in by the app that takes requests
_HOUSEKEEPING = ("resync", "recover", "conflict", "bind", "open token account")


@dataclass(frozen=True)
class Event:
    at: datetime
    icon: str
    text: str
    by: str


class History:
    def __init__(self, actor: Actor, tenant: Tenant) -> None:
        self.actor, self.tenant = actor, tenant
        self.about_me = Q(kind=Tenant.kind, name=tenant.name)
        # Names are used again after a purge, and what came before is somebody else's.
        self.lifetime = AuditEntry.objects.filter(at__gte=tenant.created_at)
        self.by_me = self._by_me()

    def _by_me(self) -> Q:
        """Each username counts only for the time in which it was the reader's."""
        renames = self.lifetime.filter(self.about_me, before__has_key="username")
        spans, username, until = Q(), self.tenant.username, Q()
        for rename in renames.order_by("-id"):
            spans |= Q(actor=username, id__gt=rename.pk) & until
            username, until = rename.before["username"], Q(id__lte=rename.pk)
        return (spans | (Q(actor=username) & until)) & Q(door__in=PEOPLES_DOORS)

    def entries(self) -> QuerySet[AuditEntry]:
        return self.lifetime.filter(self.about_me | self.by_me).exclude(action__in=_HOUSEKEEPING)

    def tell(self, entries: Sequence[AuditEntry]) -> list[Event]:
        mine = set(
            self.lifetime.filter(self.by_me, pk__in=[entry.pk for entry in entries]).values_list("pk", flat=True)
        )
        named = {entry.workspace or entry.name for entry in entries}
        titles = dict(access.visible_workspaces(self.actor).filter(name__in=named).values_list("name", "pretty_name"))
        managed = set(access.managed_workspaces(self.actor).values_list("name", flat=True))
        people = self._people(entries, managed)
        events = []
        for entry in entries:
            workspace = titles.get(entry.workspace, entry.workspace)
            if (entry.kind, entry.name) == (Tenant.kind, self.tenant.name):
                icon, text = _own(entry, workspace, by_me=entry.pk in mine)
            elif entry.kind == Tenant.kind:
                icon, text = "users", _other(entry, people.get(entry.pk, _("someone")), workspace)
            elif entry.kind == invitations.KIND and entry.pk in people:
                words = {"person": people[entry.pk], "workspace": workspace}
                icon, text = "mail", _deed(entry, _("%(person)s, for %(workspace)s") % words)
            elif entry.kind == "request":
                verb, _space, kind = entry.action.rpartition(" ")
                icon, text = "inbox", str(_REQUEST_ENDS.get(verb, _("Request made: %s"))) % request_kinds[kind]
            else:
                subject = titles.get(entry.name, entry.name) if entry.kind == "workspace" else workspace
                icon, text = "pencil", _deed(entry, subject)
            events.append(Event(entry.at, icon, text, _who(entry, by_me=entry.pk in mine)))
        return events

    def _people(self, entries: Sequence[AuditEntry], managed: set[str]) -> dict[int, str]:
        """By entry, whom it is about, as far as the reader may know: a manager by the member list, as it is now."""
        entries = [entry for entry in entries if self.actor.sees_all or entry.workspace in managed]
        names = {entry.name for entry in entries if entry.kind == Tenant.kind}
        members = Membership.objects.filter(tenant__name__in=names, workspace__name__in=managed)
        listed = {(one.tenant.name, one.workspace_id): one.profile() for one in members.select_related("tenant")}
        tenants = {one.name: one for one in Tenant.objects.filter(name__in=names)}
        found = {}
        for entry in entries:
            found[entry.pk], tenant = entry.name, tenants.get(entry.name)
            if entry.kind == Tenant.kind and tenant and tenant.created_at <= entry.at:
                known = listed.get((entry.name, entry.workspace), Profile()).full_name
                found[entry.pk] = tenant.display_name if self.actor.sees_all else known or entry.name
        return found


def _who(entry: AuditEntry, *, by_me: bool) -> str:
    if by_me or entry.action == "sign in":
        return _("You, through the API") if entry.door == Door.API else _("You")
    if entry.door in (Door.SYSTEM, Door.KEYCLOAK):
        return _("Automatic")
    if entry.action == "look up" or entry.after.get("helpDesk"):
        return _("The help desk")
    if entry.workspace and entry.door in (Door.PAGE, Door.API, Door.ROSTER):
        return _("A manager or administrator")
    return _("An administrator")


def _deed(entry: AuditEntry, subject: str) -> str:
    words = str(_DEEDS.get(entry.action) or capfirst(entry.action))
    return f"{words}: {subject}" if subject else words


def _is_membership(entry: AuditEntry) -> bool:
    return entry.action in ("add member", "remove member", "change role")


def _own(entry: AuditEntry, workspace: str, *, by_me: bool) -> tuple[str, str]:
    if _is_membership(entry):
        return "school", _own_membership(entry.before.get("role"), entry.after.get("role"), by_me=by_me) % workspace
    if entry.action in _OWN:
        icon, sentence = _OWN[entry.action]
        key = defaultdict(str, entry.before | entry.after)
        return icon, str(sentence) % {"key": key["name"] or key["pod"] or key["fingerprint"] or _("unreadable")}
    if "quota" in entry.before:
        return "cpu", _("Personal quota set") if entry.after.get("quota") else _("Personal quota ended")
    if entry.before.keys() & {"firstName", "lastName", "email", "username"}:
        return "user", _("Your name or e-mail address changed")
    return "pencil", _deed(entry, workspace)


def _own_membership(before: str | None, after: str | None, *, by_me: bool) -> str:
    if after == Role.CANDIDATE:
        return _("Asked to join %s")
    if after == Role.MANAGER:
        return _("Became a manager of %s")
    if after == ShownRole.ASSISTANT:
        return _("Became an assistant in %s")
    if after is None and before == Role.CANDIDATE:
        return _("Withdrew the request to join %s") if by_me else _("The request to join %s was declined")
    if after is None:
        return _("Left %s") if by_me else _("Removed from %s")
    if before == Role.MANAGER:
        return _("No longer a manager of %s")
    if before == ShownRole.ASSISTANT:
        return _("No longer an assistant in %s")
    if by_me:
        return _("Joined %s")
    return _("The request to join %s was approved") if before else _("Added to %s")


def _other(entry: AuditEntry, person: str, workspace: str) -> str:
    if not _is_membership(entry):
        return _deed(entry, person)
    before, after = entry.before.get("role"), entry.after.get("role")
    if before == Role.CANDIDATE:
        sentence = _("Approved %(person)s for %(workspace)s") if after else _("Declined %(person)s for %(workspace)s")
    elif before and after:
        sentence = _("Changed the role of %(person)s in %(workspace)s")
    else:
        sentence = _("Added %(person)s to %(workspace)s") if after else _("Removed %(person)s from %(workspace)s")
    return sentence % {"person": person, "workspace": workspace}
