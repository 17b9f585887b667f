"""Pure builders for what a start makes in a namespace."""

from django.conf import settings

from addons.apps.models import App, AppInstance
from addons.apps.presets import USER
from core import names
from core.kube import kinds, metadata
from core.kube.kinds import Kind, Object, name_of, uid_of
from core.kube.manifests import rule, service_account

CONTAINER = "app"
STARTED_AT = metadata.OURS + "started-at"  # on the pod, so that each start has a new one
STOP_SECONDS = 10
PATIENCE_SECONDS = 600  # until its port answers; then the container is started again


def rights() -> dict[str, list[Object]]:
    """This starts no pod: an admission policy lets the portal's account scale only to zero."""
    return {"": [rule("apps", "deployments/scale", "patch")]}


def selector(instance: AppInstance) -> str:
    return f"{metadata.APP}={instance.name}"


def _labels(instance: AppInstance) -> dict[str, str]:
    return {metadata.APP: instance.name, metadata.COURSE: names.fit(instance.course)}


def _new(kind: Kind, instance: AppInstance, name: str = "", **body: object) -> Object:
    notes = {"kubernetes.io/description": instance.title}
    return kind.new(name or instance.name, instance.namespace.name, labels=_labels(instance), annotations=notes, **body)


def _owned(item: Object, binding: Object) -> Object:
    """The cluster deletes it with that RoleBinding, whether or not the portal is there to."""
    kind = kinds.ROLE_BINDING
    owner = {"apiVersion": kind.api_version, "kind": kind.name, "name": name_of(binding), "uid": uid_of(binding)}
    item["metadata"]["ownerReferences"] = [owner]
    return item


def claim(app: App, instance: AppInstance, storage_class: str = "") -> Object:
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": app.home["size"]}}}
    return _new(kinds.CLAIM, instance, spec=spec | ({"storageClassName": storage_class} if storage_class else {}))


def service(instance: AppInstance) -> Object:
    ports = [{"name": "http", "port": instance.port, "protocol": "TCP", "appProtocol": "http"}]
    return _new(kinds.SERVICE, instance, spec={"selector": {metadata.APP: instance.name}, "ports": ports})


def shell_binding(instance: AppInstance, starters: Object) -> Object:
    """The role of a binding that names its starter, for the shell's own account."""
    subjects = [service_account(instance.account, instance.namespace.name)]
    name = names.hashed(instance.account, uid_of(starters), names.MAX_NAME)
    binding = _new(kinds.ROLE_BINDING, instance, name, roleRef=starters["roleRef"], subjects=subjects)
    binding["metadata"]["labels"][metadata.MANAGED_BY] = metadata.MANAGER
    return _owned(binding, starters)


def shell_account(instance: AppInstance, binding: Object) -> Object:
    return _owned(_new(kinds.SERVICE_ACCOUNT, instance, instance.account), binding)


def deployment(app: App, instance: AppInstance) -> Object:
    notes = {STARTED_AT: instance.started_at.isoformat()}
    spec = {
        "replicas": 1,
        "revisionHistoryLimit": 0,
        "strategy": {"type": "Recreate"},  # two pods would not fit the quota, and must not share a home folder
        "selector": {"matchLabels": {metadata.APP: instance.name}},
        "template": {"metadata": {"labels": _labels(instance), "annotations": notes}, "spec": _pod(app, instance)},
    }
    return _new(kinds.DEPLOYMENT, instance, spec=spec)


def _pod(app: App, instance: AppInstance) -> Object:
    security: Object = {"seccompProfile": {"type": "RuntimeDefault"}}
    if _is_restricted(app):
        security["runAsNonRoot"] = True
    if app.run_as_user:
        security["runAsUser"] = app.run_as_user
    # The usual 64 MB of shared memory are too few for a data loader. What is used counts as memory.
    volumes: list[Object] = [{"name": "shm", "emptyDir": {"medium": "Memory"}}]
    if app.home:
        security |= {"fsGroup": app.run_as_user or USER, "fsGroupChangePolicy": "OnRootMismatch"}
        volumes.append({"name": "home", "persistentVolumeClaim": {"claimName": instance.name}})
    devices = [name for name in app.other_resources if "/" in name]
    return {
        "containers": [_container(app, instance)],
        "volumes": volumes,
        "securityContext": security,
        "tolerations": [{"key": name, "operator": "Exists", "effect": "NoSchedule"} for name in devices],
        "serviceAccountName": instance.account or "default",
        "automountServiceAccountToken": bool(instance.account),
        "enableServiceLinks": False,
        "shareProcessNamespace": True,  # the program is then not process 1, which ignores signals and must reap
        "terminationGracePeriodSeconds": STOP_SECONDS,
    }


def _is_restricted(app: App) -> bool:
    """An image without a user may be one that starts as root, and needs the usual capabilities to leave it."""
    return bool(app.run_as_user) or settings.PORTAL_POD_SECURITY == "restricted"


def _container(app: App, instance: AppInstance) -> Object:
    size = {"cpu": app.cpu, "memory": app.memory, **app.other_resources}
    container: Object = {
        "name": CONTAINER,
        "image": app.image,
        "env": [],
        "resources": {"limits": size, "requests": size},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
        "securityContext": {"allowPrivilegeEscalation": False},
    }
    if _is_restricted(app):
        container["securityContext"]["capabilities"] = {"drop": ["ALL"]}
    if app.command:
        container["command"] = app.command
    if app.home:
        container["volumeMounts"].append({"name": "home", "mountPath": app.home["path"]})
        container["env"].append({"name": "HOME", "value": app.home["path"]})
        if app.command:  # the image's own command may need the image's own folder
            container["workingDir"] = app.home["path"]
    if instance.port:
        container["env"].append({"name": "APP_PORT", "value": str(instance.port)})
        container["ports"] = [{"name": "http", "containerPort": instance.port, "protocol": "TCP"}]
        probe = {"tcpSocket": {"port": instance.port}, "periodSeconds": 1, "failureThreshold": PATIENCE_SECONDS}
        container["startupProbe"] = probe
    else:  # an image's own command is often a shell, which ends at once without these
        container |= {"stdin": True, "tty": True}
    return container
