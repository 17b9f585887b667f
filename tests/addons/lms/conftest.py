from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

import pytest

from addons.lms import keys, launches
from addons.lms.models import CourseLink
from addons.lms.services import links, platforms, sync
from core.actor import SHELL
from tests.addons.lms.platform import DemoPlatform, Server, key_pair, member
from tests.course import Course
from tests.factories import make_person


@pytest.fixture
def unregistered(db, settings, monkeypatch):
    """A platform that knows the portal's key. Making a new key for each test would take longer than most of them."""
    monkeypatch.setattr(keys, "generate_key_pair", lambda size: key_pair("tool"))
    launches.key_sets.clear()
    with DemoPlatform(settings.PORTAL_URL) as platform:
        platform.tool_keys = {"keys": keys.published()}
        yield platform


@pytest.fixture
def platform(unregistered):
    unregistered.row = platforms.create(actor=SHELL, fields=unregistered.fields)
    return unregistered


@pytest.fixture
def elsewhere():
    """A second server of the test's own, which is not among the platform's hosts."""
    with Server() as server:
        yield server


@dataclass
class LinkedCourse(Course):
    platform: DemoPlatform = None

    @property
    def link(self):
        return CourseLink.objects.get(workspace=self.workspace)

    def point_at(self, url, **more):
        fields = {"platform": self.platform.row.name, "membershipsUrl": url, **more}
        links.link_by_address(actor=SHELL, workspace=self.workspace, fields=fields)

    def sync(self, *members, **options):
        """A member is a username, or a whole entry."""
        if members:
            self.platform.members = [member(one) if isinstance(one, str) else one for one in members]
        return sync.sync_now(**self.as_teacher, **options)

    def enrol(self, *usernames):
        for username in usernames:
            make_person(username)
        assert self.sync(*usernames).error == ""


@pytest.fixture
def linked(platform):
    course = LinkedCourse.make()
    course.platform = platform
    course.point_at(platform.members_url)
    return course


def begin_launch(client, platform, username):
    """As a browser does, up to the form that the platform has it post."""
    onward = client.get(platform.login_url(username))
    assert onward.url.startswith(f"{platform.url}/auth?")
    return platform.answer(dict(parse_qsl(urlsplit(onward.url).query)))


def launch(client, platform, username):
    return client.post("/lti/launch/", begin_launch(client, platform, username), follow=True)
