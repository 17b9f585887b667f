import os
from pathlib import Path

import pytest
import yaml

from addons.pools import crd, kinds
from tests.addons.pools.course import READY, RUNNING, Course
from tests.conformance.test_crds import without_descriptions
from tests.servers.lab import Lab

OURS = {"gameserverbuilds": crd.build, "gameservers": crd.server}


def theirs(plural):
    return Path(os.environ["REFERENCE_CRDS"]) / f"baseline/mps.playfab.com_{plural}.yaml"


@pytest.mark.parametrize("plural", OURS)
def test_our_crd_is_thundernetes_but_for_the_pod_template(plural):
    specs = [without_descriptions(crd["spec"]) for crd in (OURS[plural](), yaml.safe_load(theirs(plural).read_text()))]
    for spec in specs:
        del spec["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["template"]
    assert specs[0] == specs[1]


def test_a_pool_runs_under_thundernetes_crds(db, start_cluster, settings):
    with start_cluster() as cluster:
        for plural in OURS:
            cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", str(theirs(plural)))
        course = Course(Lab(cluster, settings))
        course.open(buildMetadata=[{"key": "week", "value": "1"}], crashesToMarkUnhealthy=3)
        for status in (RUNNING, READY):
            course.pods_become(course.all(kinds.SERVER), status)
        claim = course.claim(course.person())
        status = course.get(kinds.SERVER, claim.server_name)["status"]
        assert {"ReachedInitializingOn", "ReachedStandingByOn", "ReachedActiveOn", "ports", "publicIP"} <= status.keys()
        assert course.states() == (1, 0, 1, 1) and course.status["currentStandingByReadyDesired"] == "1/2"
        writes = len(cluster.portal_writes())
        course.sync()
        assert cluster.portal_writes()[writes:] == []
