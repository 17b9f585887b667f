"""What the API server refuses a student without a grant, and admits with it."""

import json
from pathlib import Path

import pytest

from core.actor import SHELL
from core.kube import kinds, metadata
from portal.install import guards, rules
from tests.factories import quota, unique
from tests.portal.install.student import (
    BACKEND,
    CRON_JOB,
    GPU,
    JOB,
    STATEFUL_SET,
    budget,
    claim,
    ingress,
    installed,
    let_in,
    limited,
    mounting,
    named,
    pod,
    refusal,
    service,
    tolerating,
    workload,
)
from tests.servers.waiting import wait_until
from workspaces import services as workspaces

NGINX = "nginx.ingress.kubernetes.io/"
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
GRANTS = {
    "quota": quota() | {"otherResources": {GPU: "8", "example.org/fpga": "1", "hugepages-2Mi": "1Gi"}},
    "permissions": {"ingress": True, "tolerations": ["lab"], "storageClasses": ["standard", "fast"]},
}
GPU_POD = pod(limited(GPU, "8"))
SIDECAR = {"name": "first", "image": "busybox"}


def avoiding(**term):
    terms = [{"topologyKey": "kubernetes.io/hostname", "labelSelector": {}, **term}]
    return pod(affinity={"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}})


def preferring(**term):
    terms = [{"weight": 1, "podAffinityTerm": {"topologyKey": "zone", "labelSelector": {}, **term}}]
    return pod(affinity={"podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": terms}})


# The object, and words of its refusal.
NEEDS_A_GRANT = [
    (GPU_POD, "The quota of this namespace has no nvidia.com/gpu. Remove it"),
    (pod(limited("example.org/fpga")), "has no example.org/fpga"),
    (pod(limited("hugepages-2Mi", "100Mi")), "has no hugepages-2Mi"),
    (pod(initContainers=[SIDECAR | limited(GPU)]), "has no nvidia.com/gpu"),
    (pod(resources={"limits": {"hugepages-2Mi": "100Mi", "memory": "2Gi"}}), "has no hugepages-2Mi"),
    *((workload(kind, GPU_POD), "has no nvidia.com/gpu") for kind in (kinds.DEPLOYMENT, STATEFUL_SET, JOB, CRON_JOB)),
    (tolerating("lab"), "Tolerating lab is not granted"),
    (tolerating(GPU), "Tolerating nvidia.com/gpu"),
    (claim(storageClassName="fast"), "storage class fast is not granted"),
    (claim({"volume.beta.kubernetes.io/storage-class": "fast"}), "storage class fast"),
    (ingress(), "An Ingress is not offered here, since no course of yours grants one. Make a Service, and reach it"),
    (ingress(ingressClassName="public", tls=[{"hosts": ["*.HOME.apps.example.org"]}]), "kubectl port-forward"),
    (ingress(annotations={f"{NGINX}rewrite-target": "/$2"}, path="/shop(/|$)(.*)"), "not offered"),
]
NEVER = [
    (pod(limited("amd.com/gpu")), "has no amd.com/gpu"),
    (pod(resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}]), "resource claim gpu"),
    (pod(priorityClassName="system-node-critical"), "priority class system-node-critical"),
    (pod(nodeName="node-1"), "node node-1"),
    (pod(tolerations=[{"operator": "Exists"}], nodeSelector={CONTROL_PLANE: ""}), "Tolerating every taint"),
    (tolerating(CONTROL_PLANE), f"Tolerating {CONTROL_PLANE}"),
    (tolerating("node.kubernetes.io/unschedulable"), "Tolerating node.kubernetes.io/unschedulable"),
    (tolerating("node.kubernetes.io/not-ready", effect="NoSchedule"), "Tolerating node.kubernetes.io/not-ready"),
    (avoiding(namespaceSelector={}), "other namespaces (namespaceSelector)"),
    (preferring(namespaces=["HOME", "kube-system"]), "other namespaces (kube-system)"),
    (pod(schedulerName="mine"), "scheduler mine"),
    (workload(JOB, pod(runtimeClassName="nvidia")), "runtime class nvidia"),
    (mounting(iscsi={"targetPortal": "san", "iqn": "iqn.2001-04.org.example:a", "lun": 0}), "type iscsi"),
    (workload(JOB, mounting(hostPath={"path": "/"})), "type hostPath"),
    (mounting(csi={"driver": "nfs.csi.k8s.io"}), "driver nfs.csi.k8s.io"),
    (mounting(nfs={"server": "nas", "path": "/"}), "share nas:/ is not your drive"),
    (pod() | {"metadata": {"name": "trial", "labels": {"tenant-portal/pool": "lab"}}}, "portal's own lab servers"),
    (pod(annotations={"k8s.v1.cni.cncf.io/networks": "kube-system/storage"}), "k8s.v1.cni.cncf.io/networks could"),
    (pod(annotations={"cni.projectcalico.org/ipAddrs": '["192.0.2.1"]'}), "cni.projectcalico.org/ipAddrs could"),
    (claim(volumeName="released"), "volume released"),
    (claim(selector={}), "claim's selector"),
    (claim(dataSourceRef={"apiGroup": "example.org", "kind": "Import", "name": "a"}), "source Import.example.org"),
    (claim(storageClassName=""), 'storage class ""'),
    (claim(storageClassName=None), "storage class (none)"),
    (claim(volumeAttributesClassName="gold"), "attributes class gold"),
    (claim({"pv.kubernetes.io/bind-completed": "yes"}), "pv.kubernetes.io/bind-completed could"),
    (claim({"volume.kubernetes.io/selected-node": "node-1"}), "selected-node could"),
    (claim({"nfs.io/storage-path": "../bob"}), "nfs.io/storage-path could"),
    (
        service(type="NodePort"),
        "NodePort is not offered here. Use the type ClusterIP, and reach it with `kubectl port-",
    ),
    (service(type="LoadBalancer"), "LoadBalancer is not offered"),
    (service(type="ExternalName", externalName="db.other.svc"), "ExternalName is not offered"),
    (service(loadBalancerIP="192.0.2.1"), "may not set loadBalancerIP"),
    (service(externalIPs=["192.0.2.1"]), "may not set externalIPs"),
    (service({"external-dns.alpha.kubernetes.io/hostname": "lab.example.org"}), "hostname could"),
    (ingress("lab.example.org"), "host lab.example.org is not yours. Give each rule a host that ends in `.tenant-"),
    (ingress("shop.xHOME.apps.example.org"), "is not yours"),
    (ingress(None), "host (any)"),
    (ingress(tls=[{"hosts": ["lab.example.org"]}]), "host lab.example.org"),
    (ingress(ingressClassName="internal"), "class internal is not offered. Use public."),
    (ingress(annotations={"kubernetes.io/ingress.class": "internal"}), "class internal"),
    (ingress(defaultBackend=BACKEND), "`defaultBackend`"),
    (ingress(backend={"resource": {"apiGroup": "example.org", "kind": "Bucket", "name": "a"}}), "`resource`"),
    (ingress(path="/a { alias /; }"), "proxy's own configuration"),
    (ingress(annotations={f"{NGINX}configuration-snippet": "return 200;"}), "configuration-snippet could"),
    (ingress(annotations={f"{NGINX}server-alias": "lab.example.org"}), "server-alias could"),
    (ingress(annotations={f"{NGINX}rewrite-target": "/\nreturn 200;"}), "rewrite-target could"),
    (budget(maxUnavailable=0), "`maxUnavailable: 0` could keep a node from being drained"),
    (budget(maxUnavailable="0%"), "`maxUnavailable: 0%`"),
    (budget(minAvailable=1), "`minAvailable: 1`"),
    (budget(), "`maxUnavailable: 0`"),
]
SNAPSHOT = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": "mine"}
ORDINARY = [
    pod(limited(GPU, "0"), {"checksum/config": "1", "example.org/team": "blue"}, nodeSelector={"room": "lab"}),
    tolerating("node.kubernetes.io/unreachable", effect="NoExecute", tolerationSeconds=10),
    avoiding(),
    *(make(annotations={"notes": "x" * 250_000}) for make in (pod, service)),
    pod(
        initContainers=[SIDECAR | {"name": f"step-{number}"} for number in range(100)],
        volumes=[{"name": f"data-{number}"} for number in range(200)],
    ),
    preferring(namespaces=["HOME"]),
    *(
        mounting(**source)
        for source in ({}, {"emptyDir": {}}, {"configMap": {"name": "a"}}, {"secret": {"secretName": "a"}})
    ),
    mounting(persistentVolumeClaim={"claimName": "a"}),
    mounting(ephemeral={"volumeClaimTemplate": {"spec": claim()["spec"]}}),
    *(workload(kind, pod()) for kind in (kinds.DEPLOYMENT, STATEFUL_SET, JOB, CRON_JOB)),
    claim({"helm.sh/resource-policy": "keep", "note": "a=b"}),
    claim(dataSource={"kind": "PersistentVolumeClaim", "name": "mine"}),
    claim(dataSourceRef=SNAPSHOT),
    service({"prometheus.io/scrape": "true"}, clusterIP="None"),
    *(budget(maxUnavailable=amount) for amount in (1, "25%")),
]


@pytest.fixture
def site(settings):
    settings.PORTAL_INGRESS_DOMAIN, settings.PORTAL_INGRESS_CLASS = "apps.example.org", "public"
    settings.PORTAL_STORAGE_CLASSES = ["standard"]


def wrongly_judged(student, cases, namespace=None):
    """Where no words are expected, the object must be admitted."""
    answers = [(item, words, student.tries(item, namespace)) for item, words in cases]
    return [
        f"{json.dumps(item)[:500]}: expected {words!r}, got {answer!r}"
        for item, words, answer in answers
        if (words not in answer or "exceeded quota" in answer if words else answer)
    ]


def test_each_case_is_refused_without_the_grant_and_admitted_with_it(lab, site, enrol):
    student, admitted = enrol(), [(item, "") for item, _ in NEEDS_A_GRANT]
    for namespace in (student.home, student.sandbox):
        assert wrongly_judged(student, NEEDS_A_GRANT + [(item, "") for item in ORDINARY], namespace) == []

    workspaces.update(actor=SHELL, workspace=student.course, changes=GRANTS)
    lab.settle()
    wait_until(lambda: student.tries(GPU_POD) == student.tries(ingress()) == "")
    assert wrongly_judged(student, admitted + NEVER) == []
    assert "exceeded quota" in student.tries(pod(limited(GPU, "9")))
    assert "has no nvidia.com/gpu" in student.tries(GPU_POD, student.sandbox)

    workspaces.update(actor=SHELL, workspace=student.course, changes={"permissions": {"ingress": False}})
    lab.settle()
    wait_until(lambda: "not offered" in student.tries(ingress()))


def test_the_manual_gives_the_decision_for_every_rule():
    manual = (Path(__file__).parents[3] / "docs/operators/admission.md").read_text()
    assert [rule.name for rule in rules.everything() if f"`{rule.name}`" not in manual] == []


def test_what_controllers_make_is_judged_too(lab, site, enrol):
    student = enrol(**GRANTS)
    fast = {"metadata": {"name": "data"}, "spec": claim(volumeName="released")["spec"]}
    student.makes(workload(STATEFUL_SET, pod(), volumeClaimTemplates=[fast]))
    student.makes(named("scratch", mounting(ephemeral={"volumeClaimTemplate": {"spec": claim(selector={})["spec"]}})))
    later = student.makes(workload(kinds.DEPLOYMENT, tolerating("lab"), replicas=0)).json()
    workspaces.update(actor=SHELL, workspace=student.course, changes={"permissions": {"tolerations": []}})
    lab.settle()
    wait_until(lambda: student.tries(tolerating("lab")))
    assert student.patches(later, {"spec": {"replicas": 1}}) == ""
    for rule in ("volumes", "claim-fields", "tolerations"):
        wait_until(lambda rule=rule: f"(rule: {rule})" in student.kubectl("get", "events"))
    assert student.kubectl("get", "pods,pvc", "-o=name").split() == ["pod/scratch"]


def test_what_is_there_can_be_changed_and_deleted_but_gains_nothing(lab, site, enrol):
    student = enrol(**GRANTS)
    items = [
        pod(limited(GPU), tolerations=tolerating("lab")["spec"]["tolerations"]),
        claim(storageClassName="fast"),
        ingress(),
    ]
    running, stored, exposed = (student.makes(item).json() for item in items)
    nothing = {"ingress": False, "tolerations": [], "storageClasses": []}
    workspaces.update(
        actor=SHELL,
        workspace=student.course,
        changes={"permissions": nothing, "quota": quota() | {"otherResources": {}}},
    )
    lab.settle()
    wait_until(lambda: all("rule: " in student.tries(named("new", item)) for item in items))

    # The real volume binder, and what a scheduler and a network plugin write.
    volume = {
        **claim(storageClassName="fast")["spec"],
        "capacity": {"storage": "1Gi"},
        "nfs": {"server": "nas", "path": "/a"},
    }
    volume["claimRef"] = {"namespace": student.home, "name": "trial"}
    lab.cluster.post(kinds.VOLUME.path(), kinds.VOLUME.new(unique("volume"), spec=volume))
    wait_until(lambda: lab.cluster.get(student.path(stored))["status"]["phase"] == "Bound")
    lab.cluster.post(f"{student.path(running)}/binding", {"metadata": {"name": "trial"}, "target": {"name": "node-1"}})
    plugin, note = (
        "system:serviceaccount:kube-system:cni",
        {"metadata": {"annotations": {"k8s.ovn.org/pod-networks": "{}"}}},
    )
    let_in(student, plugin)
    assert "pod-networks could" in student.patches(running, note)
    wait_until(lambda: student.send("PATCH", student.path(running), note, plugin).ok)

    more = [*running["spec"]["tolerations"], {"operator": "Exists"}]
    assert "every taint" in student.patches(running, {"spec": {"tolerations": more}})
    assert "is not yours" in student.patches(exposed, {"spec": ingress("lab.example.org")["spec"]})
    assert (
        student.patches(
            running, {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "20m"}}}]}}, "/resize"
        )
        == ""
    )
    for item in (running, exposed, stored):
        assert student.patches(item, {"metadata": {"labels": {"team": "blue"}}}) == ""
        assert student.send("DELETE", student.path(item) + "?gracePeriodSeconds=0").ok
        wait_until(lambda item=item: lab.cluster.get(student.path(item)) is None)


def test_the_portals_own_pods_are_judged_and_only_it_may_expose_a_pool(lab, enrol):
    student, portal = enrol(), "system:serviceaccount:portal-system:tenant-portal"
    shared = student.course.namespace.name
    for name in (portal, student.name):
        let_in(student, name, shared)
    wait_until(lambda: student.tries(pod(), shared, portal) == student.tries(pod(), shared) == "")
    assert "Tolerating lab" in student.tries(tolerating("lab"), shared, portal)
    assert "not offered" in student.tries(service(type="NodePort"), shared)
    assert "exceeded quota" in student.tries(service(type="NodePort"), shared, portal)  # until a pool raises it


def test_an_object_cannot_bring_its_own_grants(enrol):
    claimed = {metadata.RESOURCES: "*", guards.WRITER: "portal", metadata.DRIVE: "nas:/"}
    student = enrol()
    assert "has no amd.com/gpu" in student.tries(pod(limited("amd.com/gpu"), claimed))
    assert "not offered" in student.tries(service(claimed, type="NodePort"))


def test_a_service_account_of_the_students_is_judged_like_them(enrol):
    student = enrol()
    robot, made = f"system:serviceaccount:{student.home}:default", student.makes(claim()).json()
    let_in(student, robot)
    wait_until(
        lambda: (
            "volume released"
            in refusal(student.send("PATCH", student.path(made), {"spec": {"volumeName": "released"}}, robot))
        )
    )


def test_a_site_that_allowed_ingresses_and_node_ports_keeps_them(settings, enrol):
    settings.PORTAL_NAMESPACE_LIMITS = {"count/ingresses.networking.k8s.io": "2", "services.nodeports": "1"}
    student = enrol()
    kept = [ingress("lab.example.org", ingressClassName="any"), service(type="NodePort"), claim(storageClassName=None)]
    assert (
        wrongly_judged(student, [(item, "") for item in kept] + [(service(type="LoadBalancer"), "not offered")]) == []
    )


def test_an_operator_can_exempt_values_and_users(lab, settings, enrol):
    student, solver = enrol(), "system:serviceaccount:cert-manager:cert-manager"
    let_in(student, solver)
    exempt = ["tolerations=spot", "nfs=nas:/public/*", "pod-annotations=k8s.v1.cni.cncf.io/networks", f"users={solver}"]
    cases = [
        (tolerating("spot"), ""),
        (tolerating("spots"), "Tolerating spots"),
        (mounting(nfs={"server": "nas", "path": "/public/data"}), ""),
        (mounting(nfs={"server": "nas", "path": "/public/../drives"}), "not your drive"),
        (pod(annotations={"k8s.v1.cni.cncf.io/networks": "a"}), ""),
    ]
    with installed(lab, settings, PORTAL_ADMISSION_EXEMPT=exempt):
        wait_until(lambda: wrongly_judged(student, cases) == [])
        wait_until(lambda: student.tries(pod(nodeName="node-1"), user=solver) == "")
    wait_until(lambda: student.tries(tolerating("spot")))
