"""Pages, API and admin. Verdicts are stored here as a reconcile stores them; `test_reconciler` makes real ones."""

import pytest

from addons import hooks
from addons.classifiers import demo, spec_yaml
from addons.classifiers.models import Classifier, Requirement
from addons.classifiers.services import classifiers, label_owners, requirements
from core.actor import SHELL
from core.audit.models import AuditEntry
from core.sync import lifecycle
from tests.addons.classifiers.samples import lua, select, spec
from tests.api import api_as
from tests.factories import make_person, make_workspace
from tests.pages import text_of
from tests.portal.admin.conftest import Fields

TAB = "/workspaces/physics/requirements/"


def judged(name, labels, matches, reason="", **fields):
    row = classifiers.create(actor=SHELL, name=name, spec=spec(labels))
    Classifier.objects.filter(pk=row.pk).update(matches=matches, reason=reason, synced_generation=1, **fields)
    label_owners.claim(row, labels if matches else {})
    return row


@pytest.fixture
def physics(db):
    return make_workspace("physics")


@pytest.fixture
def admin(client, physics):
    client.force_login(make_person("root", is_admin=True))
    return client


@pytest.fixture
def teacher(client, physics):
    client.force_login(make_person("tom", {"physics": "manager"}))
    return client


def test_each_unmet_label_has_its_reason(physics):
    judged("met", {"met": "1", "tier": "a"}, True)
    judged("rival", {"tier": "b"}, True)
    judged("no", {"no": "1"}, False, "No node has it.")
    judged("new", {"new": "1"}, None)
    judged("broken", {"broken": "1"}, None, failure="A detail for admins.")
    wanted = dict.fromkeys(("met", "no", "new", "broken", "unknown"), "1")
    requirements.require(actor=SHELL, workspace=physics, wanted=wanted.items())
    assert {one.label: one.reason for one in hooks.unmet(physics, {"tier": "b"})} == {
        "broken=1": "This could not be checked. An admin can see why at the classifier `broken`.",
        "new=1": "This is being checked.",
        "no=1": "No node has it.",
        "tier=b": "The cluster has `tier=a` instead.",
        "unknown=1": "No classifier gives this label. Ask an admin to add one.",
    }


def test_a_teacher_ticks_what_is_needed_and_sees_what_is_missing_on_every_tab(teacher, physics):
    judged("gpus", {"gpu": "true"}, False, "No <b>GPU</b>.")
    woken = []

    def wake(**_):
        woken.append(requirements.required_by(physics))

    hooks.requirements_changed.connect(wake)
    assert "lacks something" not in text_of(teacher.get(TAB))
    teacher.post(TAB, {"required": "gpu=true", "labels": " a = b ,c="})
    assert woken == [{"a": "b", "c": "", "gpu": "true"}]
    assert AuditEntry.objects.first().after == {"requiredLabels": woken[0]}
    assert "GPUs: No <b>GPU</b>." in text_of(teacher.get("/workspaces/physics/settings/"))

    for typed, words in [("gpu", "key=value"), ("gpu=false", "only one value"), ("a b=c", "not a label key")]:
        refused = teacher.post(TAB, {"required": "gpu=true", "labels": typed})
        assert words in text_of(refused) and f'value="{typed}"' in refused.text
        assert refused.text.count(" checked>") == 1
    teacher.post(TAB)
    assert woken[1:] == [{}]


def test_the_api_sets_requirements_and_takes_back_what_it_gave(physics):
    judged("gpus", {"gpu": "true"}, True, "Two nodes.")
    api, path = api_as(make_person("tom", {"physics": "manager"})), "workspaces/physics/requirements/"
    answer = api.put(path, json={"labels": api.get("cluster-labels/").json()["results"]}).json()
    assert answer == {"labels": [{"key": "gpu", "value": "true", "met": True, "reason": "Two nodes."}], "met": True}
    assert api.put(path, json=answer).json() == api.get(path).json() == answer
    many = api.put(path, json={"labels": [{"key": f"k{number}", "value": ""} for number in range(21)]})
    assert many.status_code == 400 and "up to 20" in many.text
    lifecycle.delete(actor=SHELL, row=physics)
    assert not requirements.in_force() and Requirement.objects.count() == 1


def test_the_api_makes_changes_and_deletes_a_classifier(db):
    judged("owner", {"a": "b"}, True)
    api, given = api_as(), spec({"a": "b"}, version=("Equal", "1.30"))
    made = api.post("classifiers/", json={"name": "one", **given})
    assert made.status_code == 201 and made.json()["sync"]["pending"]
    assert api.put(made["Location"], json=made.json()).json() == made.json()
    api.patch("classifiers/one/", json={"kubernetesVersionConstraints": None})
    row = Classifier.objects.get(name="one")
    assert row.spec == spec({"a": "b"})
    label_owners.claim(row, row.labels)
    assert [one["key"] for one in api.get("classifiers/one/").json()["status"]["unManagedLabels"]] == ["a"]

    broken = api.patch("classifiers/one/", json=spec({}, aggregated="function evaluate("))
    assert broken.status_code == 400 and "deployedResourceConstraint.aggregatedClassification" in broken.text
    assert api.patch("classifiers/one/", json={"name": "two"}).status_code == 400
    assert api.delete("classifiers/one/").status_code == 204
    assert api.get("classifiers/one/").json()["status"]["state"] == "deleting"
    assert "still being deleted" in api.post("classifiers/", json={"name": "one", **given}).text


@pytest.mark.parametrize("address", ["/classifiers/-/new/", "/admin/classifiers/classifier/add/"])
def test_a_form_keeps_a_refused_spec_and_takes_a_pasted_manifest(admin, address):
    bad = spec_yaml.dump(spec({}, select("Node", evaluate="os.exit()\n")))
    refused = admin.post(address, {"name": "one", "spec": bad})
    assert "resourceSelectors[0].evaluate: Line 1: os is not available" in text_of(refused).replace("`", "")
    assert Fields(refused.text).values["spec"][0].split() == bad.split() and not Classifier.objects.exists()

    good = spec({"a": "b"}, select("Node", evaluate=lua("return {}")))
    pasted = spec_yaml.dump({"kind": "Classifier", "metadata": {"name": "pasted"}, "spec": good})
    admin.post(address, {"name": "", "spec": pasted.replace("\n", "\r\n")})
    assert Classifier.objects.get(name="pasted").spec == good


def test_an_old_page_replaces_a_newer_spec_only_after_a_warning(admin):
    row, address = judged("one", {"a": "1"}, True), "/classifiers/one/edit/"
    form = Fields(admin.get(address).text).values | {"spec": spec_yaml.dump(spec({"a": "mine"}))}
    classifiers.update(actor=SHELL, row=row, spec=spec({"a": "theirs"}))
    warned = admin.post(address, form)
    assert "meanwhile" in text_of(warned) and Classifier.objects.get().labels == {"a": "theirs"}
    admin.post(address, Fields(warned.text).values)
    assert Classifier.objects.get().labels == {"a": "mine"}


def test_deleting_first_names_who_loses_what(admin, physics):
    judged("one", {"a": "1", "b": "1"}, True)
    judged("heir", {"b": "1"}, True)
    requirements.require(actor=SHELL, workspace=physics, wanted=[("a", "1"), ("b", "1")])
    asked = text_of(admin.get("/classifiers/one/delete/"))
    assert "loses a=1. Physics requires a=1, and will lack it. heir takes over with b=1. Cancel" in asked


def test_the_demo_leaves_something_to_add_and_something_missing(admin):
    make_workspace("machine-learning")
    demo.load()
    shown = text_of(admin.get("/classifiers/"))
    assert "Machine-Learning requires gpu=true" in shown and "Add Ingress" in shown and "Add GPUs" not in shown
