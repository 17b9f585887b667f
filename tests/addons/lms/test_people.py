"""What Moodle and Canvas really send. Each shape is taken from the file of theirs that its test names."""

import pytest

from addons.lms import people
from addons.lms.people import CLAIM, ListedPerson
from tests.addons.lms.platform import ASSISTANT, INSTRUCTOR, LEARNER, ROLE, member

LIS = "http://purl.imsglobal.org/vocab/lis/v2/"
LOGIN = "https://www.instructure.com/canvas_user_login_id"


@pytest.mark.parametrize(
    ("roles", "role"),
    [
        # Moodle's lists have short names (lti_get_ims_role), and its launches long ones (lti_sign_jwt).
        (["Learner"], "user"),
        (["Instructor"], "manager"),
        ([LEARNER], "user"),
        (["Instructor", LIS + "person#Administrator"], "manager"),
        ([LIS + "person#Administrator"], ""),
        # Canvas (lib/lti/substitutions_helper.rb) calls an assistant an instructor too, and once had a small `i` there.
        ([ASSISTANT, INSTRUCTOR], "assistant"),
        ([INSTRUCTOR, f"{ROLE}/instructor#TeachingAssistant"], "assistant"),
        ([LIS + "institution/person#Instructor", LEARNER, LIS + "system/person#User"], "user"),
        ([LIS + "institution/person#Student", LIS + "institution/person#Administrator"], ""),
        ([LEARNER, "http://purl.imsglobal.org/vocab/lti/system/person#TestUser"], ""),
        ([f"{ROLE}#Mentor"], ""),
        ([f"{ROLE}#ContentDeveloper"], ""),
        # Sub-roles, and the names of LTI 1.1.
        ([f"{ROLE}/Learner#Instructor"], "user"),
        ([f"{ROLE}/Instructor#Lecturer"], "manager"),
        (["urn:lti:role:ims/lis/TeachingAssistant/Grader"], "assistant"),
        (["urn:lti:role:ims/lis/Learner"], "user"),
        (["urn:lti:instrole:ims/lis/Instructor", "https://example.org/roles#Instructor", None, 7], ""),
    ],
)
def test_a_role_in_any_form(roles, role):
    assert people.role_of(roles) == role


# mod/lti/service/memberships/classes/local/service/memberships.php
MOODLE = {
    "status": "Active",
    "roles": ["Learner"],
    "user_id": "42",
    "lis_person_sourcedid": "",
    "name": "Zoë Example &amp; Co",
    "given_name": "Zoë",
    "family_name": "Example &amp; Co",
    "email": "Zoe@Example.org",
    "ext_user_username": "zexample",
}
# app/serializers/lti/ims/names_and_roles_serializer.rb
CANVAS = {
    "status": "Active",
    "name": "Zoë Example",
    "given_name": "Zoë",
    "family_name": "Example",
    "email": "zoe@example.org",
    "lis_person_sourcedid": "S1234.56",
    "user_id": "535fa085-f22b",
    "lti11_legacy_user_id": "86157096483e",
    "roles": [LEARNER],
}


def only(entry, *names):
    return {name: entry[name] for name in ("status", "roles", "user_id", *names)}


@pytest.mark.parametrize(
    ("entry", "claim", "username"),
    [
        (MOODLE, "automatic", "zexample"),
        (MOODLE, "lis_person_sourcedid", ""),  # an empty ID number is sent as such
        (MOODLE | {"lis_person_sourcedid": "S1"}, "automatic", "zexample"),
        (MOODLE | {"lis_person_sourcedid": "S1"}, "lis_person_sourcedid", "s1"),
        (MOODLE | {"user_id": 42}, "user_id", "42"),
        (MOODLE, "email", "zoe@example.org"),
        (CANVAS, "automatic", "s1234.56"),
        (CANVAS, "ext_user_username", ""),
        (CANVAS | {"message": [{LOGIN: "ZExample"}]}, "canvas_user_login_id", "zexample"),
    ],
)
def test_the_admins_choice_names_the_username(entry, claim, username):
    person = people.of_member(entry, claim)
    assert (person.username, person.email, person.first_name) == (username, "zoe@example.org", "Zoë")


def test_moodle_escapes_names_as_for_a_page():
    assert people.of_member(MOODLE, "automatic").last_name == "Example & Co"


@pytest.mark.parametrize(
    ("entry", "gaps"),
    [
        # Moodle's username goes with the name, and Canvas' SIS ID too.
        (only(MOODLE, "lis_person_sourcedid", "email"), {"nameless": 1, "without_username": 1}),
        (only(CANVAS, "email"), {"nameless": 1, "without_username": 1}),
        (only(CANVAS, "name", "lis_person_sourcedid"), {"without_address": 1}),
        (only(CANVAS), {"nameless": 1, "unknown": 1}),
        (CANVAS | {"email": "not an address"}, {"without_address": 1}),
    ],
)
def test_what_a_privacy_setting_withholds_is_counted(entry, gaps):
    assert people.gaps([people.of_member(entry, "automatic")]) == gaps


@pytest.mark.parametrize(
    ("claims", "claim", "username"),
    [
        ({CLAIM + "ext": {"user_username": "zexample", "lms": "moodle-2"}}, "automatic", "zexample"),
        ({CLAIM + "lis": {"person_sourcedid": "S1"}, CLAIM + "ext": []}, "automatic", "s1"),
        ({CLAIM + "lis": {"person_sourcedid": None}}, "automatic", ""),
        ({CLAIM + "lis": {"person_sourcedid": "$Person.sourcedId"}}, "automatic", ""),
        ({CLAIM + "custom": {"canvas_user_login_id": "zexample"}}, "canvas_user_login_id", "zexample"),
        ({CLAIM + "custom": {"canvas_user_login_id": "$Canvas.user.loginId"}}, "canvas_user_login_id", ""),
    ],
)
def test_a_launch_has_the_username_in_another_place(claims, claim, username):
    assert people.of_launch({"sub": "42", CLAIM + "roles": [LEARNER], **claims}, claim).username == username


@pytest.mark.parametrize(("status", "role"), [(None, "user"), ("Active", "user"), ("Inactive", ""), ("Deleted", "")])
def test_only_the_active_get_a_place(status, role):
    assert people.of_member(member("ada", status=status), "automatic").role == role


def test_a_person_who_is_listed_twice_has_one_line_that_counts():
    listed = [
        ListedPerson("1", "", "ada@example.org", "", "", "user"),
        ListedPerson("2", "ada", "ada@example.org", "", "", "user"),
        ListedPerson("3", "ada", "", "", "", "assistant"),
        ListedPerson("4", "bob", "ada@example.org", "", "", "user"),
    ]
    rows = people.rows(listed, instructors_manage=False)
    assert [(row.line, row.gets) for row in rows if not row.skipped] == [(3, "assistant"), (4, "user")]
