import pytest

from tests.addons.apps.classroom import Classroom
from tests.addons.apps.factories import DOMAIN, make_app
from tests.factories import make_person, make_workspace, quota


@pytest.fixture
def physics(db, settings):
    settings.PORTAL_APPS_DOMAIN = DOMAIN
    return make_workspace("physics", quota=quota("4", "8Gi", 2))


@pytest.fixture
def notebook(physics):
    return make_app(physics)


@pytest.fixture
def teacher(physics):
    return make_person("tom", {"physics": "manager"})


@pytest.fixture
def student(physics):
    return make_person("ada", {"physics": "user"})


@pytest.fixture
def classroom(lab, settings):
    settings.PORTAL_APPS_DOMAIN = DOMAIN
    return Classroom(lab)
