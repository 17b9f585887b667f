"""Handing a browser over to a target's host, and answering the proxy's questions about it.

    portal    `open_target`: may this person reach it? Sends them to the target's host.
    proxy     puts a random state into a cookie there, and sends them back with its digest.
    portal    `issue_code`: a code that is good once, for a minute, on that host, and together with that state.
    proxy     `redeem` gives the cookie for code and state. From then on it asks `answer` about that cookie.

So a code that someone else has seen is of no use to them, and nobody can be slipped another person's session.
These rows take part in no rule that spans rows, so they are written without the portal's lock.
"""

import re
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from addons.apps.gateway import access, addresses, places, traffic
from addons.apps.gateway.models import GatewaySession, Target
from addons.apps.gateway.places import Obstacle, Place
from core.actor import Actor, Door
from core.errors import Fault, Forbidden, NotFound
from core.kube.kinds import POD, SERVICE
from core.kube.quick import QuickClient
from core.prepared import Argument, first, prepared
from core.sync.models import ManagedNamespace
from tenants.accounts import sessions
from tenants.models import Account
from tenants.workloads import access as workloads
from tenants.workloads import clients
from tenants.workloads.access import NamespaceAccess

CODE_LIFE = timedelta(minutes=1)
MAX_TARGETS = 1000  # in a namespace; those unused for longest give way


@dataclass(frozen=True)
class GatewayAnswer:
    allowed: bool
    account: int | None = None  # for counting each person's connections
    place: Place | None = None
    language: str = ""


def open_target(*, actor: Actor, namespace: str, service: str, port: int) -> Target:
    if not (addresses.is_on() and re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", service) and 0 < port < 2**16):
        raise NotFound(_("There is no such address."))
    access.require(actor, namespace, service, port)
    home = ManagedNamespace.objects.get(name=namespace)
    label = addresses.new_label(service, port)
    target, is_new = Target.objects.get_or_create(namespace=home, service=service, port=port, defaults={"label": label})
    if is_new:
        unused = Target.objects.filter(namespace=home).order_by("-last_traffic_at").values_list("pk", flat=True)
        Target.objects.filter(pk__in=list(unused[MAX_TARGETS:])).delete()
    traffic.note(target)
    return target


def issue_code(*, account: Account, session_key: str, target: Target, state_digest: str) -> str:
    actor, code, now = account.actor(Door.PAGE), addresses.new_secret(), timezone.now()
    if granted := access.require_target(actor, target):
        workloads.note_visit(actor, granted, f"open {target.service}")
    GatewaySession.objects.filter(expires_at__lt=now).delete()
    digest = addresses.digest(code + state_digest)
    GatewaySession.objects.create(
        target=target, account=account, key=session_key, digest=digest, expires_at=now + CODE_LIFE
    )
    return code


def redeem(*, label: str, code: str, state: str) -> str | None:
    """The cookie. One statement finds the code and uses it up."""
    cookie, now = addresses.new_secret(), timezone.now()
    digest = addresses.digest(code + addresses.digest(state))
    waiting = GatewaySession.objects.filter(digest=digest, handed_over=False, expires_at__gt=now)
    # A subquery, since with a join Django would move the other conditions into one, where two can both pass them.
    waiting = waiting.filter(target__in=Target.objects.filter(label=label))
    end = now + timedelta(seconds=settings.SESSION_COOKIE_AGE)
    return cookie if waiting.update(digest=addresses.digest(cookie), handed_over=True, expires_at=end) else None


@prepared
def _handed_over(digest: Argument, label: Argument, now: Argument) -> QuerySet[GatewaySession]:
    found = GatewaySession.objects.filter(digest=digest, handed_over=True, target__label=label, expires_at__gt=now)
    return found.select_related("target__namespace")


def answer(*, label: str, cookie: str, locate: bool, idle_seconds: float | None = None) -> GatewayAnswer:
    """Whether this cookie may reach this host now, and with `locate` where that leads."""
    session = first(_handed_over(addresses.digest(cookie), label, timezone.now()))
    account = sessions.account_of(session.key) if session else None
    if not session or not account or account.pk != session.account_id:
        return GatewayAnswer(allowed=False)
    actor = account.actor(Door.PAGE)
    try:
        granted = access.require_target(actor, session.target)
    except (NotFound, Forbidden):
        return GatewayAnswer(allowed=False)
    if idle_seconds is not None:
        traffic.note(session.target, idle_seconds)
    if granted and locate:  # a cookie can outlast the share for which it was given, and be used in the next
        workloads.note_visit(actor, granted, f"open {session.target.service}")
    place = _locate(actor, granted, session.target) if locate else None
    return GatewayAnswer(allowed=True, account=account.pk, place=place, language=account.own_language)


def _locate(actor: Actor, granted: NamespaceAccess | None, target: Target) -> Place:
    """From etcd itself: a cached pod's address may be another's by now."""
    namespace = target.namespace.name
    try:
        client = clients.client_for(actor, granted) if granted else QuickClient()
        service = client.get(SERVICE, target.service, namespace)
        if obstacle := places.obstacle_of(service, target.port):
            return Place(obstacle=obstacle)
        assert service
        pods = client.items(POD, namespace, labelSelector=places.selector_of(service))
    except Fault:
        return Place(obstacle=Obstacle.UNKNOWN)
    return places.choose(service, target.port, pods)
