import random
import re

import pytest

from core.kube import kinds, metadata, readers
from tenants.workloads import inventory, states
from tenants.workloads.text import one_line, visible
from tests.tenants.workloads.samples import NOW, READY, end, event, looping, pod, running, unplaced, waiting

PROBE = {"httpGet": {"port": 8080, "path": "/healthz"}}
LIMITED = {"resources": {"limits": {"memory": "64Mi"}}}
NO_MAP = event("FailedMount", 'MountVolume.SetUp failed for volume "c" : configmap "site" not found', 20)
KILLED = event("Killing", "Container main failed liveness probe, will be restarted", type="Normal")
WITH_SECRET = {"command": ["db -p$(PASSWORD)"]}
NO_PROGRAM = 'unable to start container process: exec: "db -phunter2": executable file not found in $PATH'
PREEMPTION = " preemption: 0/3 nodes are available: 3 Insufficient cpu."

STUCK = [
    (waiting("ImagePullBackOff"), [], "image", "`ngnix:1` cannot be downloaded"),
    (waiting("ErrImagePull", "429 Too Many Requests"), [], "image", "too many downloads"),
    (waiting("ErrImagePull", "no match for platform in manifest"), [], "image", "another kind of processor"),
    (waiting("InvalidImageName"), [], "image", "lower case"),
    (looping(end(3)), [], "crash", "keeps crashing with exit code 3"),
    (pod(end(3)), [], "crash", "exit code 3"),
    (running(5, lastState=end(3), restartCount=2), [], "crash", "exit code 3"),
    (looping(end(0, "Completed")), [], "crash", "make it a Job"),
    (looping(end(128, "StartError", message='exec: "pyton": executable file not found')), [], "command", "`pyton`"),
    (looping(end(128, "StartError", message=NO_PROGRAM), container=WITH_SECRET), [], "command", "(`db -p$(PASSWORD)`)"),
    (waiting("RunContainerError", NO_PROGRAM, container=WITH_SECRET), [], "command", "(`db -p$(PASSWORD)`)"),
    (looping(end(137, "OOMKilled"), container=LIMITED), [], "memory", "limit of `64Mi`"),
    (unplaced("0/3 nodes are available: 3 Insufficient memory." + PREEMPTION), [], "room", "enough `memory` free"),
    (unplaced("0/3 nodes: 1 Insufficient nvidia.com/gpu, 2 had untolerated taint"), [], "room", "`nvidia.com/gpu`"),
    (unplaced("0/1 nodes: 1 node(s) didn't match Pod's node affinity/selector."), [], "room", "`nodeSelector`"),
    (unplaced("0/1 nodes are available: 1 Too many pods."), [], "room", "No machine has room"),
    (unplaced("pod has unbound immediate PersistentVolumeClaims.", claim="work"), [], "volume", "`work` has no"),
    (unplaced("", claim="work"), [], "volume", "`work` has no storage"),
    (unplaced('persistentvolumeclaim "wrok" not found.', claim="wrok", age=1), [], "volume", "`wrok` does not exist"),
    (waiting("ContainerCreating"), [event("FailedAttachVolume", "Multi-Attach error")], "volume", "another machine"),
    (waiting("ContainerCreating", age=1), [NO_MAP], "config", "the ConfigMap `site`"),
    (waiting("CreateContainerConfigError", 'secret "db" not found'), [], "config", "the Secret `db`"),
    (waiting("CreateContainerConfigError", "couldn't find key url in Secret a/db"), [], "config", "the key `url`"),
    (waiting("CreateContainerConfigError", "container has runAsNonRoot"), [], "config", "runAsNonRoot"),
    (running(60, container={"readinessProbe": PROBE}), [], "probe", "`readinessProbe` on `port 8080 /healthz`"),
    (looping(end(137), container={"livenessProbe": PROBE}), [KILLED], "probe", "`livenessProbe` on `port 8080"),
    (waiting("ContainerCreating"), [event("FailedCreatePodSandBox", "no addresses.")], "other", "(no addresses)"),
]


@pytest.mark.parametrize(("item", "events", "cause", "words"), STUCK, ids=[case[3] for case in STUCK])
def test_a_stuck_pod_gets_one_sentence_with_its_cause_and_what_to_do(item, events, cause, words):
    found = states.of_pod(item, events, NOW)
    assert (found.state, found.cause) == ("stuck", cause) and words in found.reason
    assert re.fullmatch(r"[^;]+; [^;]+\.", found.reason) and ". " not in found.reason


@pytest.mark.parametrize(
    ("item", "events", "state"),
    [
        (running(60, ready=True, conditions=[READY]), [], "running"),
        (running(60, ready=True, conditions=[READY], lastState=end(3), restartCount=7), [], "running"),
        (running(5, conditions=[READY], lastState=end(255, "Unknown"), restartCount=4), [], "running"),
        (running(5, container={"readinessProbe": PROBE}), [], "starting"),
        (running(60, container={"readinessProbe": PROBE | {"initialDelaySeconds": 50}}), [], "starting"),
        (running(60, container={"readinessProbe": PROBE, "startupProbe": PROBE}, started=False), [], "starting"),
        (unplaced("pod has unbound immediate PersistentVolumeClaims.", claim="work", age=3), [], "starting"),
        (unplaced("", age=1), [], "starting"),
        (waiting("ContainerCreating"), [event("Pulling", "", 1, "Normal"), NO_MAP], "starting"),
        (waiting("ContainerCreating"), [{**NO_MAP, "involvedObject": {"uid": "an earlier pod"}}], "starting"),
        (pod(end(0, "Completed"), phase="Succeeded"), [], "finished"),
    ],
)
def test_what_every_pod_goes_through_is_no_trouble(item, events, state):
    assert states.of_pod(item, events, NOW) == states.WorkloadState(state)


def test_a_pod_that_is_not_started_again_has_failed():
    found = states.of_pod(pod(end(2), phase="Failed", spec={"restartPolicy": "Never"}), now=NOW)
    assert (found.state, found.reason) == ("failed", "Its program ended with exit code 2; read its log to see why.")


def test_the_init_container_at_fault_is_named_and_one_that_is_done_is_not():
    inits = [{"name": "fetch", "image": "a"}, {"name": "migrate", "image": "b"}]
    item = waiting("PodInitializing", spec={"initContainers": inits})
    done, crashed = {"name": "fetch", "state": end(0, "Completed")}, {"name": "migrate", "state": end(1)}
    item["status"]["initContainerStatuses"] = [done, crashed]
    assert states.of_pod(item, now=NOW).container == "migrate"


@pytest.mark.parametrize("seed", range(5))
def test_whatever_a_message_holds_the_sentence_is_one_short_line_of_text(seed):
    chance = random.Random(seed)
    pieces = [
        "<b>",
        "`",
        "\x1b[2J",
        "\n",
        "\u202e",
        "%s",
        "%(x)s",
        "é" * 400,
        'secret "',
        '" not found',
        'exec: "',
        '"',
    ]
    for _ in range(200):
        said = "".join(chance.choices(pieces, k=6))
        for item in (
            waiting("CreateContainerError", said),
            waiting("ErrImagePull", container={"image": said}),
            looping(end(128, "StartError", message=said)),
            running(60, container={"readinessProbe": {"exec": {"command": [said]}}}),
            waiting("ContainerCreating"),
        ):
            reason = states.of_pod(item, [event("FailedMount", said)], NOW).reason
            assert reason.isprintable() and len(reason) < 450 and reason.count("`") % 2 == 0


def test_control_characters_are_spelled_out_and_colours_dropped():
    assert visible("\x1b[31mred\x1b[0m\r\n10%\r20%\a\x1b[2J\0\u202e\té") == "red\n10%\n20%\\x07\\x1b[2J\\x00\\u202e\té"
    assert one_line("a\n`b`" + "c" * 20, 8) == "a 'b'cc…"


def made(name, owner_kind="", owner="", base=None, **labels):
    item = base or running(60, conditions=[READY])
    owners = [{"kind": owner_kind, "name": owner, "controller": True}] if owner else []
    return item | {"metadata": item["metadata"] | {"name": name, "labels": labels, "ownerReferences": owners}}


def test_pods_stand_under_what_made_them_and_that_shares_their_trouble():
    web = kinds.DEPLOYMENT.new("web", spec={"replicas": 1, "template": {"metadata": {"labels": {"app": "web"}}}})
    job = kinds.JOB.new("web", spec={"template": {}}, status={"conditions": [{"type": "Failed", "status": "True"}]})
    pods = [
        made("web-5d-x", "ReplicaSet", "web-5d", waiting("ImagePullBackOff"), **{"pod-template-hash": "5d"}),
        made("web-y", "Job", "web", pod(end(2), phase="Failed", spec={"restartPolicy": "Never"})),
        made("alone", app="alone"),
    ]
    services = [kinds.SERVICE.new(app, spec={"selector": {"app": app}}) for app in ("alone", "web", "wbe")]
    found = inventory.build({kinds.POD: pods, kinds.DEPLOYMENT: [web], kinds.JOB: [job], kinds.SERVICE: services})
    assert [(one.kind.name, one.name, one.state.state, bool(one.own_reason), one.actions) for one in found] == [
        ("Pod", "alone", "running", False, []),
        ("Deployment", "web", "stuck", False, ["restart", "stop"]),
        ("Pod", "web-5d-x", "stuck", True, ["restart"]),
        ("Job", "web", "failed", False, []),
        ("Pod", "web-y", "failed", True, []),
        ("Service", "alone", "ready", False, []),
        ("Service", "web", "waiting", False, []),
        ("Service", "wbe", "waiting", True, []),
    ]


def test_a_volume_says_why_it_has_no_storage_and_what_keeps_it():
    claim = {"metadata": {"name": "work", "uid": "1"}, "status": {"phase": "Pending"}}
    assert "when a pod first uses it" in states.of_claim(claim, []).reason
    no_class = event("ProvisioningFailed", 'storageclass.storage.k8s.io "fast" not found')
    assert "`storageClassName`" in states.of_claim(claim, [], [no_class]).reason
    claim["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z"
    assert states.of_claim(claim, [unplaced("", claim="work")]).reason.startswith("It goes once the pod `web`")


def test_a_volumes_reader_is_not_listed_but_its_label_hides_no_other_pod():
    lookalike = pod()
    lookalike["metadata"]["labels"] = {metadata.VOLUME_READER: "true"}
    found = inventory.build({kinds.POD: [readers.reader("tenant-ada", "work"), lookalike]})
    assert [one.name for one in found] == ["web"]
