"""A page is opened, someone else saves, and then the page is sent."""

from datetime import timedelta

import pytest
from django.utils import timezone

from addons.classifiers import spec_yaml
from addons.classifiers.models import Classifier
from addons.classifiers.services import classifiers, requirements
from addons.pools.models import Pool
from addons.pools.services import pools
from core.actor import SHELL
from core.admin.display import url_of
from teaching.requests import services as requests
from teaching.services import join_links
from tests.addons.pools.factories import make_pool, template
from tests.factories import actor_of, make_person, quota
from tests.pages import text_of
from tests.portal.admin.conftest import Fields
from workspaces import services as workspaces
from workspaces.models import Workspace

SETTINGS, TERM, POOL = (f"/workspaces/physics/{tab}/" for tab in ("settings", "term", "pools/shell/edit"))
LATER = "2040-06-30T23:59:59Z"


@pytest.fixture
def physics(client, course):
    client.force_login(make_person("boss", is_admin=True))
    return course.workspace


def send(page, **typed):
    """As a browser does, with CR LF."""
    values = Fields(page.text).values | {name: [text] for name, text in typed.items()}
    form = {name: [one.replace("\r\n", "\n").replace("\n", "\r\n") for one in sent] for name, sent in values.items()}
    return page.client.post(page.request["PATH_INFO"], form, follow=True)


def change(workspace, **changes):
    workspaces.update(actor=SHELL, workspace=workspace, changes=changes)


def test_settings_save_only_what_was_changed(client, physics):
    change(physics, description="Two\nlines")
    page = client.get(SETTINGS)
    change(physics, description="Theirs", autoEnroll="immediate")
    assert "are saved" in text_of(send(page, prettyName="Mine", autoEnroll="withApproval"))
    physics.refresh_from_db()
    assert (physics.pretty_name, physics.description, physics.auto_enroll) == ("Mine", "Theirs", "immediate")


def test_the_question_about_waiting_requests_passes_on_what_was_shown(client, physics, course):
    course.join("ada", "candidate")
    question = send(client.get(SETTINGS), autoEnroll="")
    change(physics, description="Theirs")
    send(question, confirm="1")
    physics.refresh_from_db()
    assert (physics.description, physics.auto_enroll) == ("Theirs", "")


@pytest.mark.parametrize("in_admin", [False, True])
def test_a_field_that_both_changed_is_replaced_only_after_a_warning(client, physics, in_admin):
    page = client.get(url_of(physics) if in_admin else SETTINGS)
    change(physics, description="<b>Theirs", prettyName="Their name")
    warned = send(page, description="Mine")
    assert "Someone changed this to “<b>Theirs” meanwhile" in text_of(warned)
    assert Fields(warned.text).values["description"] == ["Mine"] and Workspace.objects.get().description != "Mine"
    change(physics, description="Newer")
    warned = send(warned)
    assert "“Newer” meanwhile" in text_of(warned)
    send(warned)
    assert Workspace.objects.values_list("description", "pretty_name").get() == ("Mine", "Their name")


def test_the_same_change_on_both_sides_is_no_conflict(client, physics):
    page = client.get(SETTINGS)
    change(physics, description="Same")
    assert "are saved" in text_of(send(page, description="Same"))


def test_an_old_term_tab_keeps_a_newer_end_date(client, physics):
    untouched, edited = client.get(TERM), client.get(TERM)
    change(physics, endsAt=LATER)
    send(untouched)
    assert "“2040-06-30” meanwhile" in text_of(send(edited, ends_at="2039-01-01"))
    assert Workspace.objects.get().ends_at.year == 2040


def test_old_requirements_change_only_their_own_ticks(client, physics):
    requirements.require(actor=SHELL, workspace=physics, wanted=[("a", "1"), ("b", "1"), ("c", "1")])
    address = "/workspaces/physics/requirements/"
    form = Fields(client.get(address).text).values
    requirements.require(actor=SHELL, workspace=physics, wanted=[("a", "1"), ("c", "1"), ("theirs", "1")])
    client.post(address, form | {"required": ["b=1", "c=1"], "labels": "mine=1"})
    assert requirements.required_by(physics) == {"c": "1", "theirs": "1", "mine": "1"}


def test_the_admins_classifier_form_lists_what_it_would_undo(client, physics):
    def labelled(value):
        return {"classifierLabels": [{"key": "a", "value": value}]}

    row = classifiers.create(actor=SHELL, name="one", spec=labelled("first"))
    page = client.get(url_of(row))
    classifiers.update(actor=SHELL, row=row, spec=labelled("theirs"))
    warned = send(page, spec=spec_yaml.dump(labelled("mine")))
    assert "Added: value: theirs" in text_of(warned) and Classifier.objects.get().labels == {"a": "theirs"}
    send(warned)
    assert Classifier.objects.get().labels == {"a": "mine"}


def edit_yaml(page, old, new):
    text = Fields(page.text).values["yaml"][0].replace("\r\n", "\n")
    assert old in text
    return send(page, yaml=text.replace(old, new))


def test_a_pools_yaml_saves_only_the_fields_that_were_changed(client, physics):
    pool = make_pool(physics)
    page, rival, simple = client.get(POOL + "yaml/"), client.get(POOL + "yaml/"), client.get(POOL)
    warm_up = {"startsAt": timezone.now() + timedelta(days=1), "endsAt": LATER, "servers": 3}
    pools.update(actor=SHELL, pool=pool, changes={"max": 9, "warmUps": [warm_up]})
    assert "Saved." in text_of(edit_yaml(page, "standingBy: 2", "standingBy: 1"))
    plan = Pool.objects.get().plan
    assert (plan.standing_by, plan.most, len(plan.warm_ups)) == (1, 9, 1)

    warned = edit_yaml(rival, "max: 4", "max: 5")
    assert "Added: max: 9" in text_of(warned)
    assert "max: 5" in Fields(warned.text).values["yaml"][0]
    assert "“9” meanwhile" in text_of(send(simple, max="6")) and Pool.objects.get().plan.most == 9


@pytest.mark.parametrize(
    "line", ["  crashesToMarkUnhealthy: 5\n", "  leftByKubectl: 1\n", "        workingDir: /lab\n"]
)
def test_a_field_that_is_taken_out_of_a_pools_yaml_goes(client, physics, line):
    pool = make_pool(physics, crashesToMarkUnhealthy=5, template=template(workingDir="/lab"))
    Pool.objects.update(live=pool.cr | {"spec": pool.spec | {"leftByKubectl": 1}}, edit={})
    assert "Saved." in text_of(edit_yaml(client.get(POOL + "yaml/"), line, ""))
    assert line.split(":")[0].strip() not in str(Pool.objects.get().spec)


@pytest.mark.parametrize("line", ["  max: 4\n", "  titleID: shell\n", "  portsToExpose:\n  - 22\n"])
def test_a_field_that_a_pool_needs_cannot_be_taken_out(client, physics, line):
    make_pool(physics)
    said = text_of(edit_yaml(client.get(POOL + "yaml/"), line, ""))
    assert f"{line.split(':')[0].strip()}: Every pool has this field" in said and "Saved." not in said


@pytest.mark.parametrize(("had_one", "button"), [(False, {}), (True, {}), (True, {"revoke": ""})])
def test_an_old_page_does_not_end_a_join_link_that_it_never_showed(client, physics, had_one, button):
    def press(page):
        link_form = page.text[page.text.index(f'<form class="card" method="post" action="{SETTINGS}link/"') :]
        return text_of(client.post(f"{SETTINGS}link/", Fields(link_form).values | button, follow=True))

    if had_one:
        join_links.issue(actor=SHELL, workspace=physics)
    page = client.get(SETTINGS)
    handed_out = join_links.issue(actor=SHELL, workspace=physics)
    assert "made a new link meanwhile" in press(page) and join_links.link_of(physics) == handed_out
    assert "meanwhile" not in press(client.get(SETTINGS)) and join_links.link_of(physics) != handed_out


def test_approving_on_an_old_page_keeps_what_was_granted_since(client, physics, course):
    wish = {"workspace": "physics", "quota": quota("8"), "reason": "More"}
    page = client.get(requests.ask(actor=actor_of(course.teacher), kind="quota", fields=wish).get_absolute_url())
    since = {"disk": "50Gi", "otherResources": {"nvidia.com/gpu": "1"}}
    change(physics, quota=quota() | since)
    with_effect = send(page, cpu="6")
    assert "Approved" in text_of(send(with_effect, decision="approve"))
    assert Workspace.objects.get().quota == quota("6") | since
