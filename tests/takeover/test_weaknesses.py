"""CrownLabs' known faults that no other test covers, and the table in the manual that names a test for each."""

import re
from pathlib import Path

import pytest

from core import names
from core.actor import CLUSTER, SHELL
from core.kube import metadata
from core.kube.kinds import labels_of
from tenants import manifests, services
from tenants.keys import authorized_keys
from tenants.keys import services as keys
from tests.factories import fresh, make_key, make_person, make_tenant, make_workspace, unique
from tests.teaching.rosters.files.samples import people
from workspaces.manifests import WORKSPACE

ROOT = Path(__file__).parents[2]


def test_the_manual_names_an_existing_test_for_each_weakness():
    rows = re.findall(
        r"^\| (\d+) \|.*\|(.*)\|$", (ROOT / "docs/developers/crownlabs-faults.md").read_text(), re.MULTILINE
    )
    assert [int(number) for number, _ in rows] == list(range(1, 22))
    sources = "".join(path.read_text() for path in (ROOT / "tests").rglob("test_*.py"))
    existing = set(re.findall(r"^def test_(\w+)", sources, re.MULTILINE))
    for number, cell in rows:
        named = set(re.findall(r"`(\w+)`", cell))
        assert named and named <= existing, f"weakness {number}: {named - existing}"


def test_a_dotted_workspace_and_a_long_tenant_name_work(lab):
    course = make_workspace(unique("cs.10"))
    tenant = make_tenant(unique("long").ljust(57, "g"), workspaces=[{"name": course.name, "role": "manager"}])
    lab.settle()
    assert lab.get(WORKSPACE, course.name)["status"]["ready"] and lab.tenant(tenant.name)["status"]["ready"]
    assert labels_of(lab.tenant(tenant.name))[metadata.WORKSPACE_ROLE + course.name] == "manager"


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("李", "u674e"),
        ("Ørsted", "Orsted"),
        ("Łukasz Weiß", "Lukasz_Weiss"),
        ("Jean-Luc", "Jean-Luc"),
        ("-" + "x" * 62 + "-y", "x" * 62),
    ],
)
def test_any_name_gives_a_valid_label_that_still_tells_it(db, name, label):
    labels = labels_of(manifests.custom_resource(fresh(make_tenant("ada", lastName=name))))
    assert labels[metadata.LAST_NAME] == label and len(label) <= names.MAX_LABEL


def test_a_longer_username_is_not_mistaken_for_ours_and_an_account_needs_no_e_mail(lab, realm):
    name, bare = unique("s1234x"), unique("bare")
    longer = realm.create_user(f"{name}5")
    before, sub = realm.admin.get_user(longer.sub), realm.admin.create_user({"username": bare, "enabled": True})
    tenants = [make_tenant(name), make_tenant(bare)]
    lab.settle()
    assert realm.admin.get_user(fresh(tenants[0]).sub)["username"] == name
    assert realm.admin.get_user(longer.sub) == before
    assert fresh(tenants[1]).sub == sub and fresh(tenants[1]).ready


def test_a_crownlabs_roster_may_have_a_plain_surname_column_umlauts_and_spaces():
    roster = "MATRICOLA,NOME,COGNOME,EMAIL\n 123456,Mia,MÜLLER,m@example.org"
    assert people(roster) == [("s123456", "m@example.org", "Mia", "MÜLLER")]


def test_a_key_with_odd_spaces_is_served_under_its_owner_and_goes_with_them(db):
    tenant, ended, spaced = make_person("ada").tenant, make_key(""), make_key("")
    keys.replace_all(actor=CLUSTER, tenant=tenant, lines=[f"{ended}\n", spaced.replace(" ", "  ")])
    assert authorized_keys.served(actor=SHELL) == f"{ended} ada\n{spaced} ada\n"
    services.suspend(actor=SHELL, tenant=tenant)
    assert authorized_keys.served(actor=SHELL) == ""
