"""Reading a course's members and groups from its platform: whole, or not at all."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode

import requests
from django.utils import timezone
from django.utils.translation import gettext as _
from pylti1p3.exception import LtiException
from pylti1p3.registration import Registration
from pylti1p3.service_connector import ServiceConnector

from addons.lms import hosts, keys, people
from addons.lms.client import PlatformFault, PlatformSession, absolute, document
from addons.lms.models import CourseLink, Platform, UsernameClaim
from addons.lms.people import ListedPerson, part, text

MEMBERS_SCOPE = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"
GROUPS_SCOPE = "https://purl.imsglobal.org/spec/lti-gs/scope/contextgroup.readonly"
_MEDIA_TYPES = {
    "members": "application/vnd.ims.lti-nrps.v2.membershipcontainer+json",
    "groups": "application/vnd.ims.lti-gs.v1.contextgroupcontainer+json",
    "sets": "application/vnd.ims.lti-gs.v1.contextgroupcontainer+json",
}
MAX_ENTRIES, MAX_PAGES = 20_000, 1000
PAGE_SECONDS, WORKER_SECONDS = 40, 300  # for one course, while a person waits and while nobody does


@dataclass
class CourseListing:
    """`people` are those who get a place."""

    at: datetime  # when the reading began
    people: list[ListedPerson]
    context_id: str = ""
    title: str = ""
    pages: int = 1


@dataclass
class CourseGroups:
    sets: dict[str, str] = field(default_factory=dict)  # names by ID
    groups: dict[str, tuple[str, set[str]]] = field(default_factory=dict)  # by ID: the name, and the sets it is in


class PlatformReader(ServiceConnector):
    """It keeps its tokens and its connection, so use one for all of a platform's courses that are due."""

    def __init__(self, platform: Platform, seconds: float = PAGE_SECONDS) -> None:
        self.platform, self.session = platform, PlatformSession(hosts.of(platform), seconds)
        self.tokens: dict[str, str] = {}
        private, public = keys.current()
        registration = Registration().set_issuer(platform.issuer).set_client_id(platform.client_id)
        registration.set_auth_token_url(platform.token_url).set_tool_private_key(private).set_tool_public_key(public)
        super().__init__(registration, self.session)

    def __enter__(self) -> "PlatformReader":
        return self

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        self.session.close()

    def _get_cached_access_token(self, scope_key: str) -> str | None:
        return self.tokens.get(scope_key)

    def _cache_access_token(self, scope_key: str, access_token: str, expires_in: float) -> None:
        self.tokens[scope_key] = access_token

    def token(self, scope: str) -> str:
        try:
            token = self.get_access_token([scope])
        except (LtiException, LookupError, TypeError, AttributeError, RecursionError):
            token = ""
        if not isinstance(token, str) or not re.fullmatch("[!-~]+", token):
            raise PlatformFault(_("The platform’s answer holds no access token."))
        return token

    def _get(self, url: str, scope: str, accept: str) -> requests.Response:
        if reason := hosts.why_not(url, self.session.allowed):
            raise PlatformFault(reason, lasting=True)
        paused_until = Platform.objects.filter(pk=self.platform.pk).values_list("paused_until", flat=True).first()
        if paused_until and (left := (paused_until - timezone.now()).total_seconds()) > 0:
            raise PlatformFault(
                _("The platform has had too many requests, and asks the portal to wait."), retry_after=left
            )
        was_kept = bool(self.tokens)
        try:
            return self.session.get(url, headers={"Authorization": f"Bearer {self.token(scope)}", "Accept": accept})
        except PlatformFault as fault:
            if fault.retry_after:
                until = timezone.now() + timedelta(seconds=fault.retry_after)
                Platform.objects.filter(pk=self.platform.pk).update(paused_until=until)
            if fault.status != 401 or not was_kept:
                raise
        self.tokens.clear()  # it has run out meanwhile
        return self._get(url, scope, accept)

    def _pages(self, url: str, scope: str, key: str) -> Iterator[dict[str, Any]]:
        """Each has a list of objects under `key`."""
        seen: set[str] = set()
        entries = 0
        while url:
            if url in seen or len(seen) == MAX_PAGES:
                raise PlatformFault(_("The pages of the platform’s list do not come to an end."))
            seen.add(url)
            answer = self._get(url, scope, _MEDIA_TYPES[key])
            page = document(answer)
            if not isinstance(page.get(key), list) or not all(isinstance(entry, dict) for entry in page[key]):
                raise PlatformFault(_("Page %d of the platform’s list is broken.") % len(seen))
            if (entries := entries + len(page[key])) > MAX_ENTRIES:
                raise PlatformFault(_("The platform’s list has more than %d entries.") % MAX_ENTRIES)
            yield page
            url = next_page(answer, page)

    def members(self, link: CourseLink) -> CourseListing:
        listing, claim = CourseListing(timezone.now(), [], pages=0), self.platform.username_claim
        query = {"groups": "true"} if link.groups_url else {}
        if claim == UsernameClaim.CANVAS_LOGIN:
            # Canvas gives logins only for a resource link, and takes the course's own ID for one.
            pages = self._pages(link.memberships_url, MEMBERS_SCOPE, "members")
            query["rlid"] = link.context_id or text(part(next(pages), "context").get("id"))
        for page in self._pages(with_query(link.memberships_url, query), MEMBERS_SCOPE, "members"):
            listing.pages += 1
            if not all(isinstance(member.get("roles"), list) for member in page["members"]):
                raise PlatformFault(_("Page %d of the platform’s list is broken.") % listing.pages)
            listing.people += [one for member in page["members"] if (one := people.of_member(member, claim)).role]
            listing.context_id = text(part(page, "context").get("id")) or listing.context_id
            listing.title = text(part(page, "context").get("title")).replace("&amp;", "&") or listing.title
        if not listing.people:
            raise PlatformFault(_("The platform lists nobody in this course. Perhaps the course is over, or hidden."))
        return listing

    def groups(self, link: CourseLink) -> CourseGroups:
        found = CourseGroups()
        for page in self._pages(link.group_sets_url, GROUPS_SCOPE, "sets"):
            found.sets |= {text(one.get("id")): text(one.get("name")) for one in page["sets"] if text(one.get("id"))}
        for page in self._pages(link.groups_url, GROUPS_SCOPE, "groups"):
            for group in page["groups"]:
                several = group.get("set_ids")
                sets = {text(one) for one in (several if isinstance(several, list) else [group.get("set_id")])}
                found.groups[text(group.get("id"))] = (text(group.get("name"), 200) or text(group.get("id")), sets)
        return found


def with_query(url: str, query: dict[str, str]) -> str:
    return f"{url}{'&' if '?' in url else '?'}{urlencode(query)}" if query else url


def next_page(answer: requests.Response, page: dict[str, Any]) -> str:
    """The library finds only a quoted `rel="next"`, and a page that is overlooked would look like people who left."""
    header = answer.headers.get("Link", "")
    for target, parameters in re.findall(r"<([^<>]*)>([^<]*)", header):
        relation = re.search(r"""\brel\s*=\s*(?:["']([^"']*)|(\w+))""", parameters.lower())
        if relation and "next" in (relation[1] or relation[2] or "").split():
            return absolute(answer.url, target.strip())
    if re.search(r"""\brel\s*=\s*["']?next\b""", header.lower()):
        raise PlatformFault(_("The platform’s link to the next page of its list is broken."))
    return absolute(answer.url, page["next"]) if page.get("next") and isinstance(page["next"], str) else ""
