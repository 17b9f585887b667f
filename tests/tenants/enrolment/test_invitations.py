import socket
from datetime import timedelta

import pytest
from django.db.models import F

from core.actor import SHELL
from core.keycloak import client as keycloak
from core.keycloak.usernames import UsernamePolicy
from core.mail.models import Mail
from core.pause import Pause
from core.sync import lifecycle
from teaching.rosters import services as roster
from teaching.services import members
from tenants.accounts.sign_in import SignInRefused
from tenants.enrolment import invitation_worker
from tenants.enrolment.models import Invitation
from tests.course import actions
from tests.factories import make_person, make_tenant
from workspaces import services as workspaces

ADA = "Username,Email\ns1,ada@uni.example"


def test_a_username_is_taken_up_in_any_case(course):
    course.load("s123")
    make_person("S123")
    assert (course.roles, course.invited) == ({"S123": "user"}, [])


def test_an_address_is_taken_up_in_any_case_once_it_is_verified(course):
    course.load("Ada.Rossi@Example.org")
    make_person("ada", email="ada.rossi@example.org", email_verified=False)
    invitation_worker.run()
    assert course.roles == {}
    make_person("ada", email="ADA.rossi@example.org")
    assert (course.roles, course.invited) == ({"ada": "user"}, [])


def test_an_address_typed_into_a_profile_matches_no_roster(course):
    make_person("eve")
    make_person("eve", email="ada@uni.example", email_verified=False)
    course.load("ada@uni.example\neve@example.org")
    invitation_worker.run()
    assert (course.roles, course.invited) == ({}, ["ada@uni.example", "eve@example.org"])


def test_an_address_that_two_people_share_matches_neither(course):
    make_person("one", email="family@example.org")
    make_person("two", email="family@example.org")
    course.load("family@example.org")
    invitation_worker.run()
    assert course.roles == {}


def test_an_address_stands_in_for_a_username_only_if_keycloak_has_no_such_account(course):
    course.load(ADA)
    make_person("ada", email="ada@uni.example")
    assert course.roles == {}
    Invitation.objects.update(no_such_account=True)
    invitation_worker.run()
    assert course.roles == {"ada": "user"}
    assert actions(course.preview(ADA, sync=True)) == [("s1", "unchanged")]


def test_a_managers_place_goes_to_the_username_alone(course):
    roster.add(**course.as_teacher, people=ADA, role="manager")
    Invitation.objects.update(no_such_account=True)
    make_person("ada", email="ada@uni.example")
    make_person("s1")
    assert course.roles == {"s1": "manager"}


def test_an_invitation_opens_a_closed_sign_up(course, settings):
    settings.PORTAL_OPEN_SIGN_UP = False
    course.load("s1\nada@uni.example")
    for username, claims in (("s2", {}), ("eve", {"email": "ada@uni.example", "email_verified": False})):
        with pytest.raises(SignInRefused):
            make_person(username, **claims)
    make_person("s1")
    assert course.roles == {"s1": "user"}


def test_an_invitation_counts_for_nothing_until_its_workspace_is_restored(course, settings):
    course.load("s1\ns2@example.org")
    workspaces.set_archived(actor=SHELL, workspace=course.workspace, archived=True)
    make_person("s1")
    settings.PORTAL_OPEN_SIGN_UP = False
    with pytest.raises(SignInRefused):
        make_person("s2")
    workspaces.set_archived(actor=SHELL, workspace=course.workspace, archived=False)
    lifecycle.delete(actor=SHELL, row=course.workspace)
    invitation_worker.run()
    assert course.roles == {} and not Mail.objects.filter(template="invited")
    lifecycle.restore(actor=SHELL, row=course.workspace)
    invitation_worker.run()
    assert course.roles == {"s1": "user"}


def test_a_tenant_that_an_admin_makes_later_gets_its_place(course):
    course.load("s1\nbo@example.org")
    make_tenant("s1")
    make_tenant("bo")
    invitation_worker.run()
    assert course.roles == {"s1": "user", "bo": "user"}


def test_an_invitation_demotes_nobody_and_passes_no_block(course):
    course.join("tutor", "manager", email_verified=False)
    course.join("eve", email_verified=False)
    course.load("tutor@example.org\neve@example.org")
    members.change(**course.as_teacher, action="remove", names=["eve"], block=True)
    make_person("tutor")
    make_person("eve")
    assert (course.roles, course.invited) == ({"tutor": "manager"}, [])


def test_newcomers_get_one_mail_unless_the_teacher_declines(course):
    make_person("known")
    course.load("known\nnew@example.org")
    course.load("quiet@example.org", notify=False)
    invitation_worker.run()
    invitation_worker.run()
    mails = Mail.objects.order_by("to")
    assert [(mail.to, mail.subject) for mail in mails] == [
        ("known@example.org", "You were added to Physics"),
        ("new@example.org", "You are invited to Physics"),
    ]


def test_look_ups_outlast_an_outage_and_a_username_that_keycloak_fails_for(course, settings, monkeypatch):
    def a_minute_later():
        Invitation.objects.update(lookup_due=F("lookup_due") - timedelta(seconds=61))
        invitation_worker.run()

    def user_named(_self, name):
        if name == "twice":
            raise keycloak.KeycloakFault("Two accounts have this username.", 500)
        return keycloak.User("id", name, "ada@example.org", "Ada", "Bo", True, True) if name == "ada" else None

    monkeypatch.setattr(keycloak, "_pause", Pause())
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings.PORTAL_KEYCLOAK_URL = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        settings.PORTAL_KEYCLOAK_SYNC_CLIENT_SECRET = "secret"
        course.load("Username,Email\ntwice,\nada,\nnew,new@example.org")
        invitation_worker.run()
    assert Invitation.objects.filter(no_such_account=False).exclude(lookup_due=None).count() == 3
    assert not Mail.objects.exists()

    monkeypatch.setattr(keycloak.Keycloak, "user_named", user_named)
    monkeypatch.setattr(UsernamePolicy, "openings", [])
    monkeypatch.setattr(UsernamePolicy, "openings_for", lambda *_: [])
    a_minute_later()
    a_minute_later()
    assert (course.roles, course.invited) == ({"ada": "user"}, ["new", "twice"])
    mails = sorted(Mail.objects.values_list("to", "template"))
    assert mails == [("ada@example.org", "added"), ("new@example.org", "invited")]
