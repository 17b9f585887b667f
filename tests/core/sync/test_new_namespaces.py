"""The order in which a new namespace is filled, and what a failure halfway leaves."""

import pytest

from core.kube import kinds
from core.kube.client import Client
from core.kube.rest import KubeError
from core.sync import engine
from tenants import manifests
from tests.core.sync.test_batch import course_of, enrol, requests_of
from tests.factories import fresh


def test_the_quota_is_the_last_guard_and_the_bare_client_has_the_same_order(lab, monkeypatch):
    course, _ = course_of(lab, 0)
    (member,) = enrol(course, 1)
    sent = requests_of(monkeypatch)
    assert engine.reconcile_batch()
    created = [path.rpartition("/")[2] for method, path in sent if method == "POST"][1:]
    assert created[:6] == ["namespaces", "limitranges", *["networkpolicies"] * 2, "resourcequotas", "rolebindings"]
    assert created == [kinds.BY_NAME[item["kind"]].plural for item in manifests.everything(fresh(member))[1:]]


@pytest.mark.parametrize("refused", [kinds.NETWORK_POLICY, kinds.RESOURCE_QUOTA], ids=lambda kind: kind.name)
def test_nobody_is_let_in_while_a_guard_is_refused(lab, monkeypatch, refused):
    course, _ = course_of(lab, 0)
    (member,) = enrol(course, 1)
    create = Client.create

    def refusing(self, kind, item):
        if kind is refused:
            raise KubeError("Refused.", 403)
        return create(self, kind, item)

    monkeypatch.setattr(Client, "create", refusing)
    for _ in range(2):
        type(member).objects.update(due_at=member.due_at)
        assert engine.reconcile_batch()
        assert not fresh(member).ready and not lab.get(kinds.ROLE_BINDING, "", member.personal.name)["items"]
    has_quota = bool(lab.get(kinds.RESOURCE_QUOTA, "", member.personal.name)["items"])
    assert has_quota == (refused is not kinds.RESOURCE_QUOTA)  # the second attempt starts with it
