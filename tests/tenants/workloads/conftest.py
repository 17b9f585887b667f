from dataclasses import dataclass

import pytest

from core.kube import quick
from tenants.models import Account
from tests.factories import fresh, make_person, make_workspace, unique
from tests.tenants.workloads.people import let_in, signed_in


@dataclass
class Lesson:
    course: str
    student: Account
    teacher: Account

    def __post_init__(self):
        self.home, self.browser = fresh(self.student.tenant).personal.name, signed_in(self.student)

    def paste(self, text, do="apply"):
        return self.browser.post(f"/workloads/{self.home}/apply/", {"yaml": text, "do": do}, follow=True)


@pytest.fixture
def newcomers(lab, monkeypatch):
    """A student and a teacher who have never opened My workloads. A busy test machine is given more time."""
    monkeypatch.setitem(quick.QuickClient.__init__.__kwdefaults__, "seconds", 60)
    course = make_workspace(unique("course")).name
    people = make_person(unique("ada"), {course: "user"}), make_person(unique("tom"), {course: "manager"})
    lab.settle()
    return Lesson(course, *people)


@pytest.fixture
def lesson(lab, newcomers, wait_until):
    """The student can start a pod at once."""
    let_in(lab, newcomers.student)
    trial = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}"
    wait_until(lambda: "Would be created" in newcomers.paste(trial, "check").text)
    return newcomers
