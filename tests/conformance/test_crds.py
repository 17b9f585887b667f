import json
import os
from pathlib import Path

import pytest
import yaml

from tenants import crd as tenant_definition
from tests.factories import fresh, make_key, make_tenant, make_workspace, quota
from tests.servers.lab import Lab
from workspaces import crd

OURS = {"tenants": tenant_definition.definition, "workspaces": crd.definition}


def theirs(plural, version="baseline"):
    return yaml.safe_load(
        (Path(os.environ["REFERENCE_CRDS"]) / f"{version}/crownlabs.polito.it_{plural}.yaml").read_text()
    )


def without_descriptions(value):
    if isinstance(value, dict):
        return {key: without_descriptions(item) for key, item in value.items() if key != "description"}
    return [without_descriptions(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("plural", OURS)
def test_our_crd_has_the_baseline_schema(plural):
    assert without_descriptions(OURS[plural]()["spec"]) == without_descriptions(theirs(plural)["spec"])


def test_the_baseline_crds_accept_our_objects_whole(db, start_cluster, settings):
    with start_cluster() as cluster:
        for plural in OURS:
            cluster.kubectl("apply", "--server-side", "--force-conflicts", "-f", "-", input=json.dumps(theirs(plural)))
        lab = Lab(cluster, settings)
        make_workspace("course", "withApproval", quota=quota("500m", "1.5Gi"))
        spec = {
            "workspaces": [{"name": "course", "role": "manager"}],
            "publicKeys": [make_key()],
            "createSandbox": True,
            "lastLogin": "2030-01-01T09:00:00Z",
            "quota": quota(3),
        }
        tenant = make_tenant("ada", **spec)
        lab.settle()
        cr = lab.tenant("ada")
        assert cr["spec"].items() >= spec.items()
        assert cr["status"] == fresh(tenant).status and cr["status"]["ready"]
        assert lab.plan() == []
