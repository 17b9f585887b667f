"""What a team of a Kubernetes course can and cannot do with Roles, RoleBindings and NetworkPolicies."""

import pytest

from core.errors import Fault
from core.kube import kinds, metadata
from core.kube.manifests import role_ref, rule, service_account, user
from teaching.assignments import manifests
from teaching.assignments.reconciler import service_accounts
from tests.servers.lab import deployment
from tests.servers.waiting import wait_until
from tests.teaching.assignments.engine.project import Project, in_minutes, stored

ROLE = kinds.ROLE.new("app", rules=[rule("", "configmaps", "list create")])
OWN = {"podSelector": {"matchLabels": {"app": "web"}}}


def binding(*subjects, name="app", **more):
    return kinds.ROLE_BINDING.new(name, roleRef=role_ref("app", "Role"), subjects=list(subjects), **more)


def policy(**spec):
    return kinds.NETWORK_POLICY.new("app", spec={"podSelector": {}, **spec})


def test_rules_of_their_own_stay_inside_the_namespace(lab):
    project = Project(lab)
    ada = project.student()
    red = project.team("red", ada)
    home = red.namespace.name
    project.expect(red, {ada: "write"})
    assert "cannot create" in project.create(ada, red, kinds.ROLE, ROLE)

    project.change(rbac=True)
    lab.settle()
    project.makes(ada, red, kinds.ROLE, ROLE)

    def refusal(item):
        return project.create(ada, red, kinds.BY_NAME[item["kind"]], item, "?dryRun=All")

    own = service_account("default", home)
    everyone = {"apiGroup": kinds.RBAC_GROUP, "kind": "Group", "name": "system:authenticated"}
    assert refusal(binding(own)) == refusal(binding({"kind": "ServiceAccount", "name": "default"})) == ""
    for outsider in (user(ada.username), everyone, service_account("default", ada.personal.name)):
        assert "only ServiceAccounts of this namespace" in refusal(binding(own, outsider))
    assert "not currently held" in refusal(binding(own) | {"roleRef": role_ref("cluster-admin")})

    assert refusal(policy()) == refusal(policy(ingress=[{"from": [OWN]}], egress=[{"to": [OWN]}])) == ""
    for side, key in (("ingress", "from"), ("egress", "to")):
        for peers in ([], [OWN, {"namespaceSelector": {}}], [{"ipBlock": {"cidr": "192.0.2.0/24"}}]):
            assert "only between pods" in refusal(policy(**{side: [{key: peers}]}))

    assert "reserved" in refusal(binding(own, name="portal-later"))
    assert "reserved" in refusal(binding(own, annotations=ada.owner.annotations))
    ours = [
        kinds.ROLE_BINDING.path(manifests.STAFF, home),
        kinds.NETWORK_POLICY.path("crownlabs-allow-trusted-ingress-traffic", home),
    ]
    for path in ours:
        assert "reserved" in project.send(ada, "DELETE", path)
        changed = lab.cluster.get(path)
        changed["metadata"] |= {"labels": {}, "annotations": {}}
        assert "reserved" in project.send(ada, "PUT", path, changed)
    neighbours = lab.get(kinds.NETWORK_POLICY, "crownlabs-deny-ingress-traffic", home)["spec"]["podSelector"]
    assert neighbours["matchExpressions"] == [{"key": metadata.ISOLATED, "operator": "DoesNotExist"}]


@pytest.mark.parametrize("end", ["removal", "deadline"])
def test_a_token_from_inside_does_not_outlast(lab, monkeypatch, end):
    project = Project(lab, rbac=True)
    ada, bob = project.student(), project.student()
    red = project.team("red", ada, bob)
    home, cluster = red.namespace.name, lab.cluster
    lab.settle()
    account = kinds.SERVICE_ACCOUNT.new("app", labels={"part": "web"}, imagePullSecrets=[{"name": "registry"}])
    account["metadata"]["annotations"] = {"separator": "\0"}  # which PostgreSQL's JSON cannot hold
    web = deployment("web")
    web["spec"]["template"]["spec"]["serviceAccountName"] = "app"
    project.makes(ada, red, kinds.SERVICE_ACCOUNT, account)
    project.makes(ada, red, kinds.ROLE, ROLE)
    project.makes(ada, red, kinds.ROLE_BINDING, binding(service_account("app", home)))
    project.makes(ada, red, kinds.DEPLOYMENT, web)
    [old_pod] = wait_until(lambda: cluster.get(kinds.POD.path(namespace=home))["items"])
    # The API server remembers for ten seconds that a token was good, so the second is not used before its end.
    used, kept = (
        cluster.kubectl("create", "token", "app", "-n", home, f"--as={ada.username}").stdout.strip() for _ in range(2)
    )
    maps = kinds.CONFIG_MAP.path(namespace=home)
    assert cluster.request("POST", maps, kinds.CONFIG_MAP.new("early"), token=used).ok

    def failing(*_):
        raise Fault("The worker got no further.")

    project.put(ada, None) if end == "removal" else project.change(closes_at=in_minutes(0))
    with monkeypatch.context() as patch:
        patch.setattr(service_accounts, "_create", failing)
        lab.attempt()
    assert cluster.request("GET", maps, token=kept).status_code == 401
    assert kinds.annotations_of(stored(red).renewing[0]) == {"separator": "\ufffd"}
    lab.settle()

    renewed = lab.get(kinds.SERVICE_ACCOUNT, "app", home)
    assert (kinds.labels_of(renewed), renewed["imagePullSecrets"]) == ({"part": "web"}, [{"name": "registry"}])
    assert lab.get(kinds.ROLE_BINDING, "app", home) and lab.get(kinds.CONFIG_MAP, "early", home)
    assert not lab.get(kinds.POD, kinds.name_of(old_pod), home) and stored(red).renewing == []
    late = project.create(f"system:serviceaccount:{home}:app", red, kinds.CONFIG_MAP, kinds.CONFIG_MAP.new("late"))
    if end == "removal":
        assert late == "" and wait_until(lambda: project.pods(red) == ["web"])
    else:
        assert "may change nothing" in late
