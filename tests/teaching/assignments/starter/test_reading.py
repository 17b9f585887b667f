import pytest

from core.errors import Refused
from teaching.assignments.starter import reading

STARTER = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: notes-{{team}}
data:
  team: {{ team }}
  "{{team}}.url": https://{{host}}/{{namespace}}
  template: "{{ .Values.team }} {{ teams }} ${TEAM}"
"""


@pytest.mark.parametrize("team", ["red", "123", "true", "null", "1e3", r"a\1", "x\nkind: Secret", "{{host}}"])
def test_a_name_stays_text_wherever_it_stands(team, settings):
    settings.PORTAL_INGRESS_DOMAIN = "labs.example.net"
    [item] = reading.objects(STARTER, team=team, namespace="team-a")
    assert (item["kind"], item["metadata"]["name"]) == ("ConfigMap", f"notes-{team}")
    assert item["data"] == {
        "team": team,
        f"{team}.url": "https://www.team-a.labs.example.net/team-a",
        "template": "{{ .Values.team }} {{ teams }} ${TEAM}",
    }


@pytest.mark.parametrize("saved", ["\ufeff" + STARTER, STARTER.replace("\n", "\r\n"), f"---\n{STARTER}---\n"])
def test_a_file_reads_the_same_however_it_was_saved(saved):
    names = {"team": "red", "namespace": "team-a"}
    assert reading.objects(reading.clean(saved), **names) == reading.objects(STARTER, **names)


def test_blank_text_is_no_starter():
    assert [reading.clean(value) for value in (None, "", " \r\n")] == ["", "", ""]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (["kind"], "as text"),
        ("#" * 100_001, "the limit is 100000"),
        (STARTER + "\0", "not plain text"),
        (STARTER + "  broken: [\n", "Line"),
        (f"{STARTER}---\n{STARTER}", "`ConfigMap notes-{{team}}` is given twice"),
        ("kind: ConfigMap\n", "no `apiVersion`"),
    ],
    ids=["list", "long", "nul", "syntax", "twice", "incomplete"],
)
def test_a_refusal_names_the_cause(text, words):
    with pytest.raises(Refused) as refusal:
        reading.clean(text)
    assert refusal.value.field == "starter" and words in refusal.value.message
