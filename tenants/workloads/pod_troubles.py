"""Why a pod does not run, as one sentence with the cause and what to do. Pure."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.utils.translation import gettext as _

from core.kube.kinds import Object
from core.text import time_or_none
from tenants.workloads.text import one_line

PATIENCE = timedelta(seconds=30)  # for what every pod goes through: a volume being made, a first probe
HEALTHY_RUN = timedelta(minutes=10)  # after which the kubelet forgets earlier crashes too
_PULLING = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable")
_MISSING = re.compile(r'(configmap|secret) "([^"]+)" not found')
_MISSING_KEY = re.compile(r"couldn't find key (\S+) in (ConfigMap|Secret)|non-existent (?:config|secret) key: (\S+)")
_KINDS = {"configmap": "ConfigMap", "secret": "Secret"}


@dataclass(frozen=True)
class Trouble:
    cause: str  # image, command, crash, memory, room, volume, config, probe or other
    sentence: str
    container: str = ""


def find(pod: Object, events: Sequence[Object], now: datetime) -> Trouble | None:
    """`events` are this pod's, the oldest first. Without them some causes are told less exactly."""
    spec, status = pod["spec"], pod.get("status", {})
    if status.get("reason") == "Evicted":
        sentence = _("Its machine sent it away (%s); ask for more under `resources`, or keep files on a volume.")
        return Trouble("room", sentence % _quoted(status.get("message")))
    if status.get("phase") == "Failed" and status.get("reason"):
        sentence = _("The cluster ended it (%s); delete it and start it again.")
        return Trouble("other", sentence % _quoted(status.get("message") or status["reason"]))
    if not spec.get("nodeName"):
        return _unplaced(pod, now)
    specs = {one["name"]: one for one in (*spec.get("initContainers", ()), *spec["containers"])}
    for one in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        if one["name"] in specs and (trouble := _of_container(pod, specs[one["name"]], one, events, now)):
            return Trouble(trouble.cause, trouble.sentence, one["name"])
    return _not_set_up(pod, events, now) if status.get("phase") == "Pending" else None


def _quoted(message: object) -> str:
    return one_line(message or "?", 240).rstrip(". ")


def age(moment: str | None, now: datetime) -> timedelta:
    return now - (time_or_none(moment) or now)


def _unplaced(pod: Object, now: datetime) -> Trouble | None:
    conditions = pod.get("status", {}).get("conditions", ())
    said = next((one.get("message", "") for one in conditions if one["type"] == "PodScheduled"), "")
    said = said.partition("preemption:")[0]
    volumes = (one.get("persistentVolumeClaim") for one in pod["spec"].get("volumes", ()))
    claims = ", ".join(f"`{one_line(one['claimName'])}`" for one in volumes if one)
    if missing := re.search(r'persistentvolumeclaim "([^"]+)" (not found|is being deleted)', said):
        sentence = _("Its volume `%s` does not exist; create that PersistentVolumeClaim, or correct `claimName`.")
        return Trouble("volume", sentence % one_line(missing[1]))
    if lacking := sorted(set(re.findall(r"Insufficient ([\w./-]*\w)", said))):
        sentence = _("No machine has enough `%s` free for it; ask for less under `resources`, or wait for room.")
        return Trouble("room", sentence % ", ".join(lacking))
    if claims and (not said or re.search("unbound|volume|Volume", said)):
        sentence = _("Its volume %s has no storage yet; see the reason under Volumes, and check `storageClassName`.")
        is_late = age(pod["metadata"].get("creationTimestamp"), now) > PATIENCE
        return Trouble("volume", sentence % claims) if is_late else None
    if re.search("affinity|selector|topology", said):
        return Trouble("room", _("No machine matches its `nodeSelector` or `affinity`; correct or remove that."))
    if said or age(pod["metadata"].get("creationTimestamp"), now) > PATIENCE:
        return Trouble("room", _("No machine has room for it just now; wait, and tell your teacher if this lasts."))
    return None


def _of_container(pod: Object, spec: Object, status: Object, events: Sequence[Object], now: datetime) -> Trouble | None:
    state, last = status.get("state", {}), status.get("lastState", {}).get("terminated")
    about = [one for one in events if one["involvedObject"].get("fieldPath", "").endswith(f"{{{spec['name']}}}")]
    policy = pod["spec"].get("restartPolicy", "Always")
    restarts = (spec.get("restartPolicy") or (policy if spec in pod["spec"]["containers"] else "")) == "Always"
    if ended := state.get("terminated"):
        if not ended.get("exitCode") and not restarts:
            return None
        return _ended(spec, ended, about, again=restarts or policy != "Never")
    if waiting := state.get("waiting"):
        if last and waiting.get("reason") in ("CrashLoopBackOff", "RunContainerError"):
            return _ended(spec, last, about, again=True)
        return _waiting(spec, waiting.get("reason", ""), waiting.get("message", ""))
    running_for = age(state.get("running", {}).get("startedAt"), now)
    if last and status.get("restartCount", 0) > 1 and running_for < PATIENCE:
        ran_for = age(last.get("startedAt"), time_or_none(last.get("finishedAt")) or now)
        if ran_for < HEALTHY_RUN and (trouble := _ended(spec, last, about, again=True)):
            return trouble  # between two crashes
    probe = spec.get("readinessProbe")
    is_unready = probe and status.get("started") and not status.get("ready")
    if probe and is_unready and running_for > PATIENCE + timedelta(seconds=probe.get("initialDelaySeconds", 0)):
        sentence = _("It runs, but fails its `readinessProbe` on `%s`; make the program answer there, or correct that.")
        return Trouble("probe", sentence % _target(probe))
    return None


def _waiting(spec: Object, reason: str, said: str) -> Trouble | None:
    image = one_line(spec.get("image", ""), 200)
    if reason == "InvalidImageName":
        return Trouble("image", _("`%s` is not an image’s name; write it in lower case, as `name:tag`.") % image)
    if reason in _PULLING:
        if re.search("toomanyrequests|Too Many Requests", said):
            sentence = _("The registry of the image `%s` has had too many downloads; wait, or use another registry.")
        elif "no match for platform" in said:
            sentence = _("The image `%s` was built for another kind of processor; build it for the lab’s machines.")
        else:
            sentence = _("The image `%s` cannot be downloaded; check its name and tag, and that it is public.")
        return Trouble("image", sentence % image)
    if reason == "RunContainerError":
        return _unstarted(spec, said or reason)
    if reason in ("", "ContainerCreating", "PodInitializing", "CrashLoopBackOff"):
        return None
    sentence = _("Its container cannot be made (%s); correct that in its YAML.")
    return _missing(said) or Trouble("config", sentence % _quoted(said or reason))


def _missing(said: str) -> Trouble | None:
    if found := _MISSING.search(said):
        sentence = _("It needs the %(kind)s `%(name)s`, which does not exist; create it, or correct the name.")
        return Trouble("config", sentence % {"kind": _KINDS[found[1]], "name": one_line(found[2])})
    if found := _MISSING_KEY.search(said):
        sentence = _("It needs the key `%s`, which its ConfigMap or Secret lacks; add it, or correct the name.")
        return Trouble("config", sentence % one_line(found[1] or found[3]))
    return None


def _ended(spec: Object, end: Object, events: Sequence[Object], *, again: bool) -> Trouble | None:
    code, reason = end.get("exitCode", 0), end.get("reason", "")
    if reason in ("Unknown", "ContainerStatusUnknown"):
        return None  # its machine was restarted
    if reason == "OOMKilled":
        limit = one_line(spec.get("resources", {}).get("limits", {}).get("memory", ""))
        if not limit:
            return Trouble("memory", _("It ran out of memory; ask for more in `resources.requests.memory`."))
        sentence = _("It ran out of memory at its limit of `%s`; raise `resources.limits.memory`, or use less.")
        return Trouble("memory", sentence % limit)
    if reason in ("StartError", "ContainerCannotRun"):
        return _unstarted(spec, end.get("message", ""))
    killed = " ".join(one.get("message", "") for one in events if one.get("reason") == "Killing")
    for name, words in (("livenessProbe", "failed liveness probe"), ("startupProbe", "failed startup probe")):
        if name in spec and words in killed:
            sentence = _("It fails its `%(probe)s` on `%(target)s` and is ended; correct that, or allow it more time.")
            return Trouble("probe", sentence % {"probe": name, "target": _target(spec[name])})
    if not code:
        sentence = _("Its program ends with exit code 0 and is started again; keep it running, or make it a Job.")
        return Trouble("crash", sentence)
    if again:
        return Trouble("crash", _("Its program keeps crashing with exit code %d; read its log to see why.") % code)
    return Trouble("crash", _("Its program ended with exit code %d; read its log to see why.") % code)


def _unstarted(spec: Object, said: str) -> Trouble:
    """The runtime quotes the program with its `$(VARIABLES)` filled in, and those may come from a Secret."""
    sentence = _("Its command cannot be started (%s); check `command`, and that the image has that program.")
    if not (program := re.search(r'exec: "([^"]+)"', said)):
        return Trouble("command", sentence % _quoted(said))
    written = (spec.get("command") or spec.get("args") or [""])[0]
    return Trouble("command", sentence % f"`{one_line(written if '$(' in written else program[1])}`")


def _target(probe: Object) -> str:
    if "exec" in probe:
        return one_line(" ".join(probe["exec"].get("command", ())), 80)
    check = probe.get("httpGet") or probe.get("tcpSocket") or probe.get("grpc") or {}
    return one_line(f"port {check.get('port')} {check.get('path', '')}", 80)


def _not_set_up(pod: Object, events: Sequence[Object], now: datetime) -> Trouble | None:
    """Before any container is made, only an Event tells. One that later Events follow is over."""
    latest = next((one for one in reversed(events) if one.get("reason") != "Scheduled"), None)
    if not latest or latest.get("type") != "Warning":
        return None
    said, reason = latest.get("message", ""), latest.get("reason")
    if trouble := _missing(said):
        return trouble
    if age(pod["metadata"].get("creationTimestamp"), now) < PATIENCE or reason == "FailedScheduling":
        return None
    if "Multi-Attach" in said:
        return Trouble("volume", _("Its volume is in use on another machine; stop the other pod that has it."))
    if reason in ("FailedMount", "FailedAttachVolume"):
        sentence = _("Its volume cannot be mounted (%s); tell the lab’s administrators if this lasts.")
        return Trouble("volume", sentence % _quoted(said))
    sentence = _("Its machine cannot set it up (%s); tell the lab’s administrators if this lasts.")
    return Trouble("other", sentence % _quoted(said))
