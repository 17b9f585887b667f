"""What tutorials and charts do, and the guards must let through."""

import json
import subprocess

import pytest

from portal.install import default_limits, doctor
from tests.factories import quota
from tests.portal.install.student import apply, budget, pod
from tests.servers.waiting import wait_until


def asking(**requests):
    return pod({"resources": {"requests": requests}})


def limits(student, item, group="containers"):
    answer = student.post(item, query="?dryRun=All")
    assert answer.ok, answer.text
    found = [container["resources"]["limits"] for container in answer.json()["spec"][group]]
    return [(one["cpu"], one["memory"]) for one in found]


def default_limits_check():
    return next(result for result in doctor.examine() if result.name == "Default limits")


def test_default_limits_grow_with_the_quota(enrol):
    small, usual = enrol(quota=quota("1001m", "1Gi")), enrol()
    assert limits(small, asking(cpu="250m")) == [("250m", "256Mi")]
    assert limits(usual, asking(cpu="500m", memory="1Gi")) == [("500m", "1Gi")]
    assert "must be less than or equal to cpu limit" in usual.tries(asking(cpu="1"))
    assert "PORTAL_MUTATING_POLICY=v1beta1" in default_limits_check().detail


def test_a_mutating_policy_raises_only_a_default_limit(lab, settings, enrol):
    settings.PORTAL_MUTATING_POLICY = "v1beta1"
    student, policy = enrol(), default_limits.everything("v1beta1")
    assert default_limits_check().verdict == "FAILED"
    apply(lab.cluster, policy)
    try:
        wait_until(lambda: limits(student, asking(cpu="500m", memory="1Gi")) == [("500m", "1Gi")])
        several = asking(cpu="1500m")
        several["spec"]["containers"].insert(0, {"name": "main-helper", "image": "busybox"})
        several["spec"]["initContainers"] = [asking(memory="3Gi")["spec"]["containers"][0] | {"name": "first"}]
        assert limits(student, several) == [("100m", "250M"), ("1500m", "250M")]
        assert limits(student, several, "initContainers") == [("100m", "3Gi")]
        assert "exceeded quota" in student.tries(asking(cpu="3"))
        contradicting = pod({"resources": {"requests": {"cpu": "1"}, "limits": {"cpu": "200m"}}})
        assert "must be less than or equal to cpu limit" in student.tries(contradicting)
        assert default_limits_check().verdict == "ok"
    finally:
        apply(lab.cluster, policy, "delete")
    wait_until(lambda: student.tries(asking(cpu="1")))


def test_the_sandbox_takes_a_limit_of_three_cores(enrol):
    student = enrol()
    assert student.tries(pod({"resources": {"limits": {"cpu": "3"}}}), student.sandbox) == ""


def test_a_student_debugs_a_pod_reads_storage_classes_and_sets_a_budget(enrol):
    student = enrol()
    student.kubectl("run", "target", "--image=nginx")
    student.kubectl("debug", "target", "--image=busybox", "--profile=baseline")
    [added] = json.loads(student.kubectl("get", "pod/target", "-o=json"))["spec"]["ephemeralContainers"]
    assert added["image"] == "busybox"
    assert json.loads(student.kubectl("get", "storageclasses", "-o=json"))["kind"] == "List"
    student.makes(budget(maxUnavailable=1))
    assert student.kubectl("get", "pdb", "-o=name") == "poddisruptionbudget.policy/trial\n"


@pytest.mark.parametrize("permitted", [True, False])
def test_a_helm_chart_with_an_ingress_installs_with_the_permission(settings, enrol, helm, tmp_path, permitted):
    settings.PORTAL_INGRESS_DOMAIN = "apps.example.org"
    student = enrol(permissions={"ingress": permitted})

    def run(*arguments):
        command = [helm, f"--kubeconfig={student.cluster.admin_kubeconfig}", f"--kube-as-user={student.name}"]
        command += [f"--namespace={student.home}", *arguments]
        return subprocess.run(command, cwd=tmp_path, env={"HOME": str(tmp_path)}, capture_output=True, text=True)

    run("create", "shop")
    host = f"ingress.hosts[0].host=shop.{student.home}.apps.example.org"
    path = "ingress.hosts[0].paths[0].path=/,ingress.hosts[0].paths[0].pathType=Prefix"
    done = run("install", "shop", "./shop", f"--set=ingress.enabled=true,{host},{path}")
    assert student.kubectl("get", "ingresses", "-o=name").split() == ["ingress.networking.k8s.io/shop"] * permitted
    assert done.returncode == 0 if permitted else "An Ingress is not offered" in done.stderr
