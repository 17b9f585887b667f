"""Checks of everything the portal depends on. Each failure names its fix."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain

import requests
from django.conf import settings
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from kombu.exceptions import OperationalError
from redis.exceptions import RedisError

from addons import hooks
from core.errors import Fault
from core.keycloak import client as keycloak
from core.kube import kinds
from core.kube.client import Client
from core.kube.rest import KubeError
from core.sync import checkpoint, queue, reconcilers
from core.sync.cr_sync import read_crd_uid
from core.sync.models import Heartbeat, Hold, ManagedNamespace
from core.sync.namespaces import OVERDUE, is_enforcing
from portal.install import default_limits, domains, drive_checks, manifests, probe, realm_concerns, sentinels, trials
from portal.install.realm_plan import BLOCKED
from portal.signin import provider

INSTALL = (
    "Run `tenant-portal manifests | kubectl apply -f -` as a cluster admin; beside CrownLabs, add `--no-crds`. "
    "If you use the chart, upgrade the release instead."
)
SILENT = timedelta(minutes=2)


class Failed(Exception):
    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem)
        self.fix = fix


@dataclass(frozen=True)
class Result:
    name: str
    verdict: str  # ok, warning, FAILED or skipped
    detail: str
    fix: str = ""


def _database() -> str:
    try:
        executor = MigrationExecutor(connection)
        missing = executor.migration_plan(executor.loader.graph.leaf_nodes())
    except DatabaseError as error:
        raise Failed(" ".join(str(error).split()), "Start the database, or correct PORTAL_DATABASE_URL.") from error
    if missing:
        raise Failed(f"{len(missing)} migrations are not applied.", "Run `tenant-portal migrate`.")
    return f"{connection.display_name}, migrated"


def _redis() -> str:
    try:
        with queue.broker() as broker:
            broker.ensure_connection(max_retries=0)
    except (OperationalError, RedisError, OSError) as error:
        problem = str(error).partition(" : <")[0]  # the rest is every option of each Sentinel's client
        raise Failed(problem, "Start Redis, or correct PORTAL_REDIS_URL.") from error
    return "the master answers" if sentinels.are_used() else "answers"


def _cluster() -> str:
    try:
        Client().request("GET", "/api")
        return f"Kubernetes {Client().request('GET', '/version')['gitVersion']}"
    except Fault as fault:
        raise Failed(
            str(fault), "Check the address and credentials in PORTAL_KUBECONFIG, or the pod's service account."
        ) from fault


def _rights() -> str:
    client, missing = Client(), []
    wanted = [
        {"namespace": namespace, "group": rule["apiGroups"][0], "verb": verb, "name": name}
        | dict(zip(("resource", "subresource"), resource.split("/"), strict=False))
        for namespace, rules in manifests.needed_rights().items()
        for rule in rules
        for resource in rule["resources"]
        for verb in rule["verbs"]
        for name in rule.get("resourceNames", [""])
    ]
    for right in wanted:
        review = {"spec": {"resourceAttributes": right}}
        if not client.request("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review)["status"][
            "allowed"
        ]:
            missing.append(
                " ".join(filter(None, (right["verb"], right["resource"], right.get("subresource"), right["name"])))
            )
    if missing:
        more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        raise Failed(f"The portal's account may not: {', '.join(missing[:5])}{more}.", INSTALL)
    return f"all {len(wanted)} are granted"


def _definitions() -> str:
    client = Client()
    try:
        for reconciler in reconcilers.of_resources():
            read_crd_uid(client, reconciler)
            next(client.pages(reconciler.kind))
        for role in manifests.handed_out():
            if not client.get(kinds.CLUSTER_ROLE, role):
                raise Failed(
                    f"ClusterRole {role} is missing.", f"{INSTALL} A role of your own choice is yours to create."
                )
    except Fault as fault:
        raise Failed(str(fault), INSTALL) from fault
    return "installed"


def _policies() -> str:
    """A dry run of what RBAC allows and only the policies refuse."""
    trial = kinds.RESOURCE_QUOTA.new("tenant-portal-doctor", "kube-system")
    try:
        Client().request("POST", kinds.RESOURCE_QUOTA.path(namespace="kube-system"), trial, {"dryRun": "All"})
    except KubeError as error:
        if error.status != 403:
            raise
        return "the portal's account cannot write in kube-system"
    raise Failed(
        "The portal's account may write outside its namespaces.",
        f"{INSTALL} The policies cover the service account {manifests.ACCOUNT} of PORTAL_NAMESPACE, so use that one.",
    )


def _guards() -> str:
    """A dry run of something that each rule must refuse, and of a pod that none may."""
    client = Client()
    if refusal := probe.refusal(client, trials.plain_pod()):
        fix = f"If the cluster adds this to every pod, name it in PORTAL_ADMISSION_EXEMPT. {INSTALL}"
        raise Failed(f"A plain pod is refused. {refusal}", fix)
    proven = trials.prove(client)
    if open_rules := [rule for rule, holds in proven.items() if not holds]:
        raise Failed(f"These rules do not refuse what they should: {', '.join(open_rules)}.", INSTALL)
    return f"{len(proven)} rules refuse a dry run"


def _default_limits() -> str:
    client = Client()
    if settings.PORTAL_MUTATING_POLICY:
        if probe.refusal(client, trials.defaulted_pod()):
            raise Failed("No policy raises a default limit to the request.", f"Check PORTAL_MUTATING_POLICY. {INSTALL}")
        return "rise to a container's request"
    for version in default_limits.VERSIONS:
        with suppress(KubeError):  # this version is not served
            served = client.request("GET", f"/apis/{default_limits.GROUP}/{version}")["resources"]
            if any(resource["name"] == default_limits.PLURAL for resource in served):
                return f"grow with the quota. With PORTAL_MUTATING_POLICY={version}, any request that fits would pass"
    return "grow with the quota"


def _checkpoint() -> str:
    try:
        is_ahead = checkpoint.is_ahead(Client())
    except KubeError as error:
        if error.status != 403:
            raise
        problem = f"The portal may not read the ConfigMap {checkpoint.name()}, so it can miss a restore."
        raise Failed(problem, INSTALL) from error
    if is_ahead:
        raise Failed("The database is older than the cluster.", "Run `tenant-portal sync --restored-database`.")
    return "the database is not older than the cluster"


def _domains() -> str:
    if "apps" in settings.PORTAL_ADDONS and not settings.PORTAL_APPS_DOMAIN and not settings.LOCAL_STACK:
        fix = "Set PORTAL_APPS_DOMAIN. See docs/operators/gateway.md."
        raise Failed("The add-on apps is on, but has no domain, so no app can be opened.", fix)
    if shared := list(domains.shared()):
        fix = "Register a domain for users' pages alone, such as `example-apps.org` beside `example.org`."
        raise Failed(f"{' '.join(shared)} A student's page could set cookies for sign-in there.", fix)
    return "users' pages are on other sites than the portal and Keycloak"


def _sign_in() -> str:
    issuer = f"{settings.PORTAL_KEYCLOAK_URL}/realms/{settings.PORTAL_KEYCLOAK_REALM}"
    verify = settings.PORTAL_KEYCLOAK_CA_FILE or True
    try:
        answer = requests.get(f"{issuer}/.well-known/openid-configuration", timeout=10, verify=verify)
        answer.raise_for_status()
        realm = answer.json()
        # Keycloak checks the client's secret before it looks at the code.
        credentials = (settings.PORTAL_OIDC_CLIENT_ID, settings.PORTAL_OIDC_CLIENT_SECRET)
        grant = {"grant_type": "authorization_code", "code": "doctor"}
        trial = requests.post(realm["token_endpoint"], grant, auth=credentials, timeout=10, verify=verify)
    except (requests.RequestException, OSError) as error:
        fix = "Start Keycloak, or correct PORTAL_KEYCLOAK_URL, PORTAL_KEYCLOAK_REALM or PORTAL_KEYCLOAK_CA_FILE."
        raise Failed(f"No realm answers at {issuer} ({type(error).__name__}).", fix) from error
    if realm["issuer"] != issuer:
        raise Failed(
            f"Keycloak calls itself {realm['issuer']}, not {issuer}.", "Use its public address as PORTAL_KEYCLOAK_URL."
        )
    if trial.status_code == 401:
        raise Failed(
            "Keycloak refuses the sign-in client.", "Correct PORTAL_OIDC_CLIENT_ID or PORTAL_OIDC_CLIENT_SECRET."
        )
    return issuer


def _keycloak_admin() -> str:
    try:
        client = keycloak.Keycloak()
        missing = keycloak.NEEDED_ROLES - client.own_roles()
        roles = set() if missing else client.role_names()
    except Fault as fault:
        fix = f"Check PORTAL_KEYCLOAK_SYNC_CLIENT_ID and PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET. {BLOCKED}"
        raise Failed(f"At {keycloak.admin_url()}: {fault}", fix) from fault
    if missing:
        fix = f"Give client {settings.PORTAL_KEYCLOAK_SYNC_CLIENT_ID} these service-account roles of realm-management."
        raise Failed(f"The sync client lacks {', '.join(sorted(missing))}.", fix)
    if settings.PORTAL_ADMIN_ROLE not in roles:
        fix = f"Create it in client {settings.PORTAL_KEYCLOAK_ROLES_CLIENT}, or correct PORTAL_ADMIN_ROLE."
        raise Failed(f"There is no role `{settings.PORTAL_ADMIN_ROLE}`, so nobody can be an admin.", fix)
    return "may manage users and roles"


def _realm_warnings() -> Iterator[Result]:
    client = keycloak.Keycloak()
    try:
        if (issuer := client.own_claims()["iss"]) != provider.issuer():
            problem = f"Keycloak calls itself {issuer} there, so the password links that it mails lead there too."
            fix = "Give Keycloak its public address as `--hostname`, or as the realm's `Frontend URL`."
            yield Result("Keycloak's admin address", "warning", problem, fix)
        if (role := settings.PORTAL_SUPPORT_ROLE) and role not in client.role_names():
            fix = "Run `tenant-portal setup_realm`, or correct or empty PORTAL_SUPPORT_ROLE."
            yield Result("Help desk", "warning", f"There is no role `{role}`, so nobody can work at it.", fix)
        for concern in chain(realm_concerns.of_sync_client(client), realm_concerns.find(client)):
            yield Result(concern.topic, "warning", concern.problem, concern.fix)
    except Fault as fault:
        yield Result("Realm", "warning", f"was not examined in full. {fault}", "Run this again.")


def _drive_warnings() -> Iterator[Result]:
    try:
        yield from (Result("Drives", "warning", *concern) for concern in drive_checks.concerns(Client()))
    except Fault as fault:
        yield Result("Drives", "warning", f"were not examined in full. {fault}", INSTALL)


def _warnings() -> Iterator[Result]:
    now = timezone.now()
    starts = {"sweep": "Start the Celery worker and beat.", "watcher": "Start `tenant-portal watch`."}
    starts["streams"] = "Start `tenant-portal streams`, and lead /streams/ to it. Terminals and downloads need it."
    for name, fix in starts.items():
        if not Heartbeat.objects.filter(name=name, at__gte=now - SILENT).exists():
            yield Result(name.title(), "warning", "has not run in the last 2 minutes", fix)
    if not is_enforcing():
        yield Result(
            "Admission",
            "warning",
            "only warns, so people can still use what no course grants them",
            "See what `tenant-portal plan` would refuse, then run `tenant-portal enforce`.",
        )
    for hold in Hold.objects.filter(released_at=None):
        yield Result("Brake", "warning", hold.reason, "See `tenant-portal brake`.")
    for namespace in ManagedNamespace.objects.filter(deleting_since__lt=now - OVERDUE):
        yield Result(
            "Namespace",
            "warning",
            f"{namespace.name} is stuck in Terminating. {namespace.blocker}",
            "Remove what blocks it.",
        )


def examine() -> Iterator[Result]:
    checks: list[tuple[str, Callable[[], str], *tuple[str, ...]]] = [
        ("Database", _database, ""),
        ("Redis", _redis, ""),
        ("Cluster", _cluster, ""),
        ("Cluster rights", _rights, "Cluster"),
        ("CRDs and roles", _definitions, "Cluster"),
        ("Admission policies", _policies, "Cluster"),
        ("Guards", _guards, "Cluster"),
        ("Default limits", _default_limits, "Guards"),
        ("Checkpoint", _checkpoint, "Database", "Cluster"),
    ]
    if domains.users_domains() or ("apps" in settings.PORTAL_ADDONS and not settings.LOCAL_STACK):
        checks.append(("Domains", _domains, ""))
    if keycloak.is_configured():
        checks += [("Keycloak sign-in", _sign_in, ""), ("Keycloak sync", _keycloak_admin, "Keycloak sign-in")]
    passed = {""}
    for name, check, *needs in checks:
        try:
            if lacking := [need for need in needs if need not in passed]:
                yield Result(name, "skipped", f"needs {lacking[0]}")
                continue
            yield Result(name, "ok", check())
            passed.add(name)
        except (Failed, Fault) as failure:
            yield Result(name, "FAILED", str(failure), getattr(failure, "fix", "Run this again."))
    if not keycloak.is_configured():
        yield Result("Keycloak", "skipped", "not configured")
    yield from (Result("Sentinel", "warning", problem, fix) for problem, fix in sentinels.problems())
    if settings.PORTAL_DRIVE_CLASS and "Cluster" in passed:
        yield from _drive_warnings()
    if "Keycloak sync" in passed:
        yield from _realm_warnings()
    if "Database" in passed:
        yield from (Result(*result) for check in hooks.doctor_checks for result in check())
        yield from _warnings()
