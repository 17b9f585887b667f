import os
from pathlib import Path

import pytest
import yaml

from addons.classifiers import crd
from core.kube import kinds
from tests.addons.classifiers import cases
from tests.addons.classifiers.bench import Bench
from tests.conformance.test_crds import without_descriptions


def theirs(release, plural):
    path = Path(os.environ["REFERENCE_CRDS"]) / release / f"lib.projectsveltos.io_{plural}.yaml"
    return yaml.safe_load(path.read_text())


@pytest.mark.parametrize("ours", [crd.classifier(), crd.report()], ids=["classifier", "report"])
def test_our_crd_has_the_latest_schema(ours):
    ours, latest = (
        without_descriptions(crd["spec"]) for crd in (ours, theirs("latest", ours["spec"]["names"]["plural"]))
    )
    del ours["versions"][0]["additionalPrinterColumns"]
    assert ours | {"versions": ours["versions"][:1]} == latest


@pytest.mark.parametrize("release", ["baseline", "latest"])
def test_sveltos_cases_hold_with_its_own_crd(lab, release):
    report = theirs("latest", "classifierreports")
    with Bench(lab) as installer:
        installer.replace_definition(theirs(release, "classifiers"))
        lab.cluster.patch(kinds.CRD.path(kinds.name_of(report)), {"spec": report["spec"]})
        for case in cases.ALL:
            with Bench(lab, installer.kind) as bench:
                case(bench)
