import pytest

from tests.factories import make_person, make_workspace


@pytest.fixture
def physics(db):
    return make_workspace("physics")


@pytest.fixture
def teacher(physics):
    return make_person("tom", {"physics": "manager"})


@pytest.fixture
def student(physics):
    return make_person("ada", {"physics": "user"})


@pytest.fixture
def admin(db):
    return make_person("root", is_admin=True)
