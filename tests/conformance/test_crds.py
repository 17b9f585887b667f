import json
import os
from pathlib import Path

import pytest
import yaml

from core.quota import OPTIONAL_PARTS
from tenants import crd as tenant_definition
from tests.factories import fresh, make_key, make_tenant, make_workspace, quota
from tests.servers.lab import Lab
from workspaces import crd

OURS = {"tenants": tenant_definition.definition, "workspaces": crd.definition}


def theirs(plural, version="baseline"):
    return yaml.safe_load(
        (Path(os.environ["REFERENCE_CRDS"]) / f"{version}/crownlabs.polito.it_{plural}.yaml").read_text()
    )


def without(value, *keys):
    if isinstance(value, dict):
        return {key: without(item, *keys) for key, item in value.items() if key not in keys}
    return [without(item, *keys) for item in value] if isinstance(value, list) else value


def without_descriptions(value):
    return without(value, "description")


@pytest.mark.parametrize("plural", OURS)
def test_our_crd_is_the_baseline_with_our_optional_fields(plural):
    ours = without(OURS[plural]()["spec"], "description", "disk", "otherResources", "permissions", "gpuHoursPerWeek")
    assert ours == without_descriptions(theirs(plural)["spec"])


def test_our_optional_parts_of_a_quota_have_the_latest_schema():
    def parts(definition):
        spec = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
        return [without_descriptions(spec["properties"]["quota"]["properties"][part]) for part in OPTIONAL_PARTS]

    assert parts(crd.definition()) == parts(theirs("workspaces", "latest"))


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
