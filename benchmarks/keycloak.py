"""Importing a class whose accounts and roles are made in Keycloak too."""

from collections import defaultdict
from statistics import median

from benchmarks import bare
from benchmarks.provisioning import Figures, compare, comparison, import_bare, import_portal, warm_up
from benchmarks.report import Report
from benchmarks.site import COURSE, fresh_site
from portal.install.realm import CLUSTER_CLIENT
from portal.local.keycloak import Realm
from workspaces.manifests import keycloak_role


def _role_holders(realm: Realm | None) -> int:
    assert realm
    client = realm.call("GET", f"/clients?clientId={CLUSTER_CLIENT}")[0]["id"]
    path = f"/clients/{client}/roles/{keycloak_role(COURSE, 'user')}/users"
    return len(realm.call("GET", f"{path}?max=1000&briefRepresentation=true"))


def measure(report: Report) -> None:
    figures: Figures = defaultdict(list)
    for _ in range(report.runs):
        with bare.fresh_servers(keycloak=True) as servers:
            theirs, _scripts = import_bare(servers, report.class_size)
        with fresh_site(keycloak=True) as site:
            warm_up(site)
            compare(figures, "class", import_portal(site, report.class_size), theirs)
            assert _role_holders(site.stack.realm) == report.class_size
    report.add(
        f"{report.class_size} new tenants, with Keycloak",
        median(figures["class"]),
        1.5,
        "× bare",
        comparison(figures, "class"),
    )
