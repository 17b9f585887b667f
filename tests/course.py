"""A course with its teacher, as the tests of managers' work need it."""

from dataclasses import dataclass

import pytest

from core.actor import SHELL
from teaching.rosters import services as roster
from tenants.enrolment.models import Membership
from tenants.models import Account
from tests.factories import actor_of, make_person, make_workspace
from workspaces.models import Workspace


@dataclass
class Course:
    workspace: Workspace
    teacher: Account

    @classmethod
    def make(cls, name="physics", mode="withApproval"):
        return cls(make_workspace(name, mode), make_person(f"{name}-teacher", {name: "manager"}))

    @property
    def as_teacher(self):
        return {"actor": actor_of(self.teacher), "workspace": self.workspace}

    @property
    def roles(self):
        """Everyone's but the teacher's, by username."""
        others = Membership.objects.filter(workspace=self.workspace).exclude(tenant__sub=self.teacher.sub)
        return dict(others.values_list("tenant__username", "role"))

    @property
    def shown_roles(self):
        others = Membership.objects.filter(workspace=self.workspace).exclude(tenant__sub=self.teacher.sub)
        return {one.tenant.username: one.shown_role for one in others}

    @property
    def invited(self):
        return sorted(map(str, self.workspace.invitations.all()))

    def join(self, username, role="user", **claims):
        return make_person(username, {self.workspace.name: role}, **claims)

    def preview(self, text, **options):
        return roster.preview(**self.as_teacher | options, rows=roster.read(text).rows)

    def load(self, text, **options):
        return roster.apply(**self.as_teacher | options, rows=roster.read(text).rows)

    def fill(self, count, stem="s"):
        self.load(class_list(count, stem), actor=SHELL)


def class_list(count, stem="s"):
    lines = (f"{stem}{number:05},{stem}{number:05}@example.org,Test,Person" for number in range(count))
    return "\n".join(["Username,Email,First name,Last name", *lines])


def actions(plan):
    return [(step.person.username or step.person.email, step.action) for step in plan.steps if str(step.person)]


@pytest.fixture
def course(db):
    return Course.make()
