"""What the help desk and admins may ask about a person. Each look is audited."""

from dataclasses import dataclass, replace

from django.utils.translation import gettext as _

from core import support
from core.actor import Actor
from core.audit import looks
from core.errors import Fault, NotFound
from core.keycloak import client as keycloak
from core.keycloak.account_state import KeycloakAccountState, QuickKeycloak
from core.querysets import first_or_404
from core.word_search import MAX_LENGTH, words
from portal.helpdesk import findings, invitations, people
from portal.helpdesk.people import DeskPerson, DeskResults
from portal.signin.models import RefusedSignIn
from tenants import access
from tenants.enrolment import access as enrolment
from tenants.workloads import access as workloads
from tenants.workloads import reading
from workspaces.models import Workspace


@dataclass(frozen=True)
class DeskReport:
    person: DeskPerson
    findings: list[findings.DeskFinding]
    refusals: list[RefusedSignIn]
    invitations: list[invitations.PossibleInvitation]


@dataclass(frozen=True)
class StuckPod:
    namespace: str
    name: str
    reason: str


def require_desk(actor: Actor) -> None:
    if not actor.is_support:
        actor.require_sees_all()


def search(*, actor: Actor, text: str) -> DeskResults:
    require_desk(actor)
    if not words(text):
        return DeskResults()
    looks.note(actor, looks.LIST, ["people"])
    return people.search(text[:MAX_LENGTH])


def look_up(*, actor: Actor, reference: str) -> DeskPerson:
    require_desk(actor)
    quoted = support.references_in(reference)
    if not (person := people.referred_to(*quoted[0]) if quoted else None):
        raise NotFound(_("This reference leads to nobody."))
    if person.tenant:
        looks.note(actor, person.tenant.kind, [person.tenant.name])
        return replace(person, tenant=access.detailed(person.tenant))
    looks.note(actor, "account", [person.profile.username.lower() or person.profile.email or person.reference])
    return person


def look_up_workspace(*, actor: Actor, name: str) -> Workspace:
    require_desk(actor)
    workspaces = enrolment.visible_workspaces(actor, support=True)
    workspace = first_or_404(workspaces.filter(name=name), _("There is no such workspace."))
    looks.note(actor, workspace.kind, [name])
    return workspace


def report(person: DeskPerson) -> DeskReport:
    """Here and below, the person comes from `look_up`."""
    refusals, invited = list(person.refusals()[:20]), invitations.possibly_for(person)
    return DeskReport(person, findings.about(person, refusals, invited), refusals, invited)


def keycloak_state(person: DeskPerson) -> KeycloakAccountState | None:
    """It asks Keycloak, and may raise `Fault`."""
    if not keycloak.is_configured():
        raise Fault(_("This site has no Keycloak."), lasting=True)
    return QuickKeycloak().account_state(person.sub, person.profile.username, person.profile.email)


def stuck_pods(person: DeskPerson) -> list[StuckPod]:
    """It asks the cluster with the portal's own right to list pods, and may raise `Fault`."""
    unquoted = {  # the usual sentences quote a command, which may hold a password
        "probe": _("It fails one of its probes."),
        "command": _("Its command cannot be started (%s); check `command`, and that the image has that program.") % "…",
    }
    return [
        StuckPod(space.namespace.name, pod.name, unquoted.get(pod.state.cause, pod.state.reason or ""))
        for space in (workloads.own(person.tenant) if person.tenant else ())
        for pod in reading.stuck_pods(space)
    ]
