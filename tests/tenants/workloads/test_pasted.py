import json
import tracemalloc

import pytest

from core.errors import Refused
from core.kube import documents
from tenants.workloads import pasted

MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: site\ndata:\n  page: |\n    Grüezi\n"
SITE = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "site"}, "data": {"page": "Grüezi\n"}}
EXPORTED = SITE | {"metadata": {"name": "site", "uid": "1", "resourceVersion": "2", "managedFields": []}, "status": {}}
NESTED = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
LONG = f"{MAP}long: &long {'x' * 200_000}\nmany: [{'*long,' * 10_000}]\n"


@pytest.mark.parametrize(
    "text",
    [
        MAP,
        "\ufeff" + MAP.replace("\n", "\r\n"),
        f"---\n# the site\n---\n{MAP}---\n",
        "".join(f"    {line}\n" for line in MAP.splitlines()),
        json.dumps(SITE),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [EXPORTED]}),
    ],
    ids=["plain", "windows", "separators", "indented", "json", "exported"],
)
def test_text_as_people_really_paste_it_gives_the_same_object(text):
    assert pasted.read(text) == [SITE]


@pytest.mark.parametrize("value", ["10:30", "1:" * 500 + "1.5"], ids=["time", "too large for a float"])
def test_digits_with_colons_are_text_as_they_are_for_kubectl(value):
    assert pasted.read(f"{MAP}  at: {value}")[0]["data"]["at"] == value


def test_no_other_form_writes_out_a_long_alias_either():
    with pytest.raises(Refused, match="aliases written out"):
        documents.read_typed(LONG)


BAD = {
    "There is no object": "# nothing\n",
    "the limit is 300000": MAP + "#" * 300_000,
    "more than 50 objects": "---\n".join(MAP.replace("site", f"site{number}") for number in range(51)),
    "anchors repeat": NESTED,
    "Split them up": f"[&a [{'x,' * 100}], &b [{'*a,' * 100}], [{'*b,' * 90}]]",
    "Line 8: Not valid YAML: a value does not fit its tag": MAP + "more: !!bool perhaps",
    "does not fit its tag": MAP + "more: !!int ''",
    "expected a mapping node": MAP + "more: !!set [a]",
    "aliases written out": LONG,
    "nests more than": "a: " + "[" * 100 + "]" * 100,
    "Line 4: Not valid YAML": MAP.replace("  name", "\tname"),
    "Is a `---` missing": MAP + MAP,
    "`ConfigMap site` is given twice": f"{MAP}---\n{MAP}",
    "Document 2 is not a Kubernetes object": f"{MAP}---\nkubectl apply -f site.yaml",
    "has no `metadata.name`": MAP.replace("name", "generateName"),
    "cannot be its `metadata.name`": MAP.replace("site", '"<b>\\e[2J"'),
    "cannot be its `apiVersion`": MAP.replace("v1", "../v1?x"),
    "binary data": MAP + "more: !!binary aGk=",
    "`.inf`": MAP + "more: .nan",
    "too large": MAP + "more: 0x" + "f" * 5000,
    "could not determine a constructor": MAP + "more: !!python/name:os.getcwd ''",
}


@pytest.mark.parametrize("words", BAD)
def test_bad_text_is_refused_with_its_cause_in_little_memory(words):
    pasted.read(MAP)  # loads the translations
    tracemalloc.start()
    try:
        with pytest.raises(Refused) as refusal:
            pasted.read(BAD[words], "starter")
        assert tracemalloc.get_traced_memory()[1] < 10 * 2**20
    finally:
        tracemalloc.stop()
    assert refusal.value.field == "starter" and words in refusal.value.message and refusal.value.message.isprintable()
