"""A refused pod is reported until its owner has dealt with it. The real controllers retry and scale."""

import pytest

from core.actor import SHELL
from core.kube import kinds
from core.sync import quota_usage, refusals
from core.sync.models import ManagedNamespace
from tests.addons.pools.course import READY
from tests.portal.install.student import JOB, STATEFUL_SET, Student, named, pod, workload
from tests.servers.waiting import wait_until
from workspaces import services as workspaces


def sized(kind, cpu, name="trial", **more):
    return named(name, workload(kind, pod({"resources": {"limits": {"cpu": cpu}}}), **more))


@pytest.fixture
def ada(lab):
    return Student(lab)


def reported(ada):
    """The subject of the refusal, once the watcher has seen every event and a review has run."""
    events = ada.cluster.get(f"{kinds.EVENT.path(namespace=ada.home)}?fieldSelector=reason=FailedCreate")["items"]
    quota_usage.record_refusals(events)
    refusals.review()
    return ManagedNamespace.objects.get(name=ada.home).refusal_object


def test_a_corrected_deployment_is_forgotten_and_a_bad_update_stands_until_it_is_undone(ada):
    ada.makes(web := sized(kinds.DEPLOYMENT, "8"))
    first = wait_until(lambda: reported(ada))
    assert ada.patches(web, sized(kinds.DEPLOYMENT, "1")) == ""
    wait_until(lambda: not reported(ada))
    # A Deployment drops a bad update only while another of its pods is available, and there is no kubelet.
    [running] = wait_until(lambda: ada.cluster.get(kinds.POD.path(namespace=ada.home))["items"])
    ada.cluster.patch(f"{kinds.POD.path(kinds.name_of(running), ada.home)}/status", {"status": READY})
    wait_until(lambda: ada.cluster.get(ada.path(web))["status"].get("availableReplicas"))

    assert ada.patches(web, sized(kinds.DEPLOYMENT, "9")) == ""
    assert wait_until(lambda: reported(ada)) != first
    ada.kubectl("rollout", "undo", "deployment/trial")
    wait_until(lambda: not reported(ada))


def test_a_deployment_that_got_some_of_its_pods_stands_until_it_is_scaled_to_zero(ada):
    ada.makes(sized(kinds.DEPLOYMENT, "1", replicas=3))
    wait_until(lambda: len(ada.cluster.get(kinds.POD.path(namespace=ada.home))["items"]) == 2 and reported(ada))
    ada.kubectl("scale", "deployment/trial", "--replicas=0")
    wait_until(lambda: not reported(ada))


@pytest.mark.parametrize("kind", [kinds.DEPLOYMENT, STATEFUL_SET, JOB], ids=lambda kind: kind.name)
def test_what_is_deleted_is_forgotten(ada, kind):
    ada.makes(sized(kind, "8"))
    wait_until(lambda: "/trial" in reported(ada))
    ada.kubectl("delete", f"{kind.plural}/trial")
    wait_until(lambda: not reported(ada))


def test_a_job_that_fits_now_gives_way_to_one_that_still_does_not(ada):
    ada.makes(sized(JOB, "99", "huge"))
    wait_until(lambda: reported(ada) == "Job/huge")
    ada.makes(sized(JOB, "3", "large"))
    wait_until(lambda: reported(ada) == "Job/large")
    workspaces.update(actor=SHELL, workspace=ada.course, changes={"quota": ada.course.quota | {"cpu": "4"}})
    ada.lab.settle()
    wait_until(lambda: ada.cluster.get(kinds.POD.path(namespace=ada.home))["items"])
    ManagedNamespace.objects.filter(name=ada.home).update(refusal_object="Job/large", refusal_at=_before_its_pod(ada))
    refusals.review()
    assert ManagedNamespace.objects.get(name=ada.home).refusal_object == "Job/huge"


def _before_its_pod(ada):
    path = f"{kinds.EVENT.path(namespace=ada.home)}?fieldSelector=reason=FailedCreate,involvedObject.name=large"
    return min(map(quota_usage.time_of, ada.cluster.get(path)["items"]))
