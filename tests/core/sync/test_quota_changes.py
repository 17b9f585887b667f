"""A change of quota is written without a read. It must stop wherever a read would have stopped it."""

import pytest

from core.actor import SHELL
from core.kube import kinds, metadata
from core.sync import engine
from tenants.manifests import TENANT
from tests.core.sync.test_batch import course_of, raise_quota, requests_of
from tests.factories import fresh, quota
from workspaces import services as workspaces

QUOTA = "crownlabs-resource-quota"


def limits(lab, member):
    return lab.get(kinds.RESOURCE_QUOTA, QUOTA, member.personal.name)["spec"]["hard"]


def test_one_change_after_another_needs_no_read_and_leaves_no_drift(lab, monkeypatch):
    course, (member,) = course_of(lab, 1)
    raise_quota(course)
    lab.settle()
    sent = requests_of(monkeypatch)
    workspaces.update(actor=SHELL, workspace=course, changes={"quota": quota("4", "8Gi", 2) | {"disk": "5Gi"}})
    lab.settle()
    assert [method for method, path in sent if member.name in path] == ["PATCH", "PATCH"]
    assert lab.granted(member) == ("4", "8Gi", "2") and fresh(member).status["quota"]["disk"] == "5Gi"
    workspaces.update(actor=SHELL, workspace=course, changes={"quota": quota("4", "8Gi", 2) | {"disk": None}})
    lab.settle()
    assert limits(lab, member)["requests.storage"] == "20Gi" and lab.plan() == []


def test_a_cr_that_changed_unseen_has_its_say_before_the_quota_is_touched(lab, monkeypatch):
    course, (edited, deselected, deleted) = course_of(lab, 3)
    lab.edit(edited.name, quota={"cpu": 2, "memory": "4Gi", "instances": 1})
    lab.patch(TENANT, deselected.name, {"metadata": {"labels": {"test": "another"}}})
    lab.cluster.delete(TENANT.path(deleted.name))
    sent = requests_of(monkeypatch)
    raise_quota(course)
    lab.attempt()
    for member in (edited, deselected):
        assert ("PATCH", kinds.RESOURCE_QUOTA.path(QUOTA, member.personal.name)) not in sent
        assert lab.tenant(member.name)["status"]["quota"]["cpu"] == 2
    assert fresh(edited).quota["cpu"] == "2" and "lacks the label" in fresh(deselected).last_error
    assert fresh(deleted).deleted_at and limits(lab, deleted)["pods"] == "0"


def test_a_quota_in_a_namespace_that_is_now_someone_elses_is_left_alone(lab):
    course, (member,) = course_of(lab, 1)
    taken, theirs = member.personal.name, {"metadata": {"annotations": {metadata.OWNER: "tenant/another"}}}
    lab.patch(kinds.NAMESPACE, taken, theirs)
    lab.patch(kinds.RESOURCE_QUOTA, QUOTA, theirs, taken)
    raise_quota(course)
    lab.settle()
    assert lab.get(kinds.RESOURCE_QUOTA, QUOTA, taken)["spec"]["hard"]["limits.cpu"] == "2"
    assert fresh(member).personal.name != taken and lab.granted(fresh(member))[0] == "3"


def test_what_else_has_drifted_in_the_quota_or_the_status_is_put_right(lab):
    course, (loosened, misreported) = course_of(lab, 2)
    hard = {"pods": "999", "count/leases.coordination.k8s.io": "1"}
    lab.patch(kinds.RESOURCE_QUOTA, QUOTA, {"spec": {"hard": hard}}, loosened.personal.name)
    lab.cluster.patch(f"{TENANT.path(misreported.name)}/status", {"status": {"ready": False}})
    raise_quota(course)
    lab.settle()
    assert limits(lab, loosened) == limits(lab, misreported) and lab.plan() == []


@pytest.mark.parametrize("change", [{"cpu": "1"}, {"otherResources": {"nvidia.com/gpu": "1"}}])
def test_a_change_that_reaches_beyond_the_quota_is_finished_in_the_same_batch(lab, change):
    course, (member,) = course_of(lab, 1)
    workspaces.update(actor=SHELL, workspace=course, changes={"quota": quota() | change})
    engine.reconcile("workspace", course.pk)
    assert engine.reconcile_batch()
    assert not fresh(member).pending and lab.plan() == []
