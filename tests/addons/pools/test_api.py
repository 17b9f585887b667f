from addons.pools.models import Pool
from tests.addons.pools.factories import template
from tests.api import api_as


def test_a_template_may_nest_as_deep_as_an_affinity_does(teacher):
    wanted, term = template(), {"matchExpressions": [{"key": "room", "operator": "In", "values": ["lab"]}]}
    wanted["spec"]["affinity"] = {
        "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    }
    body = {"name": "near", "standingBy": 0, "max": 2, "template": wanted}
    answer = api_as(teacher).post("workspaces/physics/pools/", json=body)
    assert answer.status_code == 201, answer.json()
    assert Pool.objects.get().spec["template"]["spec"]["affinity"] == wanted["spec"]["affinity"]
