"""The permission matrix: every route and method, as each kind of person. The table is in `permissions/`."""

from collections import defaultdict
from urllib.parse import urlsplit

import pytest
from django.contrib.admin import site
from django.urls import URLResolver, get_resolver, resolve

from tenants.credentials import services as credentials
from tests.portal.permissions import (
    admin,
    api,
    apps,
    assignments,
    capacity,
    classifiers,
    gateway,
    helpdesk,
    lms,
    pools,
    streams,
    support,
    usage,
    views,
    workloads,
)
from tests.portal.permissions.campus import Campus
from workspaces.models import Workspace

ROWS = [*api.ROWS, *views.ROWS, *admin.ROWS, *classifiers.ROWS, *capacity.ROWS, *pools.ROWS, *streams.ROWS]
ROWS += gateway.ROWS
ROWS += helpdesk.ROWS
ROWS += lms.ROWS
ROWS += apps.ROWS
ROWS += workloads.ROWS
ROWS += assignments.ROWS
ROWS += usage.ROWS
METHODS = {"GET", "POST", "PUT", "PATCH", "DELETE"}


@pytest.fixture
def campus(db, settings, monkeypatch, tmp_path):
    settings.PORTAL_API_RATE = settings.PORTAL_API_ADMIN_RATE = 0
    settings.PORTAL_CLUSTER_URL = settings.PORTAL_CLUSTER_OIDC_ISSUER = "https://only-written-into-files.invalid"
    settings.PORTAL_KUBECONFIG = str(tmp_path / "no-cluster")
    settings.PORTAL_APPS_DOMAIN = "apps.invalid"
    monkeypatch.setattr(credentials, "PASS_WAIT_SECONDS", 0)
    return Campus()


def routes(entries, namespace=""):
    for entry in entries:
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, f"{namespace}{entry.namespace}:" if entry.namespace else namespace)
        else:
            yield f"{namespace}{entry.name}", entry.callback


def rows_by_route(campus):
    found = defaultdict(list)
    for row in ROWS:
        found[resolve(urlsplit(row.address.format(**campus.ids)).path).view_name].append(row)
    return found


def test_every_route_is_in_the_table(campus):
    listed, known = rows_by_route(campus), list(routes(get_resolver().url_patterns))
    assert sorted(name for name, _view in known) == sorted(listed)
    for name, view in known:
        if hasattr(view, "cls") and name != "api:no-route":
            assert {row.method for row in listed[name]} == set(view.cls().allowed_methods) - {"HEAD"}, name
    assert support.ANSWERS.keys() <= {row.request for row in ROWS}
    for model_admin in site._registry.values():
        for operation in model_admin.operations:
            assert any(f"/{operation.name}/" in row.address for row in listed[f"admin:{model_admin.route('do')}"])


@pytest.mark.parametrize(
    "entry_point",
    [
        api,
        views,
        admin,
        assignments,
        classifiers,
        capacity,
        pools,
        streams,
        gateway,
        helpdesk,
        lms,
        usage,
        workloads,
        apps,
    ],
    ids=lambda module: module.__name__.rpartition(".")[2],
)
def test_each_gets_what_the_table_says(campus, entry_point):
    wrong = [
        f"{row.request} as {who}: {got}, not {row.expected(who)}"
        for row in entry_point.ROWS
        for who, got in campus.answers(row, row.actors).items()
        if got != row.expected(who)
    ]
    assert not wrong, "\n".join(wrong)


def test_other_methods_change_nothing_and_let_nobody_further(campus):
    """As those with the fewest rights and the most. An API route has no other methods, as is shown above."""
    wrong = [
        f"{method} {rows[0].address} as {who}: {got}"
        for rows in rows_by_route(campus).values()
        if not rows[0].takes_token
        for method in sorted(METHODS - {row.method for row in rows})
        for who, got in campus.answers(rows[0], ["outsider", "admin"], method).items()
        if got not in {"405", rows[0].expected(who)} - {"done"}
    ]
    assert not wrong, "\n".join(wrong)


def test_a_closed_workspace_does_not_exist_for_strangers(campus):
    Workspace.objects.filter(name="physics").update(auto_enroll="")
    answers = {row.request: campus.answers(row, ["outsider", "rival"]) for row in ROWS if "/physics/" in row.address}
    assert {request: got for request, got in answers.items() if set(got.values()) != {"404"}} == {}
    assert len(answers) > 50
