"""GPUs in a budget for pools."""

import pytest

from addons.pools import kinds
from addons.pools.services import budgets, pools
from core.actor import SHELL
from core.errors import Refused
from core.kube import metadata
from core.kube.kinds import NETWORK_POLICY, POD, RESOURCE_QUOTA, annotations_of
from core.quota import GPU
from core.sync.models import ManagedNamespace
from tests.addons.pools.factories import make_pool, template
from tests.factories import quota
from workspaces.manifests import namespace_plan
from workspaces.models import Workspace

WITH_GPU = template(resources={"limits": {GPU: 1}})


def grant(workspace, gpus):
    budget = quota("8", "8Gi", 8) | {"disk": "10Gi", "otherResources": {GPU: gpus}}
    budgets.change(actor=SHELL, workspace=workspace, quota=budget)


def test_a_template_may_ask_for_gpus_only_within_the_budget(physics):
    with pytest.raises(Refused, match=r"asks for 1 `nvidia\.com/gpu`, and the workspace's budget for pools has 0"):
        make_pool(physics, template=WITH_GPU, standingBy=0)
    grant(physics, 2)
    with pytest.raises(Refused, match="holds 2 servers"):
        make_pool(physics, template=WITH_GPU, standingBy=3)


def test_the_budget_is_granted_where_the_namespace_has_no_quota(physics, settings):
    settings.PORTAL_CROWNLABS = True
    grant(physics, 2)
    make_pool(physics, template=WITH_GPU)
    granted = annotations_of(namespace_plan(Workspace.objects.get()).namespace)[metadata.RESOURCES]
    assert GPU in granted.split(",")


def test_servers_get_egress_rules_where_their_namespace_has_none(physics, settings):
    settings.PORTAL_CROWNLABS, settings.PORTAL_BLOCKED_NETWORKS = True, ["198.51.100.0/24"]
    make_pool(physics)
    _, policy = namespace_plan(Workspace.objects.get()).guards
    assert {"ipBlock": {"cidr": "0.0.0.0/0", "except": ["198.51.100.0/24"]}} in policy["spec"]["egress"][0]["to"]


def test_egress_rules_have_a_policy_of_their_own_for_as_long_as_anything_is_blocked(course, settings):
    def with_egress():
        policies = course.cluster.get(NETWORK_POLICY.path(namespace=course.namespace))["items"]
        specs = [policy["spec"] for policy in policies]
        return [(spec["podSelector"], spec["policyTypes"]) for spec in specs if "egress" in spec]

    course.open()
    assert with_egress() == [({}, ["Egress"])]
    settings.PORTAL_BLOCKED_NETWORKS = []
    course.lab.sync()
    assert with_egress() == []


def test_gpu_servers_start_as_far_as_the_budget_goes(course):
    grant(course.workspace, 2)
    course.open(template=WITH_GPU)
    course.edit(standingBy=4)
    assert (len(course.all(POD)), len(course.all(kinds.SERVER))) == (2, 2)
    (limits,) = course.cluster.get(RESOURCE_QUOTA.path(namespace=course.namespace))["items"]
    assert [limits["spec"]["hard"][key] for key in (f"requests.{GPU}", "requests.storage")] == ["2", "30Gi"]


def test_until_the_site_enforces_a_gpu_pool_grows_without_a_budget(course):
    ManagedNamespace.objects.update(enforced=False)
    course.open(template=WITH_GPU)
    pools.update(actor=SHELL, pool=course.pool, changes={"standingBy": 3})
    course.sync()
    assert len(course.all(POD)) == 3
