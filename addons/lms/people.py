"""A person as a platform describes them, in a member list or in a launch. Pure."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from addons.lms.models import UsernameClaim
from core.errors import Refused
from core.text import clean_email, printable
from teaching.rosters.files import Row
from teaching.rosters.files.cells import split_name
from tenants.enrolment.models import ShownRole

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
_CANVAS_LOGIN = "https://www.instructure.com/canvas_user_login_id"
# A role in the course: long, as LTI 1.1 wrote it, or short. Roles in the institution or the system do not match.
_COURSE_ROLE = re.compile(
    r"(?:https?://purl\.imsglobal\.org/vocab/lis/v2/membership[#/]|urn:lti:role:ims/lis/)?([\w#/]+)"
)


class ListedPerson(NamedTuple):
    """Whatever the platform withholds is empty. `role` is a `ShownRole`, or empty for someone who gets no place."""

    user_id: str
    username: str
    email: str
    first_name: str
    last_name: str
    role: str
    groups: Sequence[str] = ()


def text(value: object, limit: int = 255) -> str:
    """An ID may be a number."""
    return printable(str(value), limit) if isinstance(value, str) or type(value) is int else ""


def part(holder: object, name: str) -> Mapping[str, Any]:
    """An object inside a message. PHP writes an empty one as a list."""
    found = holder.get(name) if isinstance(holder, Mapping) else None
    return found if isinstance(found, Mapping) else {}


def role_of(roles: Iterable[object]) -> str:
    """Canvas calls a teaching assistant an instructor too, so that is looked for first."""
    given = [role.strip().lower() for role in roles if isinstance(role, str)]
    if any(role.endswith("#testuser") for role in given):
        return ""
    paths = [re.split("[#/]", found[1]) for role in given if (found := _COURSE_ROLE.fullmatch(role))]
    if any(name.startswith("teachingassistant") for path in paths for name in path):
        return ShownRole.ASSISTANT.value
    principal = {path[0] for path in paths}
    if "instructor" in principal:
        return ShownRole.MANAGER.value
    return ShownRole.USER.value if "learner" in principal else ""


def of_member(member: Mapping[str, Any], claim: str) -> ListedPerson:
    """One entry of Names and Role Provisioning. Without a status it is active."""
    messages = member.get("message")
    message = messages[0] if isinstance(messages, list) and messages and isinstance(messages[0], Mapping) else {}
    is_active = text(member.get("status")).lower() not in ("inactive", "deleted")
    enrolments = member.get("group_enrollments")
    groups = (
        [text(one.get("group_id")) for one in enrolments if isinstance(one, Mapping)]
        if isinstance(enrolments, list)
        else []
    )
    said = {**member, UsernameClaim.CANVAS_LOGIN.value: message.get(_CANVAS_LOGIN)}
    return _person(said, claim, role_of(member["roles"]) if is_active else "")._replace(groups=groups)


def of_launch(claims: Mapping[str, Any], claim: str) -> ListedPerson:
    """A launch has the same facts as a member list, in other places."""
    custom = text(part(claims, CLAIM + "custom").get(UsernameClaim.CANVAS_LOGIN))
    said = {
        **claims,
        "user_id": claims.get("sub"),
        "ext_user_username": part(claims, CLAIM + "ext").get("user_username"),
        "lis_person_sourcedid": part(claims, CLAIM + "lis").get("person_sourcedid"),
        "canvas_user_login_id": claims.get(_CANVAS_LOGIN) or custom,
    }
    roles = claims.get(CLAIM + "roles")
    return _person(said, claim, role_of(roles if isinstance(roles, list) else []))


def _person(said: Mapping[str, Any], claim: str, role: str) -> ListedPerson:
    def value(name: str) -> str:
        """Canvas leaves a variable that it cannot fill as it is, and Moodle escapes text as for a page."""
        found = text(said.get(name)).replace("&amp;", "&")
        return "" if found.startswith("$") else found

    email = ""
    with suppress(Refused):
        email = clean_email("email", value("email"))
    sources = (UsernameClaim.EXT_USERNAME, UsernameClaim.SOURCED_ID) if claim == UsernameClaim.AUTOMATIC else (claim,)
    username = email if claim == UsernameClaim.EMAIL else next(filter(None, map(value, sources)), "")
    first, last = value("given_name"), value("family_name")
    if not first and not last:
        first, last = split_name(value("name"), last_first=False)
    return ListedPerson(value("user_id"), username.lower(), email, first, last, role)


def rows(people: Sequence[ListedPerson], *, instructors_manage: bool) -> list[Row]:
    """As a roster's lines, one for each of `people` in turn. Of two lines for one person, the higher role counts."""
    usernames: dict[str, int] = {}
    addresses: dict[str, int] = {}
    found = {}
    by_rank = sorted(
        enumerate(people, 1), key=lambda pair: (not pair[1].username, ShownRole.values.index(pair[1].role))
    )
    for line, one in by_rank:
        skipped = problem = None
        if one.role == ShownRole.MANAGER and not instructors_manage:
            skipped = _("An instructor. This link does not make them managers.")
        elif not one.username and not one.email:
            problem = _("The platform gives neither a username nor an e-mail address for this person.")
        elif earlier := usernames.get(one.username) if one.username else addresses.get(one.email):
            skipped = _("Already on line %d.") % earlier
        else:
            usernames[one.username], addresses[one.email] = line, line
        names = (one.username or None, one.email or None, one.first_name or None, one.last_name or None)
        is_login = bool(one.email) and one.username == one.email
        found[line] = Row(line, *names, skipped=skipped, problem=problem, email_is_login=is_login, gets=one.role)
    return [found[line] for line in sorted(found)]


def gaps(people: Iterable[ListedPerson]) -> dict[str, int]:
    """For how many people the platform withholds what."""
    counts: Counter[str] = Counter()
    for one in people:
        counts["nameless"] += not (one.first_name or one.last_name)
        counts["without_address"] += bool(one.username) and not one.email
        counts["without_username"] += bool(one.email) and not one.username
        counts["unknown"] += not (one.username or one.email)
    return dict(+counts)
