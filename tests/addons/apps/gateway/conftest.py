import pytest

from portal.local.state import StackFolder
from tests.addons.apps.gateway.app import running_app
from tests.addons.apps.gateway.site import GatewaySite, Person, add_pod, add_service
from tests.factories import make_person, make_workspace, unique
from tests.tenants.workloads.people import let_in


@pytest.fixture(scope="module")
def _gateway(server_folder, django_db_setup):
    with GatewaySite(StackFolder(server_folder("gateway"))) as site:
        yield site


@pytest.fixture
def site(_gateway, lab, settings):
    for name, value in _gateway.settings.items():
        setattr(settings, name, value)
    _gateway.is_up = True
    yield _gateway
    with _gateway.turn:
        _gateway.is_up = False
    assert "Traceback" not in _gateway.process.output()


@pytest.fixture
def app():
    with running_app() as running:
        yield running


@pytest.fixture
def course(db):
    return make_workspace(unique("course"))


@pytest.fixture
def students(site, lab, course, app):
    """`students(2)` are signed in. Each has a Service `web`, whose pod is `app`."""

    def make(count):
        accounts = [make_person(unique("student"), {course.name: "user"}) for _ in range(count)]
        let_in(lab, *accounts)
        people = [Person(site, account) for account in accounts]
        for person in people:
            add_service(lab, person.namespace)
            add_pod(lab, person.namespace, app.port)
        return people

    return make


@pytest.fixture
def ada(students):
    """She has opened her app."""
    [person] = students(1)
    assert "Hello from the pod" in person.open().text
    return person
