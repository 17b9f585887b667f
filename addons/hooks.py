"""Where add-ons plug in, from their `AppConfig.ready`. The site and other add-ons read these lists, never an add-on."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from typing import Any

from django.db.models import QuerySet
from django.dispatch import Signal
from prometheus_client.registry import Collector

from core.actor import Actor
from core.kube.kinds import Object
from tenants.models import Tenant
from workspaces.models import Workspace


@dataclass(frozen=True)
class Link:
    route: str  # a URL name
    icon: str
    label: Any
    for_assistants: bool = False  # a workspace's tab that its assistants see too


tenant_links: list[Link] = []  # in the main navigation
admin_links: list[Link] = []  # in an admin's menu
workspace_tabs: list[Link] = []  # among a manager's tabs; the route takes the workspace's name
workspace_notices: list[str] = []  # templates, shown below those tabs with `workspace`
dashboard_panels: list[str] = []  # templates, included in the part of the overview that keeps itself up to date
workspace_panels: list[str] = []  # templates, above a person's workspaces; on one's own page with `only_course`

manifests: list[Callable[[], list[Object]]] = []  # CRDs and roles, for `tenant-portal manifests`
rights: list[Callable[[], dict[str, list[Object]]]] = []  # the portal's own rules by namespace; "" is the whole cluster
handed_out: list[str] = []  # ClusterRoles that the portal may bind in its namespaces
manager_rules: list[Object] = []  # what managers may also do in their workspace's namespace
collectors: list[Collector] = []  # for /metrics; they read the database
doctor_checks: list[Callable[[], Iterable[tuple[str, str, str, str]]]] = []  # each result: name, verdict, detail, fix
demo_data: list[Callable[[], None]] = []  # run once by the local stack, after its people and courses are made

# Each gives rows with a `tenant`, every one of which takes one of their instances. See `held_instances`.
held_instances: list[Callable[[], QuerySet[Any]]] = []


@dataclass(frozen=True)
class StartSection:
    """What an add-on lets a person start, for the page that has all of that."""

    title: str
    lead: str
    template: str
    stylesheet: str
    context: dict[str, Any]
    status: str  # for a screen reader
    busy: bool
    is_empty: bool


start_sections: list[Callable[[Actor, Tenant], StartSection]] = []

# The gateway. Each takes a namespace, a Service and its port.
service_urls: list[Callable[[str, str, int], str]] = []  # the portal's path that opens it; empty if there is none
service_grants: list[Callable[[Actor, str, str, int], bool]] = []  # lets someone in whose namespace it is not


@dataclass(frozen=True)
class Unmet:
    label: str  # as `key=value`
    reason: str


requirements: list[Callable[[Workspace, Mapping[str, str]], list[Unmet]]] = []
# Sent inside the transaction when `unmet` may have a new answer.
requirements_changed = Signal()


def unmet(workspace: Workspace, labels: Mapping[str, str]) -> list[Unmet]:
    """Of the cluster labels that a workspace requires, and of these further ones, those that the cluster lacks."""
    return [found for check in requirements for found in check(workspace, labels)]


@dataclass(frozen=True)
class Booking:
    """Room that is spoken for, whether or not it is in use yet. `cpu` (cores) and `memory` (bytes) are per pod."""

    workspace: str
    name: str
    pods: int
    most_pods: int
    cpu: Fraction
    memory: Fraction
    starts_at: datetime | None = None  # None: already
    ends_at: datetime | None = None  # None: until further notice


bookings: list[Callable[[], Iterable[Booking]]] = []


def booked() -> list[Booking]:
    return [booking for source in bookings for booking in source()]


@dataclass(frozen=True)
class ServerOffer:
    """Servers that a workspace hands out, one to a student. `cpu`, `memory` and `other` are what each requests."""

    name: str
    most: int  # at one time, whatever room the nodes have
    reason: str  # why no more, as a sentence
    cpu: Fraction
    memory: Fraction
    other: Mapping[str, int]  # GPUs and the like


server_offers: list[Callable[[Workspace], Iterable[ServerOffer]]] = []


def offered(workspace: Workspace) -> list[ServerOffer]:
    return [offer for source in server_offers for offer in source(workspace)]
