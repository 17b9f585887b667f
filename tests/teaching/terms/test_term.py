from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from core import dates
from core.actor import SHELL
from core.errors import Forbidden, NotFound, Refused
from core.sync import lifecycle
from teaching.terms import services
from tenants.enrolment.models import Block, Invitation, JoinLink, Membership
from tenants.models import Tenant
from tenants.quota import Breakdown
from tenants.tasks import keep_house
from tests.api import api_as
from tests.factories import actor_of, fresh, make_person, make_workspace, quota
from workspaces import services as workspaces
from workspaces.models import Workspace

PAST, FUTURE = (timezone.now().replace(microsecond=0) + timedelta(days=days) for days in (-1, 90))


@pytest.fixture
def physics(db):
    return make_workspace("physics", "withApproval", description="Waves")


@pytest.fixture
def tom(physics):
    return make_person("tom", {"physics": "manager"})


@pytest.fixture
def ada(physics):
    return make_person("ada", {"physics": "user"})


def roles():
    return dict(Membership.objects.filter(workspace_id="physics").values_list("tenant__name", "role"))


def test_only_a_workspace_past_its_end_is_archived(physics, ada):
    make_workspace("running", endsAt=FUTURE), make_workspace("endless")
    Workspace.objects.filter(name="physics").update(ends_at=PAST)
    keep_house()
    assert [workspace.name for workspace in Workspace.objects.exclude(archived_at=None)] == ["physics"]
    assert Breakdown.of(fresh(ada.tenant)).granted.cpu == 0 and roles() == {"ada": "user"}


def test_a_restored_workspace_is_not_archived_again_at_once_whichever_entry_point_restored_it(physics, tom, ada):
    for restore in (
        lambda: services.restore(actor=actor_of(tom), workspace=physics),
        lambda: workspaces.set_archived(actor=SHELL, workspace=physics, archived=False),
    ):
        Workspace.objects.update(ends_at=PAST)
        services.archive_ended()
        restore()
        services.archive_ended()
        assert Breakdown.of(fresh(ada.tenant)).granted.cpu == 2


def test_restoring_keeps_an_end_that_is_still_to_come(physics, tom):
    services.set_end(actor=actor_of(tom), workspace=physics, ends_at=FUTURE)
    services.archive(actor=actor_of(tom), workspace=physics)
    with pytest.raises(Refused, match="has passed"):
        services.restore(actor=actor_of(tom), workspace=physics, changes={"endsAt": PAST})
    services.restore(actor=actor_of(tom), workspace=physics)
    assert (physics.ends_at, physics.archived_at) == (FUTURE, None)


def test_a_last_day_lasts_until_the_sites_midnight(client, settings, tom):
    settings.TIME_ZONE = "America/Los_Angeles"
    client.force_login(tom)
    url, today = reverse("workspace-term", args=["physics"]), timezone.localdate()
    page = client.post(url, {"ends_at": today + timedelta(days=1)}, follow=True).text
    assert "(in 1 day)" in page and f'value="{today + timedelta(days=1)}"' in page
    assert Workspace.objects.get().ends_at == dates.end_of(today + timedelta(days=1))
    assert "has passed" in client.post(url, {"ends_at": today - timedelta(days=1)}).text
    client.post(url, {"ends_at": ""})
    assert Workspace.objects.get().ends_at is None


def test_a_new_term_keeps_managers_and_settings_and_clears_the_rest(physics, tom, ada):
    make_workspace("maths")
    make_person("cy", {"physics": "candidate", "maths": "user"}), make_person("git", {"physics": "user"})
    Tenant.objects.filter(name="git").update(gitops=["workspaces.physics"])
    lifecycle.delete(actor=SHELL, row=make_person("gone", {"physics": "user"}).tenant)
    Invitation.objects.create(workspace=physics, username="new")
    Block.objects.create(workspace=physics, tenant=make_person("eve").tenant)
    JoinLink.objects.create(workspace=physics, secret="s", expires_at=FUTURE)
    Workspace.objects.filter(name="physics").update(ends_at=PAST)
    services.archive_ended()

    shown = services.clearance(actor=actor_of(tom), workspace=physics)
    assert [membership.tenant.name for membership in shown.leaving] == ["ada", "cy"]
    assert (shown.invitations, shown.blocks, shown.join_link) == (1, 1, True)
    services.start_new_term(actor=actor_of(tom), workspace=physics, expect_removals=2, ends_at=FUTURE)
    assert roles() == {"tom": "manager", "git": "user"}
    assert Membership.objects.filter(workspace_id="maths").count() == 1
    assert not any(model.objects.exists() for model in (Invitation, Block, JoinLink))
    kept = Workspace.objects.get(name="physics")
    assert (kept.active, kept.ends_at, kept.auto_enroll, kept.description) == (True, FUTURE, "withApproval", "Waves")


def test_a_new_term_removes_nobody_if_the_class_changed_since_the_preview(client, tom, ada):
    client.force_login(tom)
    make_person("bob", {"physics": "user"})
    page = client.post(reverse("workspace-new-term", args=["physics"]), {"expect_removals": "1"}).text
    assert "is now 2" in page and "Remove 2 and start" in page and len(roles()) == 3


def test_a_base_workspace_has_no_terms(settings, physics):
    settings.PORTAL_BASE_WORKSPACES = ["physics"]
    with pytest.raises(Refused, match="has no terms"):
        services.start_new_term(actor=SHELL, workspace=physics, expect_removals=0)


def test_members_and_outsiders_have_no_say(client, physics, ada):
    Workspace.objects.update(auto_enroll="")
    for account, error in ((ada, Forbidden), (make_person("eve"), NotFound)):
        call = {"actor": actor_of(account), "workspace": physics}
        for service, more in (
            (services.set_end, {"ends_at": FUTURE}),
            (services.archive, {}),
            (services.restore, {}),
            (services.start_new_term, {"expect_removals": 1}),
        ):
            with pytest.raises(error):
                service(**call, **more)
        client.force_login(account)
        for route in ("workspace-term", "workspace-archive", "workspace-new-term"):
            assert client.get(reverse(route, args=["physics"])).status_code == 404
        for route in ("archive", "new-term"):
            assert api_as(account).get(f"workspaces/physics/{route}/").status_code == 404


def test_previews_do_not_name_someone_who_was_only_added_by_username(client, tom):
    make_person("bob", {"physics": "user"}, last_name="Hidden")
    Membership.objects.filter(tenant__name="bob").update(introduced=False)
    client.force_login(tom)
    for route in ("workspace-archive", "workspace-new-term"):
        page = client.get(reverse(route, args=["physics"])).text
        assert "bob" in page and "Hidden" not in page


def test_the_api_previews_archives_restores_and_starts_a_new_term(tom, ada):
    api, url = api_as(tom), "workspaces/physics/"
    preview = api.get(f"{url}archive/").json()
    assert (preview["quota"], [member["name"] for member in preview["members"]]) == (quota(), ["ada", "tom"])
    assert api.post(f"{url}archive/").json()["archivedAt"]
    restored = api.post(f"{url}unarchive/", json={"endsAt": "2999-01-01T00:00:00Z"}).json()
    assert (restored["archivedAt"], restored["endsAt"]) == (None, "2999-01-01T00:00:00Z")
    assert api.get(f"{url}new-term/").json()["removed"] == [{"name": "ada", "username": "ada", "role": "user"}]
    assert api.post(f"{url}new-term/", json={"expectRemovals": 0}).json()["errors"][0]["field"] == "expectRemovals"
    assert api.post(f"{url}new-term/", json={"expectRemovals": 1}).status_code == 200
    assert roles() == {"tom": "manager"}


def test_what_an_admin_archived_only_an_admin_restores(client, physics, tom, ada):
    api_as().post("workspaces/physics/archive/")
    api = api_as(tom)
    assert api.post("workspaces/physics/unarchive/", json={}).status_code == 403
    assert api.post("workspaces/physics/new-term/", json={"expectRemovals": 1}).status_code == 403
    client.force_login(tom)
    page = client.post(reverse("workspace-term", args=["physics"]), {"restore": "yes"}).text
    assert "only an admin can restore it" in page and 'name="restore"' not in page
    assert Workspace.objects.get().archived_at and len(roles()) == 2

    api_as().post("workspaces/physics/unarchive/", json={})
    api.post("workspaces/physics/archive/")
    assert api.post("workspaces/physics/unarchive/", json={}).json()["archivedAt"] is None


def test_an_admin_locks_what_is_archived_already_and_no_manager_unlocks_it(physics, tom):
    api, url = api_as(tom), "workspaces/physics/"
    since = api.post(f"{url}archive/").json()["archivedAt"]
    assert api_as().post(f"{url}archive/").json()["archivedAt"] == since
    api.post(f"{url}archive/")
    assert api.post(f"{url}unarchive/", json={}).status_code == 403


def test_a_manager_cannot_move_the_end_of_what_an_admin_archived(physics, tom):
    api, url, later = api_as(tom), "workspaces/physics/", {"endsAt": "2999-01-01T00:00:00Z"}
    services.archive(actor=SHELL, workspace=physics)
    refused = api.patch(url, json=later)
    assert refused.status_code == 403 and "only an admin can change its end date" in refused.json()["message"]
    assert api.patch(url, json={"description": "Over", "endsAt": None}).status_code == 200
    assert api_as().patch(url, json=later).json()["endsAt"] == later["endsAt"]
