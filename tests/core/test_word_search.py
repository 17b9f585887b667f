"""Search, on both databases and through every box and API list."""

import sys

import pytest
from django.contrib import admin
from django.db import connections
from django.db.utils import load_backend
from environ import Env

from core import word_search
from core.admin.base import ReadOnlyAdmin
from core.audit.models import AuditEntry
from portal.local.postgres import Postgres
from portal.local.state import StackFolder
from teaching.services import members
from tests.api import api_as
from tests.factories import make_person, make_workspace
from tests.pages import text_of
from tests.servers.folders import skip_if_unavailable
from tests.servers.thrift import thrifty

# First name, last name, and queries that find this person alone.
PEOPLE = [
    ("Anna", "Müller", ["muller anna", "Müller, Anna", "MÜLLER ANNA", "mueller", '"Anna Müller"', "Müller, An."]),
    ("Otto", "Muller", ["Müller otto", "mu\u0308ller; otto"]),
    ("Zoe\u0308", "Le\u0301vy", ["levy", "Zoë Lévy"]),
    ("Łukasz", "Żółć", ["lukasz zolc", "ŻÓŁĆ"]),
    ("Søren", "Kjærgård", ["soren kjaergard", "Kjærgaard", "soeren"]),
    ("Jörg", "Strauß", ["strauss", "STRAUẞ"]),
    ("Nguyễn", "Đặng", ["dang nguyen"]),
    ("İpek", "Işık", ["ipek isik", "IŞIK"]),
    ("Siobhán", "O’Brien", ["o'brien"]),
    ("Пётр", "Иванов", ["ИВАНОВ петр"]),
    ("Οδυσσέας", "Ελύτης", ["ΕΛΥΤΗΣ", "οδυσσεας"]),
    ("민준", "山田", ["山田 민준"]),
    ("100%_", r"[a-z]+\é", ["%", "_", "[a-z]+", "\\"]),
    ("Plain", "x^$|{1}*?", ["^$|{1}*?"]),
]
NOBODY = ["anna otto", "annamuller", "m.ller", "mül%", "m_ller", "é" * 500]


@pytest.fixture
def postgres(server_folder, django_db_blocker):
    """The alias of a database, under the C locale, that has the audit trail's table."""
    with skip_if_unavailable():
        server = thrifty(Postgres(StackFolder(server_folder("search"))))
    options = connections.configure_settings({"default": Env.db_url_config(server.url)})["default"]
    connections["postgres"] = connection = load_backend(options["ENGINE"]).DatabaseWrapper(options, "postgres")
    try:
        server.process.start()
        with django_db_blocker.unblock():
            with connection.schema_editor() as editor:
                editor.create_model(AuditEntry)
            yield "postgres"
            connection.close()
    finally:
        del connections["postgres"]
        server.stop()


def check_examples(database):
    rows = AuditEntry.objects.using(database)
    rows.bulk_create(AuditEntry(actor=first, name=last) for first, last, _queries in PEOPLE)
    expected = {query: [first] for first, _last, queries in PEOPLE for query in queries} | {one: [] for one in NOBODY}
    found = {
        query: [row.actor for row in word_search.matching(rows.all(), query, ("actor", "name"))] for query in expected
    }
    assert found == expected
    assert word_search.matching(rows.all(), " , \0", ("actor",)).count() == len(PEOPLE)


def test_sqlite_minds_neither_case_accents_nor_order(db):
    check_examples("default")


def test_postgresql_answers_alike(postgres):
    check_examples(postgres)


def test_a_name_is_found_by_what_it_is_written_with(db):
    letters = [one for one in map(chr, range(sys.maxunicode)) if one.lower() != one.upper()]
    letters = [one for one in letters if len(word_search.folded(one)) == 1]
    texts = ["-".join(letters[start : start + 40]) for start in range(0, len(letters), 40)]
    AuditEntry.objects.bulk_create(AuditEntry(name=text) for text in texts)
    assert [
        text for text in texts if not word_search.matching(AuditEntry.objects.filter(name=text), text, ["name"])
    ] == []


def test_every_box_and_list_searches_so(course, client):
    make_workspace("optics", prettyName="Müller und Anna")
    for name in ("am", "blocked"):
        course.join(name, first_name="Anna", last_name="Müller")
    members.change(**course.as_teacher, action="remove", names=["blocked"], block=True)
    course.load("Email,First name,Last name\nnew@example.org,Anna,Müller", notify=False)
    client.force_login(make_person("root", is_admin=True))
    api = api_as()
    pages = [f"/workspaces/physics/members/{tab}" for tab in ("", "invited/", "blocked/")] + ["/workspaces/"]
    pages += [f"/admin/{name}/" for name in ("tenants/tenant", "workspaces/workspace", "enrolment/membership")]
    lists = ["tenants/", "workspaces/", "workspaces/physics/members/", "workspaces/physics/invitations/"]
    for query, found in (("muller, anna", True), ("muller, otto", False)):
        for page in pages:
            assert ("Müller" in text_of(client.get(page, {"q": query}))) == found, page
        for route in lists:
            assert bool(api.get(f"{route}?search={query}").json()["results"]) == found, route
    assert all(isinstance(screen, ReadOnlyAdmin) for screen in admin.site._registry.values())
