"""Why a person cannot do something, in plain sentences, from the database alone."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core import stored_texts
from portal.helpdesk.invitations import PossibleInvitation
from portal.helpdesk.people import DeskPerson
from portal.signin.models import RefusedSignIn
from teaching.assignments.models import Team
from tenants.enrolment.entitlements import Entitlements
from tenants.enrolment.models import Role
from tenants.models import Account, Tenant
from tenants.views import namespaces, usage_bars
from tenants.views.namespaces import moment

CAUSES = {
    "closed": gettext_lazy("Sign-up is closed, and no invitation fitted them. A teacher or an admin can add them."),
    "suspended": gettext_lazy("Their account was suspended."),
    "deleted": gettext_lazy("Their account was deleted."),
    "username-taken": gettext_lazy("The username is tied to another Keycloak account. An admin can rebind the tenant."),
    "username-unproven": gettext_lazy("Nothing shows that the username is theirs. An admin can confirm who they are."),
    "bad-username": gettext_lazy("The portal cannot use their username. It must be changed in Keycloak."),
    "invalid-token": gettext_lazy("The portal could not accept Keycloak’s answer. An operator finds why in the log."),
    "keycloak-error": gettext_lazy("Keycloak answered with an error, which their page shows."),
}


@dataclass(frozen=True)
class DeskFinding:
    code: str
    text: str


def cause_of(refusal: RefusedSignIn) -> str:
    return str(CAUSES.get(refusal.cause, refusal.cause))


def about(person: DeskPerson, refusals: list[RefusedSignIn], invited: list[PossibleInvitation]) -> list[DeskFinding]:
    """A tenant must be `detailed`."""
    tenant, found = person.tenant, []
    if refusals and not (tenant and tenant.last_login and tenant.last_login > refusals[0].last_at):
        words = {"time": moment(refusals[0].last_at), "cause": cause_of(refusals[0])}
        found.append(("refused", _("A sign-in was refused on %(time)s. %(cause)s") % words))
    if person.sub and Account.objects.filter(sub=person.sub, enabled=False).exists():
        found.append(("disabled", _("Their sessions and tokens ended when Keycloak called them disabled or gone.")))
    if tenant:
        found += [*_of_account(tenant), *_of_courses(tenant), *_of_namespaces(tenant)]
    elif str(person.profile):
        found.append(("noTenant", _("They have no lab account yet. A sign-in that succeeds makes one.")))
    if any(one.match != "exact" for one in invited):
        found.append(("invitation", _("An invitation may be meant for them, but does not reach them. See below.")))
    return [DeskFinding(*one) for one in found]


def _quoted(message: object) -> str:
    return stored_texts.translated(str(message)).replace("`", "")


def _of_account(tenant: Tenant) -> Iterator[tuple[str, str]]:
    if tenant.deleted_at:
        yield "deleted", _("Their account is deleted. An admin can restore it until it is purged.")
    elif tenant.suspended_at:
        yield "suspended", _("They have been suspended since %s. An admin can end that.") % moment(tenant.suspended_at)
    if not tenant.last_login:
        yield "neverSignedIn", _("They have never signed in.")
    if not tenant.sub and tenant.needs_proof:
        yield "unproven", str(CAUSES["username-unproven"])
    if tenant.password_link_error:
        yield "passwordLink", _("Their password link was not sent: `%s`") % _quoted(tenant.password_link_error)
    if tenant.lapsed_at:
        yield "lapsed", _("Their SSH keys and tokens have lapsed. They work again after a sign-in.")
    if any(key.problem for key in tenant.keys.all()):
        yield "badKey", _("One of their SSH keys cannot be used. Their page of keys says why.")
    if tenant.exam_until and tenant.in_exam:
        yield "exam", _("They sit an exam until %s. All their other spaces are closed.") % moment(tenant.exam_until)
    for error in filter(None, [tenant.last_error, *tenant.problems]):
        yield "syncError", _("Syncing fails: `%s`") % _quoted(error)
    if not tenant.last_error and namespaces.delay(tenant) and tenant.pending_since:
        yield "syncLate", _("A change has waited since %s. The workers may be down.") % moment(tenant.pending_since)


def _of_courses(tenant: Tenant) -> Iterator[tuple[str, str]]:
    entitlements = Entitlements.of(tenant)
    if not entitlements.has_course and not tenant.quota:
        yield "noCourse", _("They are in no running course, so they have little or no quota.")
    for name, role in entitlements.roles.items():
        if name not in entitlements.valid:
            yield "idleCourse", _("`%s` gives them nothing: it has ended, is missing or takes no requests.") % name
        elif role == Role.CANDIDATE:
            yield "candidate", _("They wait for a manager of `%s` to let them in.") % name
    for name in tenant.blocks.values_list("workspace__name", flat=True):
        yield "blocked", _("They are blocked from `%s`. Its managers can lift that.") % name
    failing = Team.objects.filter(members__tenant=tenant).exclude(last_error="")
    for title in failing.values_list("assignment__title", flat=True):  # without the error, which may quote an exam
        yield "teamSyncError", _("Syncing their space for `%s` fails. Its teacher sees why.") % _quoted(title)


def _of_namespaces(tenant: Tenant) -> Iterator[tuple[str, str]]:
    if (week := tenant.gpu_hours) and week.is_spent:
        yield "gpuHours", _("Their GPU hours are used up. They get new ones on %s.") % moment(week.turns_at)
    if tenant.idle:
        yield "idle", _("Their empty space was put away. It comes back when they open the portal.")
    for space in tenant.namespaces:
        words = {"name": space.name, "why": _quoted(space.blocker or space.refusal)}
        full = [f"{bar.label} ({bar.text})" for bar in usage_bars.bars(space) if bar.percent >= 100]
        if space.usable and full:
            text = _("Nothing more fits into `%(name)s`: %(full)s. They can stop something, or ask for more quota.")
            yield "quota", text % (words | {"full": ", ".join(full)})
        if space.blocker:
            yield "stuckNamespace", _("Deleting `%(name)s` is held up: `%(why)s`") % words
        elif space.refusal:
            yield "podRefused", _("The cluster refused a pod in `%(name)s`: `%(why)s`") % words
