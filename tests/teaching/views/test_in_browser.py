"""A teacher's flows on the whole system: real Keycloak, worker and cluster."""

import pytest
from playwright.sync_api import expect

from tests.accessibility import assert_accessible
from tests.browser import sign_in
from tests.factories import quota, unique


@pytest.fixture
def taught(portal, page):
    """The name of a closed workspace, with `page` signed in as its manager."""
    name, teacher = unique("taught"), unique("lecturer")
    portal.realm.create_user(teacher)
    sign_in(page, portal, teacher)
    portal.api.post("workspaces/", json={"name": name, "prettyName": "Optics", "quota": quota()}).raise_for_status()
    portal.api.put(f"workspaces/{name}/members/{teacher}/", json={"role": "manager"}).raise_for_status()
    return name


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("main").get_by_role("link", name=name).first.click()


def test_a_teacher_imports_a_class_and_gets_it_ready(portal, page, new_page, taught, wait_until):
    known, later = unique("pupil"), unique("pupil")
    portal.realm.create_user(known, last_name="Hidden")
    portal.realm.create_user(f"{later}-lookalike")
    roster = f"Nome;Cognome;Username;Voto\nNicolò;Müller;{known.upper()};30\nAda;Rossi;{later};28\nBo;Nobody;;18\n"

    page.goto(f"{portal.url}/workspaces/{taught}/import/")
    assert_accessible(page)
    upload = {"name": "class.csv", "mimeType": "text/csv", "buffer": roster.encode("cp1252")}
    page.get_by_label("Roster file").set_input_files(upload)
    press(page, "Preview")
    follow(page, "Change columns")
    assert_accessible(page)
    press(page, "Preview")
    expect(page.get_by_role("row", name="Nicolò Müller")).to_contain_text("Invite")
    expect(page.get_by_role("row", name="Bo Nobody")).to_contain_text("neither a username nor")
    assert_accessible(page)
    press(page, "Import")

    # The worker finds the one whom Keycloak has, and the page follows by itself.
    expect(page.get_by_text("2 of 2 have their namespace")).to_be_visible()
    expect(page.get_by_text("1 invited person is set up")).to_be_visible()
    assert_accessible(page)
    assert portal.api.get(f"tenants/{known}/").json()["status"]["personalNamespace"]["created"]
    assert portal.api.get(f"tenants/{later}-lookalike/").status_code == 404

    follow(page, "See who is ready")
    expect(page.get_by_role("listitem").filter(has_text="Nicolò Müller")).to_contain_text("Never signed in")
    assert_accessible(page)
    press(page, "Send reminders")
    wait_until(lambda: list(portal.mail_folder.glob(f"*_{known}-at-*get-ready*")))

    portal.realm.create_user(later)
    sign_in(new_page(), portal, later)
    assert portal.api.get(f"workspaces/{taught}/members/{later}/").json()["role"] == "user"

    follow(page, "Import")
    page.get_by_label("Or paste a list").fill(later)
    press(page, "Preview")
    follow(page, "Sync")
    expect(page.get_by_role("row", name="Nicolò Müller")).to_contain_text("Remove")
    page.get_by_label("type how many").fill("1")
    press(page, "Import and remove 1")
    assert portal.api.get(f"workspaces/{taught}/members/{known}/").status_code == 404


def test_a_student_joins_by_link_and_stays_out_once_blocked(portal, page, new_page, taught):
    name, student = unique("pupil"), new_page()
    portal.realm.create_user(name)
    page.goto(f"{portal.url}/workspaces/{taught}/settings/")
    press(page, "Make a link")
    assert_accessible(page)
    link = page.locator(".command code").inner_text()
    sign_in(student, portal, name)
    student.goto(link)
    assert_accessible(student)
    press(student, "Join")

    follow(page, "Members")
    follow(page, "Add people")
    assert_accessible(page)
    page.get_by_label("Usernames or e-mail").fill(f"{unique('guest')}@example.org")
    press(page, "Add")
    page.get_by_label(f"Tick {name}").check()
    assert_accessible(page)
    press(page, "Remove")
    expect(page.get_by_text("No other course")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Also block").check()
    press(page, "Remove")
    student.goto(link)
    expect(student.get_by_text("Only its managers can let you back in")).to_be_visible()

    follow(page, "Invited")
    assert_accessible(page)
    follow(page, "Blocked")
    assert_accessible(page)
    press(page, f"Lift block {name}")
    student.reload()
    press(student, "Join")
    assert portal.api.get(f"workspaces/{taught}/members/{name}/").json()["role"] == "user"
