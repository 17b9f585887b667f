from datetime import timedelta

import pytest
import yaml
from django.core.management import CommandError
from django.db import transaction
from django.utils import timezone

from addons.pools import kinds as pool_kinds
from core.actor import SHELL
from core.kube import metadata
from core.kube.kinds import POD, annotations_of
from core.text import timestamp
from portal.import_export import exporter
from portal.tokens.tasks import review_lapses
from tenants import services as tenants
from tenants.accounts import sign_in
from tenants.credentials import services
from tenants.keys import authorized_keys
from tenants.keys import services as keys
from tenants.manifests import TENANT
from tenants.models import Tenant
from tests.addons.pools.course import Course
from tests.api import api_as
from tests.factories import fresh, identity, make_key, make_person, make_tenant, unique
from tests.mail import queued
from tests.portal.import_export.test_import_export import run
from tests.tenants.test_recovery import forgotten


@pytest.fixture(autouse=True)
def _ninety_days(db, settings):
    settings.PORTAL_LAPSE_DAYS = 90


@pytest.fixture
def after(monkeypatch):
    """`after(days)` moves the clock on, and lets the worker look."""
    real, passed = timezone.now, []
    monkeypatch.setattr(timezone, "now", lambda: real() + timedelta(days=sum(passed)))

    def move(days):
        passed.append(days)
        review_lapses()

    return move


def with_key(name):
    account = make_person(name)
    keys.add(actor=SHELL, tenant=account.tenant, key=make_key())
    return account


def served():
    return [line.split()[-1] for line in authorized_keys.served(actor=SHELL).splitlines()]


def let_lapse(tenant):
    """Without moving the clock, which the cluster would not follow."""
    row = Tenant.objects.filter(pk=tenant.pk)
    row.update(last_login=timezone.now().replace(microsecond=0) - timedelta(days=100))
    review_lapses()
    row.update(lapses_at=timezone.now())
    review_lapses()
    assert fresh(tenant).lapsed_at


def lines_of(tenant):
    return [key.line for key in fresh(tenant).keys.all()]


def test_keys_and_api_tokens_lapse_after_two_reminders_and_come_back_with_a_sign_in(after, client):
    ada, operator = with_key("ada"), api_as(days=365)
    api, before = api_as(ada, days=365), list(ada.tenant.keys.values())
    after(75)
    assert not queued("lapse_soon")
    for days in (1, 0, 12, 1):
        after(days)
    assert [mail.subject.rpartition("lapse ")[2] for mail in queued("lapse_soon", "ada")] == ["in 14 days", "in 2 days"]
    assert served() == ["ada"] and api.get("me/").status_code == 200

    after(1)
    after(1)
    assert served() == [] and len(queued("lapsed", "ada")) == 1
    assert "Sign in to the portal" in api.get("me/").json()["message"]
    assert operator.get("tenants/ada/authorized-keys/").text == ""
    assert operator.get("tokens/?everyone=true&account=ada").json()["count"] == 0
    shown = operator.get("tenants/ada/").json()
    assert shown["lapsedAt"] and len(shown["publicKeys"]) == 1

    client.force_login(sign_in.sign_in(identity("ada")))
    assert served() == ["ada"] and api.get("me/").status_code == 200
    assert list(ada.tenant.keys.values()) == before
    assert "keys and API tokens work again" in client.get("/activity/").text


def test_turning_it_on_gives_everyone_the_whole_notice_and_turning_it_off_undoes_it(after, settings):
    settings.PORTAL_LAPSE_DAYS = 0
    with_key("ada")
    make_tenant("never", publicKeys=[make_key()])
    make_person("holds-nothing")
    after(1000)
    assert not queued("lapse_soon")
    settings.PORTAL_LAPSE_DAYS = 90
    after(0)
    after(13.9)
    assert served() == ["ada", "never"]
    assert {mail.to for mail in queued("lapse_soon")} == {"ada@example.org", "never@example.org"}
    after(0.1)
    assert served() == []
    settings.PORTAL_LAPSE_DAYS = 0
    after(0)
    assert served() == ["ada", "never"]


def test_a_short_period_still_has_a_reminder_and_a_longer_one_undoes_the_lapse(after, settings):
    settings.PORTAL_LAPSE_DAYS, settings.PORTAL_REMINDER_DAYS = 2, []
    with_key("ada")
    after(1)
    assert len(queued("lapse_soon")) == 1 and served() == ["ada"]
    after(1)
    assert served() == []
    settings.PORTAL_LAPSE_DAYS = 90
    after(0)
    assert served() == ["ada"]


@pytest.mark.parametrize("gitops", [None, ["lastLogin"]])
def test_a_sign_in_calls_an_announced_lapse_off(after, client, gitops):
    with_key("ada")
    Tenant.objects.update(gitops=gitops)
    after(80)
    client.force_login(sign_in.sign_in(identity("ada")))
    after(70)
    assert served() == ["ada"] and len(queued("lapse_soon")) == 1


def test_the_notice_starts_anew_after_a_suspension(after):
    tenant = with_key("ada").tenant
    after(80)
    tenants.suspend(actor=SHELL, tenant=tenant)
    after(30)
    tenants.resume(actor=SHELL, tenant=tenant)
    after(0)
    assert served() == ["ada"] and len(queued("lapse_soon")) == 2


def test_a_lapsed_tenant_is_given_no_new_token(settings):
    settings.PORTAL_CLUSTER_URL = "https://cluster.example.org"
    api_as(ada := make_person("ada"))
    let_lapse(ada.tenant)
    assert "lapsed" in api_as().post("tenants/ada/cluster-tokens/").json()["message"]
    with pytest.raises(CommandError, match="lapsed"):
        run("token", "create", "script", "--user", "ada")


def test_an_export_carries_the_lapse_and_the_keys(tmp_path):
    with transaction.atomic():
        tenant = with_key("ada").tenant
        let_lapse(tenant)
        lines = lines_of(tenant)
        (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(exporter.everything()))
        transaction.set_rollback(True)
    run("import", str(tmp_path / "all.yaml"))
    review_lapses()
    assert lines_of(Tenant.objects.get()) == lines and served() == []


def test_the_cr_and_a_claimed_server_lose_the_keys_and_get_them_back(lab):
    course = Course(lab)
    tenant = (ada := course.person()).tenant
    key = keys.add(actor=SHELL, tenant=tenant, key=make_key())
    course.open(standingBy=1, max=1)
    course.warm()
    server = course.claim(ada).server_name

    def in_the_cluster():
        lab.settle()
        delivered = annotations_of(course.get(POD, server)).get(pool_kinds.AUTHORIZED_KEYS, "")
        return lab.tenant(tenant.name)["spec"].get("publicKeys") or [], key.blob in delivered

    assert in_the_cluster() == ([key.line], True)
    let_lapse(tenant)
    assert in_the_cluster() == ([], False)

    lab.edit(tenant.name, publicKeys=[added := make_key()])
    lab.patch(TENANT, tenant.name, {"metadata": {"annotations": {metadata.WITHHELD_KEYS: None}}})
    lab.sync()
    assert in_the_cluster() == ([], False) and lab.plan() == []

    sign_in.sign_in(identity(tenant.username))
    assert in_the_cluster() == ([key.line, added], True)
    assert metadata.WITHHELD_KEYS not in annotations_of(lab.tenant(tenant.name))


def test_an_empty_database_recovers_the_keys_and_the_crownlabs_frontend_brings_them_back(lab):
    with forgotten():
        tenant = with_key(name := unique("lapsed")).tenant
        lab.settle()
        let_lapse(tenant)
        lab.settle()
        lines = lines_of(tenant)
    lab.sync()
    review_lapses()
    assert lines_of(Tenant.objects.get(name=name)) == lines and served() == []

    lab.edit(name, lastLogin=timestamp(timezone.now()))
    lab.sync()
    assert lab.tenant(name)["spec"]["publicKeys"] == lines and served() == [name]


def test_applying_an_export_from_the_time_of_the_lapse_removes_no_key(lab):
    tenant = with_key(unique("returner")).tenant
    lines = lines_of(tenant)
    let_lapse(tenant)
    [exported] = exporter.everything()
    sign_in.sign_in(identity(tenant.username))
    lab.settle()
    lab.apply(exported)
    lab.sync()
    assert lines_of(tenant) == lines == lab.tenant(tenant.name)["spec"]["publicKeys"]

    lab.edit(tenant.name, publicKeys=[])
    lab.sync()
    assert lines_of(tenant) == []


@pytest.mark.parametrize("backup", ["before the lapse", "during the lapse"])
def test_a_restored_database_takes_the_lapse_and_the_keys_from_the_cluster(lab, backup):
    tenant = with_key(unique("restored")).tenant
    if lapsed_then := backup == "during the lapse":
        let_lapse(tenant)
    lab.settle()
    with forgotten():
        keys.add(actor=SHELL, tenant=tenant, key=make_key())
        sign_in.sign_in(identity(tenant.username)) if lapsed_then else let_lapse(tenant)
        lab.settle()
        lines = lines_of(tenant)
    lab.sync()
    assert lines_of(tenant) == lines and len(served()) == (2 if lapsed_then else 0)


def test_keys_that_a_gitops_file_owns_stay_in_the_cr_but_are_not_served(lab):
    name, line = unique("filed"), make_key()
    lab.apply(lab.tenant_file(name, {metadata.GITOPS: "publicKeys"}, publicKeys=[line]))
    lab.sync()
    let_lapse(Tenant.objects.get(name=name))
    lab.sync()
    assert lab.tenant(name)["spec"]["publicKeys"] == [line] and served() == []


def test_a_long_lived_cluster_token_ends(lab, settings, monkeypatch, wait_until):
    settings.PORTAL_CLUSTER_URL, settings.PORTAL_CLUSTER_TOKEN_SECONDS = "https://cluster.example.org", 365 * 86400
    monkeypatch.setattr(services, "PASS_WAIT_SECONDS", 0)
    tenant = make_person(unique("holder")).tenant
    token = services.issue_token(actor=SHELL, tenant=tenant)["users"][0]["user"]["token"]
    lab.settle()

    def opens():
        return lab.cluster.request("GET", f"/api/v1/namespaces/{tenant.personal.name}/pods", token=token).ok

    wait_until(opens)
    let_lapse(tenant)
    lab.settle()
    wait_until(lambda: not opens())
