"""ValidatingAdmissionPolicies: the limits that RBAC cannot express.

RBAC grants a right in one named namespace or in all, and ours come and go. So the portal's account holds its rights
cluster-wide, and these policies take back what lies outside our namespaces and names. They are derived from the RBAC
rules themselves, so a right that is added there is confined here.

The API server converts a request for CEL once for a policy's match conditions, and three times more if they hold. That
costs several times what the expressions do. So a write that is sure to pass is let go in the match condition.
"""

import json
from collections.abc import Iterator

from django.conf import settings

from core.kube import crownlabs, metadata
from core.kube.kinds import RBAC_GROUP, Kind, Object
from tenants import drive_mirror
from tenants.manifests import INSTANCES_ROLE, TENANT

_API = "admissionregistration.k8s.io/v1"
POLICY = Kind("ValidatingAdmissionPolicy", _API, "validatingadmissionpolicies")
POLICY_BINDING = Kind("ValidatingAdmissionPolicyBinding", _API, "validatingadmissionpolicybindings")

Rights = dict[str, list[Object]]  # RBAC rules by namespace; the empty name stands for the whole cluster

PROBE = metadata.PROBE
OURS = {"matchLabels": {metadata.MANAGED_BY: metadata.MANAGER}}

_WRITING = {"create", "update", "patch", "delete", "deletecollection"}
_OPERATIONS = ["CREATE", "UPDATE", "DELETE"]
_OWN_TENANT = "crownlabs-manage-tenant-"
_GROUP_ROLES = [INSTANCES_ROLE, "crownlabs-manage-tenants"]  # CrownLabs binds these to each workspace's managers
_DELETING = "request.operation == 'DELETE'"
_ITEM = "(object == null ? oldObject : object)"
_NOT_OURS = {"matchExpressions": [{"key": metadata.MANAGED_BY, "operator": "NotIn", "values": [metadata.MANAGER]}]}
_PROBE_ONLY = {"matchLabels": {"kubernetes.io/metadata.name": PROBE}}
_AGAIN = "If a setting has changed, apply `tenant-portal manifests` again."


def everything(rights: Rights) -> list[Object]:
    drives = [*_drive_mirrors(), *_drive_jobs()] if crownlabs.has_mirrors() else []
    return [
        *_namespaces(),
        *_contents(rights),
        *_cluster_roles(),
        *_pods(),
        *(_scale() if ("apps", "deployments/scale") in _written(rights[""]) else ()),
        *_service_accounts(),
        *_stopped(),
        *drives,
        *_probe(),
        *_external_ips(),
    ]


def _namespaces() -> list[Object]:
    # The third way in is for a namespace of our making whose labels were stripped off.
    made_here = f"oldObject.metadata.?managedFields.orValue([]).exists(entry, entry.manager == '{metadata.MANAGER}')"
    ours = (
        f"{_has_our_name(f'{_ITEM}.metadata.name')} && (oldObject == null || {_is_marked('oldObject')} || {made_here})"
    )
    enforce = metadata.POD_SECURITY + "enforce"
    # CrownLabs' own namespaces have no level.
    levels = {"baseline", "restricted", settings.PORTAL_POD_SECURITY, *([""] if settings.PORTAL_CROWNLABS else [])}
    level = _label("object", enforce)
    guarded = f"{level} in {_list(levels)} || (oldObject != null && {level} == {_label('oldObject', enforce)})"
    return _for_the_portal(
        "namespaces",
        [_resources("", ["namespaces"], "Cluster")],
        {
            ours: "The portal may write only its own namespaces.",
            f"{_DELETING} || {guarded}": f"The portal may not lift Pod Security. {_AGAIN}",
        },
    )


def _contents(rights: Rights) -> list[Object]:
    """What a Role grants in a namespace of its own, such as that of the tokens, stays allowed there."""
    places = [
        f"({_has_our_name('request.namespace')} && {_is_marked('namespaceObject')})",
        # Access must end even where the namespace's labels are gone.
        f"({_DELETING} && {_label('oldObject', metadata.MANAGED_BY)} == '{metadata.MANAGER}')",
        *(
            f"(request.namespace == '{namespace}' && request.resource.resource in {_list(resources)})"
            for namespace, rules in rights.items()
            if namespace and (resources := {name.partition("/")[0] for _, name in _written(rules)})
        ),
    ]
    roles = {name for rule in rights[""] if "bind" in rule["verbs"] for name in rule["resourceNames"]}
    # Or it could pass its own rights on to an account that these policies do not watch.
    handed_out = (
        f"request.resource.resource != 'rolebindings' || {_DELETING} || {_unchanged('subjects')}"
        f" || (object.roleRef.kind == 'ClusterRole' && object.roleRef.name in {_list(roles)})"
    )
    # A Secret of another type could be filled with a service account's token.
    drive_info = (
        f"request.resource.resource != 'secrets' || {_DELETING}"
        f" || (object.metadata.name == '{crownlabs.DRIVE_SECRET}' && object.type == 'Opaque')"
    )
    written = sorted(set(_written(rights[""])))
    matched = [
        _resources(group, [name for its_group, name in written if its_group == group], "Namespaced")
        for group in dict(written)
    ]
    demands = {
        " || ".join(places): "The portal may write only in its own namespaces.",
        drive_info: "The portal may write no Secret but that of the personal drive.",
        handed_out: f"The portal may bind only the roles that it hands out. {_AGAIN}",
    }
    # A match condition cannot see the namespace's labels, but a binding's selector can.
    sure = [_has_our_name("request.namespace"), drive_info, handed_out]
    labelled, _ = _for_the_portal("contents-labelled", matched, demands, sure)
    others, _ = _for_the_portal("contents", matched, demands, [])
    return [labelled, binding(labelled, "", ["Deny"], OURS), others, binding(others, "", ["Deny"], _NOT_OURS)]


def _cluster_roles() -> list[Object]:
    name, is_binding = f"{_ITEM}.metadata.name", "request.resource.resource == 'clusterrolebindings'"
    for_group = f"{_list(_GROUP_ROLES)}.exists(role, {name}.startsWith(role + '-'))"
    one_tenant = (
        f"object.?rules.orValue([]).all(rule, rule.?resources.orValue([]) == ['{TENANT.plural}']"
        " && size(rule.?resourceNames.orValue([])) == 1)"
    )
    bindable = f"object.roleRef.name == {name}"
    if settings.PORTAL_CROWNLABS:
        bindable += f" || object.roleRef.name in {_list(_GROUP_ROLES)}"
    content = f"{is_binding} ? ({_unchanged('subjects')} || {bindable}) : ({_unchanged('rules')} || {one_tenant})"
    return _for_the_portal(
        "cluster-roles",
        [_resources(RBAC_GROUP, ["clusterroles", "clusterrolebindings"], "Cluster")],
        {
            f"{name}.startsWith('{_OWN_TENANT}') || ({is_binding} && {for_group})": (
                "The portal may write cluster roles and their bindings only under its own names."
            ),
            f"{_DELETING} || ({content})": f"The portal may not grant this in the whole cluster. {_AGAIN}",
        },
    )


def _pods() -> list[Object]:
    """Pools need that right, and only there. Without this the account could bind itself a role that has it."""
    return _for_the_portal(
        "pods",
        [_resources("", ["pods"], "Namespaced") | {"operations": ["CREATE", "UPDATE"]}],
        {
            f"request.namespace.startsWith('workspace-') || (request.namespace == '{PROBE}' && request.dryRun)": (
                "The portal may start pods only in a workspace's namespace."
            )
        },
    )


def _scale() -> list[Object]:
    """The portal stops an app for someone who can no longer do so. Scaling up would start pods in their name."""
    return _for_the_portal(
        "scale",
        [_resources("apps", ["deployments/scale"], "Namespaced") | {"operations": ["UPDATE"]}],
        {"object.?spec.?replicas.orValue(0) == 0": "The portal may scale a Deployment only to zero."},
    )


def _service_accounts() -> list[Object]:
    places = f"request.namespace == '{settings.PORTAL_TOKEN_NAMESPACE}' || request.namespace.startsWith('team-')"
    return _for_the_portal(
        "service-accounts",
        [_resources("", ["serviceaccounts"], "Namespaced")],
        {places: "The portal may write service accounts only for tokens and in a team's namespace."},
    )


def _stopped() -> list[Object]:
    """Only a person starts a pod in a namespace with that label, such as the reader of a volume. No controller does."""
    user, people = "request.userInfo.username", f"system:serviceaccount:{settings.PORTAL_TOKEN_NAMESPACE}:"
    return admission_policy(
        "stopped",
        {f"!{user}.startsWith('system:') || {user}.startsWith('{people}')": "Workloads are stopped in this namespace."},
        matchConstraints={
            "resourceRules": [_resources("", ["pods"], "Namespaced") | {"operations": ["CREATE"]}],
            "namespaceSelector": {"matchLabels": {metadata.STOPPED: "true"}},
        },
    )


def _drive_mirrors() -> list[Object]:
    """The API server drops a source in another namespace before we see it, unless a feature gate is on."""
    elsewhere = f"request.namespace in {_list([settings.PORTAL_DRIVE_NAMESPACE, PROBE])}"
    is_mirror = (
        "request.namespace.startsWith('tenant-') && object.metadata.name.endsWith('-mirror')"
        f" && object.spec.?storageClassName.orValue('') == '{settings.PORTAL_DRIVE_MIRROR_CLASS}'"
        " && !has(object.spec.volumeName) && !has(object.spec.selector)"
        " && !object.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'].hasValue()"  # it would win
    )
    source = f"dyn(object.spec).?dataSourceRef[?'namespace'].orValue('') == '{settings.PORTAL_DRIVE_NAMESPACE}'"
    return _for_the_portal(
        "drive-mirrors",
        [_resources("", ["persistentvolumeclaims"], "Namespaced") | {"operations": ["CREATE", "UPDATE"]}],
        {
            f"{elsewhere} || (oldObject != null ? object.spec == oldObject.spec : {is_mirror})": (
                f"The portal may make no claim here but a drive's mirror, and change none. {_AGAIN}"
            ),
            f"{elsewhere} || oldObject != null || {source}": (
                f"A mirror must name a drive. The API server needs the feature gate {crownlabs.MIRROR_GATE} for that."
            ),
        },
    )


def _drive_jobs() -> list[Object]:
    """A Job there can mount anyone's drive, so all that decides what it runs is fixed.

    That includes its pod's annotations, by which a sidecar injector can be told to add any image.
    """
    pod = "dyn(object.spec.template.spec)"
    pod_fields = "containers volumes restartPolicy automountServiceAccountToken securityContext"
    pod_fields += " dnsPolicy schedulerName terminationGracePeriodSeconds"
    container_fields = "name image command volumeMounts resources securityContext"
    container_fields += " imagePullPolicy terminationMessagePath terminationMessagePolicy"
    mount = f"mount.mountPath == '{drive_mirror.JOB_PATH}'"
    container = (
        f"one.all(field, field in {_list(container_fields.split())}) && one.image == '{drive_mirror.JOB_IMAGE}'"
        f" && one.command == {json.dumps(drive_mirror.JOB_COMMAND)} && one.volumeMounts.all(mount, {mount})"
        " && one.terminationMessagePath == '/dev/termination-log' && !one.securityContext.allowPrivilegeEscalation"
        f" && one.securityContext.capabilities.add == {json.dumps(drive_mirror.JOB_CAPABILITIES)}"
    )
    return _for_the_portal(
        "drive-jobs",
        [_resources("batch", ["jobs"], "Namespaced") | {"operations": ["CREATE"]}],
        {
            f"request.namespace != '{settings.PORTAL_DRIVE_NAMESPACE}'"
            f" || ({pod}.all(field, field in {_list(pod_fields.split())}) && !{pod}.automountServiceAccountToken"
            " && !object.spec.template.?metadata.?annotations.hasValue()"
            f" && {pod}.volumes.all(one, has(one.persistentVolumeClaim)) && {pod}.containers.all(one, {container}))": (
                "The portal may start no Job here but the one that sets a drive's owner."
            )
        },
    )


def _probe() -> list[Object]:
    """There an object says itself what it is granted, so none may really be made."""
    tried = {"": "pods persistentvolumeclaims services", "apps": "*", "batch": "*", "policy": "*"}
    tried["networking.k8s.io"] = "ingresses"
    created = [
        _resources(group, names.split(), "Namespaced") | {"operations": ["CREATE"]} for group, names in tried.items()
    ]
    return admission_policy(
        "probe",
        {"request.dryRun": "This namespace is for dry runs only."},
        matchConstraints={"resourceRules": created, "namespaceSelector": _PROBE_ONLY},
    )


def _external_ips() -> list[Object]:
    """For everyone, since a tenant can act through a service account too. Addresses that are there may stay."""
    kept = "oldObject != null && address in oldObject.spec.?externalIPs.orValue([])"
    policy, _ = admission_policy(
        "external-ips",
        {
            f"object.spec.?externalIPs.orValue([]).all(address, {kept})": (
                "A Service here may not set externalIPs: it would take over that address for the whole cluster."
            )
        },
        matchConstraints={
            "resourceRules": [_resources("", ["services"], "Namespaced") | {"operations": ["CREATE", "UPDATE"]}],
        },
    )
    return [policy, binding(policy, "", ["Deny"], OURS), binding(policy, "-probe", ["Deny"], _PROBE_ONLY)]


def binding(policy: Object, suffix: str, actions: list[str], namespaces: Object) -> Object:
    name, matched = policy["metadata"]["name"], {"namespaceSelector": namespaces}
    spec = {"policyName": name, "validationActions": actions, "matchResources": matched}
    return POLICY_BINDING.new(name + suffix, spec=spec)


def _written(rules: list[Object]) -> Iterator[tuple[str, str]]:
    for rule in rules:
        if _WRITING & set(rule["verbs"]):
            yield from ((group, name) for group in rule["apiGroups"] for name in rule["resources"])


def _list(texts: set[str] | list[str]) -> str:
    return json.dumps(sorted(texts))


def _label(item: str, key: str) -> str:
    return f"{item}.metadata.?labels[?'{key}'].orValue('')"


def _unchanged(field: str) -> str:
    return f"(oldObject != null && object.?{field}.orValue([]) == oldObject.?{field}.orValue([]))"


def _has_our_name(name: str) -> str:
    reserved = _list({settings.PORTAL_NAMESPACE, settings.PORTAL_TOKEN_NAMESPACE})
    return f"{name}.matches('^(tenant|sandbox|workspace|team)-') && !({name} in {reserved})"


def _is_marked(namespace: str) -> str:
    """By us, or by the CrownLabs operator that we take over from."""
    ours, theirs = (_label(namespace, key) for key in (metadata.MANAGED_BY, metadata.CROWNLABS_MANAGED_BY))
    return f"({ours} == '{metadata.MANAGER}' || {theirs} in ['tenant', 'workspace'])"


def _resources(group: str, names: list[str], scope: str) -> Object:
    return {"apiGroups": [group], "apiVersions": ["*"], "operations": _OPERATIONS, "resources": names, "scope": scope}


def _for_the_portal(
    name: str, resources: list[Object], demands: dict[str, str], sure: list[str] | None = None
) -> list[Object]:
    """`sure` are tests that together imply the demands; by default, the demands themselves. Empty is never sure."""
    account = f"system:serviceaccount:{settings.PORTAL_NAMESPACE}:{metadata.MANAGER}"
    condition = f"request.userInfo.username == '{account}'"
    if tests := list(demands) if sure is None else sure:
        condition += f" && !({' && '.join(f'({test})' for test in tests)})"
    return admission_policy(
        name,
        demands,
        matchConstraints={"resourceRules": resources},
        matchConditions=[{"name": "the-portal", "expression": condition}],
    )


def admission_policy(topic: str, demands: dict[str, str], **spec: object) -> list[Object]:
    name = f"{metadata.MANAGER}-{topic}"
    validations = [{"expression": test, "message": message, "reason": "Forbidden"} for test, message in demands.items()]
    return [
        POLICY.new(name, spec={"failurePolicy": "Fail", **spec, "validations": validations}),
        POLICY_BINDING.new(name, spec={"policyName": name, "validationActions": ["Deny"]}),
    ]
