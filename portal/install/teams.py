"""The admission policies of teams' namespaces. docs/operators/assignments.md gives the reasons."""

from django.conf import settings

from core.kube import metadata
from core.kube.kinds import RBAC_GROUP, Object
from portal.install import policies
from teaching.assignments.changes import PREFIX
from teaching.assignments.manifests import RESERVED

_USER = "request.userInfo.username"
_TEAMS = {"matchLabels": {metadata.MANAGED_BY: metadata.MANAGER, metadata.TYPE: PREFIX}}


def everything() -> list[Object]:
    return [*_own_rules(), *_stopped_accounts()]


def _matched(group: str, resources: str, operations: str = "CREATE UPDATE DELETE") -> Object:
    named = {"apiGroups": [group], "resources": resources.split(), "operations": operations.split()}
    return {**named, "apiVersions": ["*"], "scope": "Namespaced"}


def _is_ours(item: str) -> str:
    return (
        f"({item} != null && ({item}.metadata.?name.orValue('').startsWith('{RESERVED}')"
        f" || {item}.metadata.?labels[?'{metadata.MANAGED_BY}'].orValue('') == '{metadata.MANAGER}'"
        f" || {item}.metadata.?annotations[?'{metadata.OWNER}'].hasValue()))"
    )


def _stays_inside(side: str, peers: str) -> str:
    inside = "!has(peer.namespaceSelector) && !has(peer.ipBlock)"
    return (
        f"dyn(object).spec.?{side}.orValue([])"
        f".all(rule, size(rule.?{peers}.orValue([])) > 0 && rule.{peers}.all(peer, {inside}))"
    )


def _own_rules() -> list[Object]:
    """For a team that may write RoleBindings and NetworkPolicies. Whoever may delete namespaces is exempt."""
    is_account = "one.kind == 'ServiceAccount' && one[?'namespace'].orValue('') in ['', request.namespace]"
    demands = {
        f"!{_is_ours('object')} && !{_is_ours('oldObject')}": (
            f"The portal's objects and labels, and names that begin with `{RESERVED}`, are reserved. "
            "Make an object of your own beside them."
        ),
        "object == null || request.resource.resource != 'rolebindings'"
        f" || dyn(object).?subjects.orValue([]).all(one, {is_account})": (
            "A RoleBinding here may name only ServiceAccounts of this namespace. Ask your teacher to add a person."
        ),
        "object == null || request.resource.resource != 'networkpolicies'"
        f" || ({_stays_inside('ingress', 'from')} && {_stays_inside('egress', 'to')})": (
            "A NetworkPolicy here may let traffic pass only between pods of this namespace. "
            "Give each rule a `from` or `to` with only `podSelector`."
        ),
    }
    portal = f"{_USER} == 'system:serviceaccount:{settings.PORTAL_NAMESPACE}:{metadata.MANAGER}'"
    admin = "authorizer.group('').resource('namespaces').check('delete').allowed()"
    matched = [_matched(RBAC_GROUP, "rolebindings"), _matched("networking.k8s.io", "networkpolicies")]
    installer = f"(request.namespace == '{policies.PROBE}' && !request.dryRun)"  # a starter is tried there
    policy, _ = policies.admission_policy(
        "team-rules",
        demands,
        matchConstraints={"resourceRules": matched},
        matchConditions=[{"name": "a-member", "expression": f"!({portal} || {installer} || {admin})"}],
    )
    probe = {"matchLabels": {"kubernetes.io/metadata.name": policies.PROBE}}
    return [policy, policies.binding(policy, "", ["Deny"], _TEAMS), policies.binding(policy, "-probe", ["Deny"], probe)]


def _stopped_accounts() -> list[Object]:
    """A team's own RoleBindings are work to be marked, so they stay after the deadline. They then let only read."""
    stopped = {"matchLabels": {**_TEAMS["matchLabels"], metadata.STOPPED: "true"}}
    its_own = f"{_USER}.startsWith('system:serviceaccount:' + request.namespace + ':')"
    return policies.admission_policy(
        "team-stopped",
        {"false": "This namespace is stopped, so its service accounts may change nothing."},
        matchConstraints={"resourceRules": [_matched("*", "*/*", "*")], "namespaceSelector": stopped},
        matchConditions=[{"name": "its-own-account", "expression": its_own}],
    )
