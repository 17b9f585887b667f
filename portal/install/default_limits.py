"""A MutatingAdmissionPolicy that raises a limit which the LimitRange filled in to the container's own request.

Without it, Kubernetes refuses a container that asks for more than the default limit and names no limit itself.
"""

from core.kube import metadata
from core.kube.kinds import Kind, Object

GROUP = "admissionregistration.k8s.io"
VERSIONS = ("v1", "v1beta1")
PLURAL = "mutatingadmissionpolicies"
NAME = f"{metadata.MANAGER}-default-limits"
# Such as "LimitRanger plugin set: memory request for container a; cpu, memory limit for init container b".
NOTE = "kubernetes.io/limit-ranger"


def _patches(field: str, noun: str, resource: str) -> str:
    asked, limit = (f"one.resources.?{side}[?'{resource}']" for side in ("requests", "limits"))
    filled_in = f"'[:;,] {resource}(, [^;]*)? limit for {noun} ' + one.name + '(;|$)'"
    test = (
        f"{asked}.hasValue() && {limit}.hasValue()"
        f" && quantity({asked}.value()).isGreaterThan(quantity({limit}.value()))"
        f" && object.metadata.annotations['{NOTE}'].matches({filled_in})"
    )
    path = f"'/spec/{field}/' + string(index) + '/resources/limits/{resource}'"
    patch = f"JSONPatch{{op: 'replace', path: {path}, value: {asked}.value()}}"
    return f"object.spec.?{field}.orValue([]).transformList(index, one, {test}, {patch})"


def everything(version: str) -> list[Object]:
    policy = Kind("MutatingAdmissionPolicy", f"{GROUP}/{version}", PLURAL)
    binding = Kind("MutatingAdmissionPolicyBinding", f"{GROUP}/{version}", "mutatingadmissionpolicybindings")
    patches = [
        _patches(field, noun, resource)
        for field, noun in (("containers", "container"), ("initContainers", "init container"))
        for resource in ("cpu", "memory", "ephemeral-storage")
    ]
    spec = {
        "failurePolicy": "Ignore",  # the pod is then judged as it would be without the policy
        "reinvocationPolicy": "IfNeeded",  # a webhook may add a container
        "matchConstraints": {
            "resourceRules": [
                {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
            ],
            "namespaceSelector": {"matchExpressions": [{"key": metadata.ADMISSION, "operator": "Exists"}]},
        },
        "matchConditions": [
            {"name": "defaulted", "expression": f"'{NOTE}' in object.metadata.?annotations.orValue({{}})"}
        ],
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": " + ".join(patches)}}],
    }
    return [policy.new(NAME, spec=spec), binding.new(NAME, spec={"policyName": NAME})]
