"""The rights of a kubectl shell, tried with its real token."""

from datetime import timedelta

import pytest

from addons.apps.models import AppEnding, AppInstance
from addons.apps.reconciler.instances import InstanceReconciler
from core.actor import SHELL
from core.errors import Forbidden
from core.kube import kinds
from core.kube.client import Client
from tenants import services as tenants
from tenants.credentials import services as credentials
from tenants.enrolment import services as enrolment
from tenants.workloads import sharing
from tests.addons.apps.factories import make_app, start
from tests.factories import actor_of, fresh, make_person, unique
from tests.teaching.assignments.engine.project import Project


@pytest.fixture
def shell(classroom):
    return make_app(classroom.workspace, "shell", "kubectl")


@pytest.fixture
def working(classroom, wait_until):
    """The token of a shell that has been started, once it works."""

    def token(instance):
        found = classroom.token_of(instance)
        wait_until(lambda: classroom.lets_in(found, instance.namespace.name))
        return found

    return token


def rules_of(cluster, namespace, token):
    review = {"spec": {"namespace": namespace}}
    answer = cluster.request("POST", "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", review, token=token)
    return sorted(map(repr, answer.json()["status"]["resourceRules"]))


def test_it_has_its_starters_rights_in_one_namespace_for_one_run(classroom, shell, working, wait_until, settings):
    tenants.update(actor=SHELL, tenant=classroom.ada.tenant, changes={"createSandbox": True})
    instance = classroom.start(shell)
    token, tenant = working(instance), fresh(instance.tenant)
    account = kinds.SERVICE_ACCOUNT.path(tenant.token_account, settings.PORTAL_TOKEN_NAMESPACE)
    own = classroom.cluster.post(f"{account}/token", {"spec": {}})["status"]["token"]
    assert rules_of(classroom.cluster, classroom.namespace, token) == rules_of(
        classroom.cluster, classroom.namespace, own
    )
    assert classroom.lets_in(own, tenant.sandbox.name) and not classroom.lets_in(token, tenant.sandbox.name)
    assert classroom.pod(instance)["spec"]["serviceAccountName"] == instance.account != tenant.token_account
    assert classroom.lab.plan() == []

    classroom.stop(instance)
    wait_until(lambda: not classroom.lets_in(token, classroom.namespace))
    working(classroom.start(shell))
    assert not classroom.lets_in(token, classroom.namespace)
    wait_until(lambda: len(classroom.listed(kinds.SERVICE_ACCOUNT, instance)) == 1)


def test_any_other_app_gets_no_token(classroom):
    instance = classroom.start()
    assert classroom.pod(instance)["spec"]["automountServiceAccountToken"] is False
    assert classroom.listed(kinds.ROLE_BINDING, instance) == []


def test_it_ends_when_a_share_ends_or_tokens_are_revoked(classroom, shell, working, wait_until):
    owner = {"actor": actor_of(classroom.ada), "tenant": classroom.ada.tenant}
    course = classroom.workspace.name

    def share_for_a_while():
        sharing.start(**owner, workspace_name=course, length=timedelta(hours=1), may_write=True)
        classroom.lab.settle()
        assert not classroom.look(instance).stopped_at
        sharing.end(**owner, workspace_name=course)

    for lose_access in (share_for_a_while, lambda: credentials.revoke_tokens(**owner)):
        instance = classroom.start(shell)
        token = working(instance)
        lose_access()
        classroom.lab.settle()
        assert classroom.look(instance).ending == AppEnding.ACCESS_CHANGED
        wait_until(lambda token=token: not classroom.lets_in(token, classroom.namespace))


def test_it_ends_when_one_of_the_staff_of_a_share_goes(classroom, shell, working, wait_until):
    course = classroom.workspace.name
    _stays, goes = (make_person(unique("tom"), {course: "manager"}) for _ in range(2))
    owner = {"actor": actor_of(classroom.ada), "tenant": classroom.ada.tenant}
    sharing.start(**owner, workspace_name=course, length=timedelta(hours=1), may_write=True)
    instance = classroom.start(shell)
    taken = working(instance)
    assert not classroom.look(instance).stopped_at
    enrolment.set_role(actor=SHELL, tenant=goes.tenant, workspace_name=course, role="user")
    assert classroom.look(instance).ending == AppEnding.ACCESS_CHANGED
    wait_until(lambda: not classroom.lets_in(taken, classroom.namespace))


def test_it_ends_with_its_starters_binding_even_if_the_database_has_forgotten_it(classroom, shell, working, wait_until):
    token = working(classroom.start(shell))
    AppInstance.objects.all().delete()
    tenants.suspend(actor=SHELL, tenant=classroom.ada.tenant)
    classroom.lab.settle()
    wait_until(lambda: not classroom.lets_in(token, classroom.namespace))

    tenants.resume(actor=SHELL, tenant=classroom.ada.tenant)
    token = working(classroom.start(shell))
    AppInstance.objects.all().delete()
    InstanceReconciler().resync(Client())
    wait_until(lambda: not classroom.lets_in(token, classroom.namespace))


def test_whoever_leaves_a_team_keeps_nothing_by_a_teammates_shell(classroom, working, wait_until):
    project = Project(classroom.lab)
    shell = make_app(project.course.workspace, "shell", "kubectl")
    ada, bob = (project.course.join(unique(name)) for name in ("ada", "bob"))
    home = project.team("red", ada.tenant, bob.tenant).namespace.name
    classroom.lab.settle()
    with pytest.raises(Forbidden, match="Only the team itself"):
        start(project.course.teacher, shell, namespace=home)
    instance = classroom.start(shell, ada, namespace=home)
    taken = working(instance)

    project.put(bob.tenant, None)
    classroom.lab.settle()
    assert classroom.look(instance).ending == AppEnding.ACCESS_CHANGED
    working(classroom.start(shell, ada, namespace=home))
    wait_until(lambda: not classroom.lets_in(taken, home))
