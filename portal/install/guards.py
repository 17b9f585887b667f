"""The admission policies that hold `rules` against everyone in our namespaces, by the grants on each namespace.

An update is judged only by what it adds, so that what exists can always be changed and deleted.
"""

import json
import re

from django.conf import settings

from core.kube import manifests, metadata
from core.kube.kinds import Object
from portal.install import policies, rules
from portal.install.policies import POLICY, PROBE
from portal.install.rules import Rule

PREFIX = f"{metadata.MANAGER}-guard-"
HOME, WRITER = metadata.PROBE_HOME, metadata.PROBE_WRITER

_PROBING = f"request.namespace == '{PROBE}'"
_USER = "request.userInfo.username"


def everything() -> list[Object]:
    workloads = [_matched("apps", "deployments replicasets statefulsets"), _matched("batch", "jobs cronjobs")]
    template = "has({0}.spec.jobTemplate) ? {0}.spec.jobTemplate.spec.template : {0}.spec.template"
    return [
        *_guard("pods", rules.pods(), [_matched("", "pods pods/ephemeralcontainers pods/resize")]),
        # Only to tell the user at once. A controller's own write passes, so that the refusal of its pod is an Event.
        *_guard("workloads", rules.pods(), workloads, template, unless=_is_platform()),
        *_guard("claims", rules.claims(), [_matched("", "persistentvolumeclaims")]),
        *_guard("services", rules.services(), [_matched("", "services")]),
        *_guard("ingresses", rules.ingresses(), [_matched("networking.k8s.io", "ingresses")]),
        *_guard("budgets", rules.budgets(), [_matched("policy", "poddisruptionbudgets")]),
        *(_egress() if settings.PORTAL_CROWNLABS and manifests.egress() else ()),
    ]


def exempted(name: str) -> list[str]:
    entries = (entry.partition("=") for entry in settings.PORTAL_ADMISSION_EXEMPT)
    return [value for rule, _, value in entries if rule == name]


def _is_exempt(name: str, text: str) -> list[str]:
    return [
        f"({text}.startsWith({json.dumps(value[:-1])}) && !{text}.contains('..'))"
        if value.endswith("*")
        else f"{text} == {json.dumps(value)}"
        for value in exempted(name)
    ]


def _is_portal() -> str:
    return f"{_USER} == 'system:serviceaccount:{settings.PORTAL_NAMESPACE}:{metadata.MANAGER}'"


def _is_platform() -> str:
    """Kubernetes' own components, and service accounts whose tokens no tenant can get."""
    theirs = f"(tenant|sandbox|workspace|team)-|({settings.PORTAL_TOKEN_NAMESPACE}|{settings.PORTAL_NAMESPACE}):"
    return (
        f"({_USER}.matches('^system:(kube-|node:|serviceaccount:)')"
        f" && !{_USER}.matches('^system:serviceaccount:({theirs})')"
        f" && !{_USER}.startsWith('system:serviceaccount:' + request.namespace + ':'))"
    )


def _matched(group: str, resources: str, operations: str = "CREATE UPDATE") -> Object:
    return {
        "apiGroups": [group],
        "apiVersions": ["*"],
        "operations": operations.split(),
        "resources": resources.split(),
    }


def _refused(rule: Rule) -> str:
    shown = "x.split('=')[0]" if rule.valued else "x"
    new, old = (rule.asked.replace("IT", f"variables.{side}") for side in ("item", "old"))
    passes = [f"({rule.allowed})", *_is_exempt(rule.name, shown), f"(oldObject != null && x in ({old}))"]
    skips = ["(oldObject != null && variables.writer == 'platform')"] if rule.set_later else []
    if settings.PORTAL_CROWNLABS and rule.name not in ("resources", "gpu-hours"):
        skips.append("variables.crownlabs")
    refused = f"({new}).filter(x, !({' || '.join(passes)})).map(x, string({shown}))"
    return f"{' || '.join(skips)} ? [] : {refused}" if skips else refused


def _validation(rule: Rule, refused: str) -> Object:
    pieces = [
        (rules.granted(piece) if piece else f"{refused}.join(', ')") if index % 2 else json.dumps(piece)
        for index, piece in enumerate(re.split(r"\{(.*?)\}", rule.message))
    ]
    return {
        "expression": f"size({refused}) == 0",
        "messageExpression": " + ".join([*pieces, json.dumps(f" (rule: {rule.name})")]),
        "message": re.sub(r"\{.*?\}", "...", rule.message) + f" (rule: {rule.name})",
        "reason": "Forbidden",
    }


def _guard(topic: str, held: list[Rule], matched: list[Object], part: str = "{0}", unless: str = "") -> list[Object]:
    """`part` leads from an object to what the rules read."""
    notes = ".metadata.?annotations.orValue({})"
    writer = f"{_is_portal()} ? 'portal' : {_is_platform()} ? 'platform' : 'person'"
    variables = {
        "item": f"dyn({part.format('dyn(object)')})",
        "old": f"dyn({part.format('dyn(oldObject)')})",
        "granted": f"{_PROBING} ? dyn(object{notes}) : dyn(namespaceObject{notes})",
        "home": f"string({_PROBING} ? {rules.granted(HOME)} : request.namespace)",
        "writer": f"string({_PROBING} ? {rules.granted(WRITER)} : ({writer}))",
        # Outside sandboxes and teams, CrownLabs' tenants write only Instances. Its operator and KubeVirt make the rest.
        "crownlabs": "variables.writer == 'platform' && !variables.home.matches('^(sandbox|team)-')",
    }
    names = {rule: rule.name.replace("-", "_") for rule in held}
    variables |= {name: _refused(rule) for rule, name in names.items()}
    return _bound(
        topic,
        matched,
        [unless] if unless else [],
        variables=[{"name": name, "expression": expression} for name, expression in variables.items()],
        validations=[_validation(rule, f"variables.{name}") for rule, name in names.items()],
    )


def _egress() -> list[Object]:
    """CrownLabs' sandbox role writes NetworkPolicies, and any one of them could open what ours closes."""
    ours = f"oldObject.metadata.?labels[?'{metadata.MANAGED_BY}'].orValue('') == '{metadata.MANAGER}'"
    opened = "object.spec.?egress.orValue([])"
    nothing_new = f"size({opened}) == 0 || (oldObject != null && {opened} == oldObject.spec.?egress.orValue([]))"
    demands = {
        f"oldObject == null || !({ours})": "This policy is the portal's. Make one of your own beside it.",
        f"object == null || {nothing_new}": "An egress rule could open a network that is closed here. Remove `egress`.",
    }
    return _bound(
        "egress",
        [_matched("networking.k8s.io", "networkpolicies", "CREATE UPDATE DELETE")],
        [_is_portal(), _is_platform(), "!request.namespace.startsWith('sandbox-')"],
        validations=[{"expression": test, "message": text, "reason": "Forbidden"} for test, text in demands.items()],
    )


def _bound(topic: str, matched: list[Object], skips: list[str], **spec: object) -> list[Object]:
    if skips := [*skips, *_is_exempt(rules.USERS, _USER)]:
        spec["matchConditions"] = [{"name": "not-exempt", "expression": f"!({' || '.join(skips)})"}]
    policy = POLICY.new(
        PREFIX + topic, spec={"failurePolicy": "Fail", "matchConstraints": {"resourceRules": matched}, **spec}
    )
    not_yet = {"matchExpressions": [{"key": metadata.ADMISSION, "operator": "NotIn", "values": ["enforce"]}]}
    return [
        policy,
        policies.binding(policy, "", ["Deny"], {"matchLabels": {metadata.ADMISSION: "enforce"}}),
        policies.binding(policy, "-warn", ["Warn", "Audit"], policies.OURS | not_yet),
    ]
