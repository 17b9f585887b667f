"""What keeps a lab from running on a cluster that has room for it."""

import pytest

from addons.classifiers.services import requirements
from addons.pools.services import budgets
from core.actor import SHELL
from core.quota import GPU
from tests.addons.capacity.samples import make_nodes
from tests.addons.pools.factories import make_pool, make_server, template
from tests.api import api_as
from tests.factories import make_workspace, quota
from tests.pages import text_of
from workspaces import services as workspaces

NO_GPU = f"No node that this workspace may use has `{GPU}`."


@pytest.fixture
def physics(db):
    make_nodes(10, taints=[])
    workspace = make_workspace("physics")
    budget(workspace, 100)
    return workspace


def budget(workspace, servers):
    wide = quota("1000", "1000Gi", servers) | {"otherResources": {GPU: "50"}}
    budgets.change(actor=SHELL, workspace=workspace, quota=wide)


def ask(query=""):
    answer = api_as().get(f"capacity/fit/?students=20&workspace=physics{query}").json()
    assert answer["fits"] or answer["moreNodes"] is None
    return answer["fits"], answer["seats"], answer["limit"], " ".join(answer["problems"])


def test_a_missing_label_is_a_no(physics, admin):
    assert ask() == (True, 40, "cpu", "")
    requirements.require(actor=SHELL, workspace=physics, wanted=[("kubevirt", "true")])
    *verdict, problem = ask()
    assert verdict == [False, 0, "labels"] and "requires `kubevirt=true`, which the cluster lacks" in problem
    text = text_of(admin.get("/capacity/fit/?students=20&workspace=physics"))
    assert "No, 20 students do not fit The workspace requires kubevirt=true" in text and "runs out" not in text


def test_gpus_that_no_node_has_are_a_no(physics):
    workspaces.update(actor=SHELL, workspace=physics, changes={"quota": quota() | {"otherResources": {GPU: "1"}}})
    assert ask() == (False, 0, GPU, NO_GPU)


@pytest.mark.parametrize(
    ("fields", "seats", "reason"),
    [
        ({"max": 10}, 10, "Raise its `max`."),
        ({"requiredLabels": {"tier": "b"}}, 0, "It needs `tier=b`, which the cluster lacks."),
        ({"template": template(resources={"limits": {GPU: "1"}})}, 0, NO_GPU),
        ({"template": template(resources={"limits": {"cpu": "5"}})}, 10, "The nodes have room for no more"),
    ],
)
def test_a_pool_that_cannot_serve_the_class_is_a_no(physics, admin, fields, seats, reason):
    make_pool(physics, titleID="Week 1", **{"max": 30} | fields)
    *verdict, problem = ask()
    assert verdict == [False, seats, "pool"]
    assert problem.startswith(f"The pool “Week 1” can serve {seats} students. {reason}")
    assert "usual size" not in text_of(admin.get("/capacity/fit/?students=20&workspace=physics"))
    assert ask("&withoutPools=true") == (True, 40, "cpu", "")


def test_the_largest_pool_decides_within_the_budget_that_the_others_leave(physics):
    make_server(make_pool(physics, "small", titleID="Small"))
    make_pool(physics, "large", titleID="Large", max=30)
    assert ask() == (True, 30, "pool", "The pool “Small” can serve 4 students. Raise its `max`.")
    budget(physics, 20)
    *verdict, problem = ask()
    assert verdict == [False, 19, "pool"] and "“Large” can serve 19 students. The workspace's budget" in problem
