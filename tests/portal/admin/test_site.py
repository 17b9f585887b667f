from datetime import timedelta
from types import SimpleNamespace

import pytest
import yaml
from django.contrib import admin
from django.contrib.admin.templatetags import admin_list
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core.actor import SHELL
from core.admin import rows
from core.admin.display import list_url, url_of
from core.audit.models import AuditEntry
from core.kube import metadata
from core.sync import brake, quota_usage
from core.sync.models import Heartbeat, ManagedNamespace
from teaching.requests.models import Request
from tenants.models import Tenant
from tests.accessibility import assert_accessible
from tests.browser import sign_in
from tests.factories import make_person, make_tenant, make_workspace, quota
from workspaces import services as workspaces

LISTS = ["/admin/", *map(list_url, admin.site._registry)]


def populate(*names):
    for name in names:
        make_workspace(name)
        make_person(name, {name: "manager"})
    brake.hold("purge", "Too many.", [f"tenant/{name}" for name in names])


def test_only_an_admin_gets_in(client, db):
    assert client.get("/admin/tenants/tenant/").url == "/sign-in/?next=/admin/tenants/tenant/"
    assert client.get("/admin/login/", follow=True).request["PATH_INFO"] == "/sign-in/"
    ada = make_person("ada")
    client.force_login(ada)
    pages = [
        *LISTS,
        url_of(ada.tenant),
        f"{list_url(Tenant)}do/delete/",
        f"{list_url(Tenant)}{ada.tenant.pk}/manifests/",
    ]
    assert {send(url).status_code for url in pages for send in (client.get, client.post)} == {404}


def test_every_page_opens_and_none_deletes_directly(admin_site):
    populate("ada")
    for model in admin.site._registry:
        row = model._default_manager.first()
        assert "delete_selected" not in admin_site.open(f"{list_url(model)}?q=a").text
        if row is None and model.__module__.startswith(("addons.", "teaching.assignments.")):
            continue  # the permission matrix opens these rows
        admin_site.open(row)
        assert admin_site.client.post(url_of(row).replace("change", "delete"), {"post": "yes"}).status_code == 404


def test_every_filter_and_order_works(admin_site):
    populate("ada")
    for url in LISTS[1:]:
        listing = admin_site.open(url).context["cl"]
        queries = [choice["query_string"] for spec in listing.filter_specs for choice in spec.choices(listing)]
        for query in (*queries, *(f"?o={column}" for column in range(len(listing.list_display)))):
            admin_site.open(url + query)


@pytest.mark.parametrize("query", ["", "?o=-1", "?_popup=1"])
def test_every_list_has_the_rows_that_django_would_draw(admin_site, query):
    populate("ada")
    Tenant.objects.update(first_name="<b>'&", email=" ")
    Tenant.objects.filter(name="ada").update(email="<i>", last_login=timezone.now())
    for url in LISTS[1:]:
        listing = admin_site.open(url + query).context["cl"]
        ours, djangos = (draw(listing)["results"] for draw in (rows.table, admin_list.result_list))
        assert list(map("".join, ours)) == list(map("".join, djangos)), url


@pytest.mark.parametrize("column", ["__str__", "personal__name", "missing", lambda row: row.name])
def test_so_has_a_list_with_a_column_of_another_kind(admin_site, monkeypatch, column):
    make_tenant("ada")
    kind = type(admin.site._registry[Tenant])
    monkeypatch.setattr(kind, "missing", lambda _admin, _row: Tenant.objects.get(name="bob"), raising=False)
    monkeypatch.setattr(kind, "get_list_display", lambda *_: ["name", column])
    monkeypatch.setattr(kind, "get_queryset", lambda *_: Tenant.objects.all())
    listing = admin_site.open(list_url(Tenant)).context["cl"]
    ours, djangos = (draw(listing)["results"] for draw in (rows.table, admin_list.result_list))
    assert list(map("".join, ours)) == list(map("".join, djangos)) != []


@pytest.mark.parametrize(
    "tail", ["?q=%00", "?p=x", "?nonsense=1", "x/change/", f"{'9' * 30}/change/", "do/delete/?id=x"]
)
def test_an_odd_address_is_no_server_error(admin_site, tail):
    assert admin_site.client.get(list_url(Tenant) + tail).status_code in (200, 302, 404)


def test_query_counts_do_not_grow_with_the_data(admin_site):
    def counts():
        found = {}
        for url in LISTS:
            with CaptureQueriesContext(connection) as queries:
                admin_site.open(url)
            found[url] = len(queries)
        return found

    populate("ada")
    few = counts()
    populate("bob", "cy", "dee")
    assert counts() == few


def test_the_first_page_names_each_trouble_and_its_cause(admin_site, settings):
    settings.PORTAL_KEYCLOAK_URL = "http://127.0.0.1:1"
    assert "No object is failing" in admin_site.open("/admin/").text
    ada, long_ago = make_tenant("ada"), timezone.now() - timedelta(hours=3)
    Tenant.objects.filter(pk=ada.pk).update(
        last_error="A webhook said no.",
        password_link_due=long_ago,
        password_link_error="No SMTP.",
        pending_since=long_ago,
    )
    ManagedNamespace.objects.filter(pk=ada.personal_id).update(state="ready")
    seen = {"status": {"hard": {"pods": "1"}, "used": {"pods": "2"}}}
    quota_usage.record_quotas(SimpleNamespace(get=lambda *key: seen), [(ada.personal.name, "")])
    ManagedNamespace.objects.filter(pk=ada.sandbox_id).update(deleting_since=long_ago, blocker="A finalizer remains.")
    Request.objects.create(kind="workspace", tenant=ada, pretty_name="Optics", quota=quota())
    brake.hold("purge", "Too many at once.", ["tenant/zed"])
    Heartbeat.beat("watcher", "The cluster does not answer.")
    Heartbeat.beat("account check", "Keycloak does not answer.")
    Heartbeat.objects.create(name="sweep", at=long_ago)
    page = admin_site.open("/admin/").text
    causes = ["A webhook said no.", "No SMTP.", "Over quota", "Overdue", "A finalizer remains.", "Optics", "tenant/zed"]
    causes += ["The cluster does not answer.", "Keycloak does not answer.", "Silent for 3\xa0hours", "<td>3\xa0hours"]
    assert [cause for cause in causes if cause not in page] == []


def test_a_tenants_manifests_are_shown_and_downloaded(admin_site):
    url = f"{list_url(Tenant)}{make_tenant('ada').pk}/manifests/"
    assert "kind: ResourceQuota" in admin_site.open(url).text
    assert next(yaml.safe_load_all(admin_site.open(f"{url}?download").text))["metadata"]["name"] == "ada"


def test_a_workspaces_history_has_its_members_and_reads_as_before_and_after(admin_site):
    make_workspace("maths")
    physics = make_workspace("physics")
    make_person("ada", {"physics": "user", "maths": "user"})
    workspaces.update(actor=SHELL, workspace=physics, changes={"prettyName": "<b>Optics</b>"})
    page = admin_site.open(list_url(AuditEntry, about="workspace/physics")).text
    assert "Title: Physics → &lt;b&gt;Optics" in page and "Test ada in &lt;b&gt;Op" in page and "maths" not in page
    assert "<td>Title</td><td>Physics</td><td>&lt;b&gt;" in admin_site.open(AuditEntry.objects.first()).text
    assert admin_site.client.post(url_of(AuditEntry.objects.first())).status_code == 403


def test_a_tenant_made_in_the_browser_reaches_the_cluster(portal, page, wait_until):
    complaints = []
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    sign_in(page, portal, "admin")
    page.goto(f"{portal.url}/admin/")
    assert_accessible(page)
    page.goto(f"{portal.url}/admin/tenants/tenant/add/")
    typed = {"username": "console-made", "first_name": "Con", "last_name": "Sole", "email": "sole@example.org"}
    for name, text in typed.items():
        page.locator(f"#id_{name}").fill(text)
    page.get_by_text("Add another Workspace").click()
    page.locator("#id_memberships-0-workspace_name").select_option("linux-basics")
    page.get_by_role("button", name="Save and continue editing").click()

    path = "/apis/crownlabs.polito.it/v1alpha2/tenants/console-made"
    wait_until(lambda: portal.cluster.get(path)["status"]["ready"])
    assert portal.cluster.get(path)["spec"]["workspaces"] == [{"name": "linux-basics", "role": "user"}]
    assert_accessible(page)
    page.get_by_role("link", name="Suspend…").click()
    assert_accessible(page)
    page.get_by_role("button", name="Suspend").click()
    wait_until(lambda: metadata.SUSPENDED_AT in portal.cluster.get(path)["metadata"]["annotations"])
    assert [text for text in complaints if "Content Security Policy" in text] == []
