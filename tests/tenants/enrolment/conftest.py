import pytest

from tests.tenants.enrolment.course import Course


@pytest.fixture
def course(db):
    return Course.make()
