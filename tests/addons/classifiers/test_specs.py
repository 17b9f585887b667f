import copy
import json

import pytest
import yaml

from addons.classifiers import catalogue, spec_yaml, specs
from addons.classifiers.services import classifiers
from core.errors import Refused
from tests.addons.classifiers.samples import lua, select, spec, where

FIRST = "deployedResourceConstraint.resourceSelectors[0]"


def nodes(**more):
    return spec({}, select("Node", **more))


@pytest.mark.parametrize(
    ("given", "field", "words"),
    [
        ({}, "classifierLabels", "needed"),
        (spec({"no spaces": "x"}), "classifierLabels[0].key", "not a label key"),
        (spec({"Example.org/a": "x"}), "classifierLabels[0].key", "not a label key"),
        (spec({"a": "x" * 64}), "classifierLabels[0].value", "not a label value"),
        (spec({"a": True}), "classifierLabels[0].value", "in quotes"),
        ({"classifierLabels": [{"key": "a", "value": ""}] * 2}, "classifierLabels[1].key", "twice"),
        (spec(version=("Equal", 1.3)), "kubernetesVersionConstraints[0].version", "in quotes"),
        (spec(version=("Equal", "new")), "kubernetesVersionConstraints[0].version", "not a version"),
        (spec(version=(">=", "1.30")), "kubernetesVersionConstraints[0].comparison", "GreaterThan"),
        (spec() | {"deployedResourceConstraints": []}, "deployedResourceConstraints", "Did you mean"),
        (nodes(minCount=1), f"{FIRST}.minCount", "not supported"),
        (nodes(evaluateCEL=[{"name": "a", "rule": "true"}]), f"{FIRST}.evaluateCEL", "not supported"),
        (nodes(version="apps/v1"), f"{FIRST}.version", "one word"),
        (nodes(group="../api"), f"{FIRST}.group", "not a valid name"),
        (nodes(labelFilters=[where("a", "Equal", "b,c=d")]), f"{FIRST}.labelFilters[0].value", "not a label value"),
        (nodes(labelFilters=[where("a", "Has", "b")]), f"{FIRST}.labelFilters[0].value", "key alone"),
        (
            nodes(selector={"matchExpressions": [{"key": "a", "operator": "In"}]}),
            f"{FIRST}.selector.matchExpressions[0].values",
            "need values",
        ),
        (nodes(evaluate="-" * 20_001), f"{FIRST}.evaluate", "limit is 20000"),
        (spec({}, *[select("Node")] * 11), "deployedResourceConstraint.resourceSelectors", "limit is 10"),
    ],
)
def test_a_refusal_names_its_field(given, field, words):
    with pytest.raises(Refused, match=words) as refusal:
        specs.clean(given)
    assert refusal.value.field == field


def places(value):
    """Each container in a spec, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def test_a_hostile_value_in_any_field_is_refused():
    standard = {"matchLabels": {"a": "b"}, "matchExpressions": [{"key": "a", "operator": "In", "values": ["b"]}]}
    narrowed = {"namespace": "a", "name": "b", "labelFilters": [where("a", "Equal", "b")], "selector": standard}
    full = spec({"a": "b"}, select("Pod", evaluate="x", **narrowed), version=("Equal", "1.30"), aggregated="x")
    assert specs.clean(copy.deepcopy(full)) == full
    for container, key in list(places(full)):
        kept = container[key]
        for hostile in ("a\0b", "\ud800", "a" * 30_000, 10**30, float("nan"), True, b"a", [[[]]], {"\0": {}}):
            container[key] = hostile
            with pytest.raises(Refused) as refusal:
                specs.clean(full)
            assert "\\u0000" not in json.dumps(specs.in_words(refusal.value))
        container[key] = kept


def test_what_is_shown_reads_back_the_same():
    awkward = spec({"a": "1.30", "b": "y", "c": "1e3", "d": ""}, select("Node", evaluate=lua("\treturn 'é' ")))
    for given in (
        awkward,
        yaml.safe_load(classifiers.EXAMPLE),
        *(entry.spec for entry in catalogue.entries().values()),
    ):
        assert specs.clean(spec_yaml.read(spec_yaml.dump(given))[1]) == given
    assert "\n    function evaluate(nodes)\n" in spec_yaml.dump(catalogue.entries()["gpus"].spec)


@pytest.mark.parametrize("version", ["v1alpha1", "v1beta1"])
def test_a_whole_manifest_saved_on_windows_gives_its_name_and_spec(version):
    given = nodes(evaluate=lua("return {}"))
    manifest = {"apiVersion": f"lib.projectsveltos.io/{version}", "kind": "Classifier", "metadata": {"name": "a"}}
    text = "\ufeff---\n" + spec_yaml.dump(manifest | {"spec": given, "status": {}})
    assert spec_yaml.read(text.replace("\n", "\r\n")) == ("a", given)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("kind: Pod\nspec: {}", "must be `Classifier`"),
        ("kind: Classifier\nclassifierLabels: []", "under `spec`"),
        ("a: 1\n---\nb: 2", "holds 2 documents"),
        ("a:\n\tb: 1", "not tabs"),
    ],
)
def test_other_text_is_refused(text, words):
    with pytest.raises(Refused, match=words):
        spec_yaml.read(text)
