"""The cases of Sveltos' own tests. Each runs with our CRDs, and in `tests/conformance` with theirs."""

from addons.classifiers import versions
from tests.addons.classifiers.samples import lua, select, spec, where
from tests.servers.lab import deployment


def versions_are_compared_with_the_servers(bench):
    major, minor, patch = versions.release_of(bench.cluster.get("/version")["gitVersion"])
    same, older, newer = f"v{major}.{minor}.{patch}", f"v{major}.{minor - 1}.0", f"v{major}.{minor}.{patch + 1}"
    expected = {
        ("Equal", same): True,
        ("NotEqual", older): True,
        ("GreaterThan", older): True,
        ("LessThan", newer): True,
        ("LessThanOrEqualTo", same): True,
        ("Equal", "v1.25.2"): False,
        ("GreaterThan", same): False,
        ("GreaterThanOrEqualTo", newer): False,
        ("LessThanOrEqualTo", older): False,
    }
    named = {f"version-{number}": constraint for number, constraint in enumerate(expected)}
    bench.apply(**{name: spec({name: "yes"}, version=constraint) for name, constraint in named.items()})
    assert {constraint: bench.matches(name) for name, constraint in named.items()} == expected
    assert bench.labels() == {name: "yes" for name, constraint in named.items() if expected[constraint]}


def a_script_judges_each_object(bench):
    namespace = bench.namespace(sveltos="fv")
    script = lua("return {matching = obj.metadata.labels.sveltos == 'fv'}")
    only_ours = [where("kubernetes.io/metadata.name", "Equal", namespace)]
    bench.apply(fv=spec({"env": "fv"}, select("Namespace", evaluate=script, labelFilters=only_ours)))
    assert bench.matches("fv") and bench.labels() == {"env": "fv"}
    bench.cluster.patch(f"/api/v1/namespaces/{namespace}", {"metadata": {"labels": {"sveltos": "abc"}}})
    bench.a_minute_later()
    assert not bench.matches("fv") and bench.labels() == {}


def an_aggregated_script_decides_alone(bench):
    namespace = bench.namespace()
    bench.grant("apps", "deployments")
    bench.grant("", "services")
    script = lua("""local count = {Deployment = 0, Pod = 0, Service = 0}
        for _, one in ipairs(resources) do count[one.kind] = count[one.kind] + 1 end
        return {matching = given == resources and count.Deployment > 0 and count.Pod + count.Service == 0}""")
    kinds = [select(*kind, namespace=namespace) for kind in (("Deployment", "apps"), ("Pod",), ("Service",))]
    bench.apply(orphans=spec({"orphans": "found"}, *kinds, aggregated=script))
    assert not bench.matches("orphans")
    idle = deployment("idle")["spec"] | {"replicas": 0}
    bench.put(f"/apis/apps/v1/namespaces/{namespace}/deployments", "idle", spec=idle)
    bench.a_minute_later()
    assert bench.matches("orphans") and bench.labels() == {"orphans": "found"}
    bench.put(f"/api/v1/namespaces/{namespace}/services", "idle", spec={"ports": [{"port": 80}]})
    bench.a_minute_later()
    assert not bench.matches("orphans")


def a_key_has_one_owner_and_passes_to_who_waited_longest(bench):
    bench.apply(first=spec({"tier": "a"}), second=spec({"tier": "a", "own": "b"}))
    bench.apply(last=spec({"tier": "c"}), another=spec({"tier": "d"}))
    assert bench.labels() == {"tier": "a", "own": "b"}
    assert bench.ownership("first") == (["tier"], {})
    assert bench.ownership("second") == (["own"], {"tier": "The classifier `first` manages this label."})
    assert bench.report("second")["status"]["managedLabels"] == ["own"]
    assert [one["key"] for one in bench.report("second")["status"]["unmanagedLabels"]] == ["tier"]

    bench.delete("first")
    assert bench.cr("first") is None and bench.report("first") is None
    assert bench.ownership("second") == (["own", "tier"], {})
    bench.edit("second", spec({"own": "b"}))
    assert bench.labels() == {"tier": "c", "own": "b"}
    assert "`last`" in bench.ownership("another")[1]["tier"]
    bench.edit("last", spec({"tier": "c"}, version=("LessThan", "1.0")))
    bench.edit("second", spec({}))
    assert bench.labels() == {"tier": "d"}


def no_constraints_match_any_cluster(bench):
    bench.apply(default=spec({"sveltos-agent": "present"}))
    assert bench.matches("default") and bench.labels() == {"sveltos-agent": "present"}
    assert bench.cr("default")["metadata"]["finalizers"] == ["classifierfinalizer.projectsveltos.io"]
    assert bench.report("default")["metadata"]["labels"]["projectsveltos.io/classifier-name"] == "default"
    writes = bench.cluster.portal_writes()
    bench.a_minute_later()
    assert bench.cluster.portal_writes() == writes


ALL = [
    versions_are_compared_with_the_servers,
    a_script_judges_each_object,
    an_aggregated_script_decides_alone,
    a_key_has_one_owner_and_passes_to_who_waited_longest,
    no_constraints_match_any_cluster,
]
