import pytest

from tests.portal.install.student import Student


@pytest.fixture
def enrol(lab):
    """`enrol(quota=..., permissions=...)` is a student of a new 2-CPU course, with a sandbox."""
    return lambda **course: Student(lab, **course)
