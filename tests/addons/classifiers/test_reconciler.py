import shlex

import pytest
from django.utils import timezone

from addons import hooks
from addons.classifiers import catalogue, crd, evaluation, manifests
from addons.classifiers.lua import scripts
from addons.classifiers.models import Classifier
from addons.classifiers.services import classifiers, requirements
from core.actor import SHELL
from core.errors import Refused
from core.kube import kinds
from tests.addons.classifiers import cases
from tests.addons.classifiers.bench import Bench
from tests.addons.classifiers.samples import lua, select, spec, where
from tests.addons.pools.course import Course
from tests.api import api_as
from tests.factories import make_workspace, unique
from tests.servers.waiting import wait_until


@pytest.fixture
def bench(lab):
    with Bench(lab) as made:
        yield made


def preview(*selectors, **more):
    return classifiers.preview(actor=SHELL, spec=spec({}, *selectors, **more))


@pytest.mark.parametrize("case", cases.ALL)
def test_sveltos_own_case_holds(bench, case):
    case(bench)


def test_selectors_narrow_as_kubernetes_does(bench, monkeypatch):
    group = unique("group")
    names = [bench.namespace(group=group, **labels) for labels in ({"tier": "a"}, {"tier": "b"}, {})]
    listing = lua("""local names = {} for i, one in ipairs(resources) do names[i] = one.metadata.name end
        return {message = "found " .. table.concat(names, " ")}""")

    def ours(*filters, **more):
        return select("Namespace", labelFilters=[where("group", "Equal", group), *filters], **more)

    def found(*selectors):
        return [names.index(name) for name in preview(*selectors, aggregated=listing).reason.split()[1:]]

    assert sorted(found(ours(where("tier", "Different", "a")))) == [1, 2]
    assert found(ours(where("tier", "DoesNotHave")), ours(where("tier", "Has"), name=names[1])) == [2, 1]
    one_of = {"matchExpressions": [{"key": "tier", "operator": "In", "values": ["a", "c"]}]}
    assert found(ours(selector=one_of), ours(selector={"matchLabels": {"tier": "a"}}), ours(name="a,b=c")) == [0, 0]

    assert preview(ours(), ours(where("tier", "Equal", "c"))) == evaluation.MatchResult(
        False, f"The cluster has no Namespace with the labels `group={group},tier=c`."
    )
    assert preview(select("node")).reason == "The cluster has no kind `node` in `v1`. Did you mean `Node`?"
    assert not preview(select("Secret"), version=("LessThan", "1.0")).matches, "versions go first"
    with pytest.raises(Refused, match="in no namespace"):
        preview(select("Node", namespace="default"))
    monkeypatch.setattr(evaluation, "MAX_OBJECTS", 2)
    with pytest.raises(Refused, match="more than 2 objects"):
        found(ours())


def test_a_kind_that_we_may_not_list_fails_until_the_named_commands_are_run(bench):
    namespace = bench.namespace()
    bench.put(f"/api/v1/namespaces/{namespace}/configmaps", "settings")
    bench.callback(
        bench.cluster.kubectl, "delete", "clusterrole,clusterrolebinding", "tenant-portal-list-daemonsets.apps"
    )
    bench.apply(
        near=spec({"a": "b"}, select("ConfigMap", namespace=namespace)), far=spec({}, select("DaemonSet", "apps"))
    )
    assert bench.report("near") is None and Classifier.objects.get(name="near").state == "failing"
    for name in ("near", "far"):
        words, commands = Classifier.objects.get(name=name).trouble
        assert "may not list" in words and " && ".join(commands.splitlines()) in bench.failure(name)
        for command in commands.splitlines():
            bench.cluster.kubectl(*shlex.split(command)[1:])
    wait_until(lambda: bench.a_minute_later() or not (bench.failure("near") or bench.failure("far")))
    assert bench.matches("near")
    with pytest.raises(Refused, match="may not list `configmaps`"):
        preview(select("ConfigMap"))


def test_a_failing_evaluation_says_why_and_keeps_the_verdict(bench, monkeypatch):
    monkeypatch.setattr(scripts, "CALL_SECONDS", 0.3)
    monkeypatch.setattr(scripts, "MEMORY_MIB", 4)
    bench.apply(kept=spec({"a": "b"}))
    for selector, words in [
        ({"evaluate": lua("while true do end")}, "(Namespace `default`): The script was stopped after 0.3 s"),
        ({"evaluate": lua("return ('x'):rep(2^26)")}, "more than 4 MiB"),
        ({"evaluate": lua("return os.time()")}, "`os` is not available"),
        ({"evaluateCEL": [{"name": "a", "rule": "true"}]}, "`evaluateCEL` is not supported"),
    ]:
        bench.edit("kept", spec({"c": "d"}, select("Namespace", name="default", **selector)))
        assert words in bench.failure("kept") and words in Classifier.objects.get().last_error
        assert any(words in event for event in bench.lab.events("kept"))
        assert bench.labels() == {"a": "b"} and bench.report("kept")["spec"]["match"]
    assert Classifier.objects.get().due_at > timezone.now(), "it is tried again"


def test_the_ready_made_ones_need_no_further_right_and_wake_who_waits_for_them(bench):
    api, workspace, woken = api_as(), make_workspace(unique("course")), []
    for name in catalogue.entries():
        assert api.post(f"classifier-catalogue/{name}/add/").status_code == 201
    requirements.require(actor=SHELL, workspace=workspace, wanted=[("gpu", "true")])
    bench.sync()
    assert {row["sync"]["error"] for row in api.get("classifiers/").json()["results"]} == {None}
    assert bench.labels() == {"kubernetes-1.30": "true"}
    assert hooks.unmet(workspace, {"kubevirt": "true", "kubernetes-1.30": "true"}) == [
        hooks.Unmet("gpu=true", "No node offers a GPU."),
        hooks.Unmet("kubevirt=true", "KubeVirt is not installed."),
    ]

    def wake(**_):
        woken.append(hooks.unmet(workspace, {}))

    hooks.requirements_changed.connect(wake)
    bench.put("/api/v1/nodes", "gpu", {"kubernetes.io/arch": "arm64"}, status={"allocatable": {"nvidia.com/gpu": "2"}})
    bench.put("/apis/networking.k8s.io/v1/ingressclasses", "web", spec={"controller": "example.org/web"})
    classes = "/apis/storage.k8s.io/v1/storageclasses"
    bench.put(classes, "disks", provisioner="example.org/disks")
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    bench.cluster.patch(f"{classes}/disks", {"metadata": {"annotations": default}})
    install_kubevirt(bench)
    bench.a_minute_later()
    assert sorted(bench.labels()) == ["arm64", "default-storage", "gpu", "ingress", "kubernetes-1.30", "kubevirt"]
    assert woken[-1] == []

    bench.cluster.patch("/api/v1/nodes/gpu", {"spec": {"unschedulable": True}})
    api.post("classifiers/gpus/recheck/")
    bench.lab.settle()
    assert [one.label for one in woken[-1]] == ["gpu=true"]


def test_a_pool_waits_until_the_cluster_has_what_its_workspace_requires(bench):
    course = Course(bench.lab)
    requirements.require(actor=SHELL, workspace=course.workspace, wanted=[("lab", "ready")])
    bench.apply(lab=spec({"lab": "ready"}, version=("LessThan", "1.0")))
    course.open(standingBy=1)
    assert sum(course.states()) == 0 and "older than 1.0" in course.pool.obstacles[0]
    bench.edit("lab", spec({"lab": "ready"}))
    assert sum(course.states()) == 1 and not course.pool.obstacles


def install_kubevirt(bench):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    crd = {
        "group": "kubevirt.io",
        "names": {"kind": "KubeVirt", "plural": "kubevirts"},
        "scope": "Namespaced",
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    bench.put(kinds.CRD.path(), "kubevirts.kubevirt.io", spec=crd)
    path = "/apis/kubevirt.io/v1/namespaces/default/kubevirts"
    wait_until(lambda: bench.cluster.get("/apis/kubevirt.io/v1") and bench.cluster.get(path))
    bench.put(path, "kubevirt", apiVersion="kubevirt.io/v1", kind="KubeVirt", status={"phase": "Deployed"})


def test_owners_outlast_hand_edits_and_the_loss_of_the_database(bench, settings):
    bench.apply(older=spec({"tier": "a"}), newer=spec({"tier": "b"}))
    path = manifests.CONFIG_MAP.path("lab-cluster", settings.PORTAL_NAMESPACE)
    bench.callback(bench.cluster.patch, path, {"metadata": {"labels": {"theirs": None}}})
    bench.cluster.patch(path, {"metadata": {"labels": {"tier": "by-hand", "theirs": "stays"}}})
    Classifier.objects.all().delete()
    bench.sync()
    assert bench.labels() == {"tier": "a", "theirs": "stays"}
    assert bench.cluster.get(manifests.OLDER_CLASSIFIER.path("older"))["spec"] == spec({"tier": "a"})

    for name in ("older", "newer"):
        bench.cluster.patch(bench.kind.path(name), {"metadata": {"finalizers": None}})
        bench.delete(name)
    bench.sync()
    assert bench.labels() == {"theirs": "stays"}


def test_classifiers_let_their_crd_go_and_return_under_the_older_one_unless_it_would_drop_a_field(bench):
    bench.apply(plain=spec({"a": "b"}), named=spec({}, select("Namespace", name="default")))
    older = crd.classifier()
    older["spec"]["versions"] = [older["spec"]["versions"][1] | {"storage": True}]
    bench.replace_definition(older)
    wait_until(lambda: bench.lab.attempt() or bench.cr("plain"))
    assert bench.matches("plain") and bench.cr("named") is None
    assert "`name` needs the v1beta1 CRD" in Classifier.objects.get(name="named").last_error
    with pytest.raises(Refused, match="`Has` needs the v1beta1 CRD"):
        classifiers.create(actor=SHELL, name="new", spec=spec({}, select("Node", labelFilters=[where("a", "Has")])))
