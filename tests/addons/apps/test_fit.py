import random
import re

from addons.apps import fit
from addons.apps.models import App
from core.kube import kinds
from workspaces.models import Workspace

HOME = {"path": "/work", "size": "5Gi"}


def app_of(cpu="1", home=None):
    return App(workspace=Workspace(name="physics"), name="lab", title="Lab", cpu=cpu, memory="1Gi", home=home)


def pod_of(name, millicores, phase="Running"):
    container = {"name": "main", "resources": {"limits": {"cpu": f"{millicores}m"}}}
    return kinds.POD.new(name, spec={"containers": [container]}, status={"phase": phase})


def claim_of(name, size):
    return kinds.CLAIM.new(name, spec={"resources": {"requests": {"storage": size}}})


def test_stopping_what_is_named_makes_room_and_none_of_it_can_be_spared():
    chance, refused = random.Random(21), 0
    for _ in range(300):
        others = [pod_of(f"pod-{n}", chance.randint(0, 900), chance.choice(["Running", "Succeeded"])) for n in range(8)]
        app, hard = app_of(f"{chance.randint(1, 2000)}m"), {"limits.cpu": "2"}
        named = set(re.findall("`(.+?)`", fit.shortfall(app, hard, others, [], {})))
        refused += bool(named)
        for spared in (None, *named):
            left = [pod for pod in others if kinds.name_of(pod) not in named - {spared}]
            assert bool(fit.shortfall(app, hard, left, [], {})) == bool(spared)
    assert 50 < refused < 290


def test_a_home_folder_needs_room_only_the_first_time():
    app, hard = app_of(home=HOME), {"requests.storage": "8Gi"}
    said = fit.shortfall(app, hard, [], [claim_of("old", "4Gi")], {})
    assert "Storage: it needs 5 GiB, with 4 GiB free. Download what you need from `old`" in said
    assert fit.shortfall(app, hard, [], [claim_of("old", "4Gi"), claim_of(app.object_name, "5Gi")], {}) == ""
