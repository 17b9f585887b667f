"""Whatever release 0.1 stored as `extra_quota` becomes a quota that today's rules accept."""

from importlib import import_module

import pytest
from django.apps import apps

from core.quota import GPU, clean_quota
from core.sync.models import IssuedSpec
from tests.factories import make_workspace, quota
from workspaces.models import Workspace

KEY = f"requests.{GPU}"


@pytest.mark.parametrize(
    ("stored", "folded"),
    [
        (None, {}),
        ({"disk": 0, "otherResources": {}}, {"disk": "0"}),
        (
            {"disk": "10Gi", "otherResources": {GPU: 1, "pods": 9}},
            {"disk": "10Gi", "otherResources": {GPU: "1", "pods": "9"}},
        ),
        ({"otherResources": {KEY: 2, GPU: 8}}, {"otherResources": {KEY: "2"}}),
        ({"otherResources": {KEY: "1500m"}}, {"otherResources": {KEY: "1"}}),
    ],
)
def test_it_is_folded_into_the_quota_and_the_merge_bases(db, stored, folded):
    make_workspace("course")
    Workspace.objects.update(extra_quota=stored)
    for owner in ("workspace/course", "tenant/course"):
        IssuedSpec.objects.create(owner=owner, serial=1, spec={"quota": quota("1")})

    import_module("workspaces.migrations.0006_fold_extra_quota").fold(apps, None)

    row = Workspace.objects.get()
    assert (row.quota, row.extra_quota) == (quota() | folded, stored)
    assert clean_quota(row.quota, min_instances=1) == row.quota
    assert dict(IssuedSpec.objects.values_list("owner", "spec__quota")) == {
        "workspace/course": quota("1") | folded,
        "tenant/course": quota("1"),
    }
