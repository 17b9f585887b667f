import pytest

from core.actor import SHELL
from tenants import sandbox
from tenants.views.namespaces import moment
from tests.factories import fresh, make_person
from tests.pages import text_of


@pytest.fixture
def ready(ada, client, observe):
    assert "Being prepared" in text_of(client.post("/sandbox/on/", follow=True))
    observe(ada.sandbox, state="ready", uid="first", used={"pods": "2", "persistentvolumeclaims": "1"})


@pytest.mark.parametrize(("action", "state"), [("off", "Being deleted"), ("reset", "Being reset")])
def test_nothing_is_deleted_before_the_losses_are_confirmed(ada, ready, client, observe, action, state):
    assert "2 running pods 1 volume and every file on it" in text_of(client.post(f"/sandbox/{action}/"))
    assert fresh(ada).sandbox.usable
    assert state in text_of(client.post(f"/sandbox/{action}/", {"confirm": "yes"}, follow=True))
    assert fresh(ada).sandbox.discarded
    observe(ada.sandbox, state="deleting", blocker="Some content has finalizers remaining.")
    assert "Some content has finalizers remaining." in text_of(client.get("/sandbox/"))


def test_switched_off_by_an_admin_it_is_kept_until_a_date_and_can_be_rescued(ada, ready, client, observe):
    sandbox.switch(actor=SHELL, tenant=ada, on=False)
    observe(ada.sandbox, state="frozen")
    for path in ("/", "/sandbox/"):
        assert f"kept until {moment(fresh(ada).sandbox.purge_after)}" in text_of(client.get(path))
    assert "Being unlocked" in text_of(client.post("/sandbox/on/", follow=True))
    assert fresh(ada).sandbox.purge_after is None


def test_someone_in_no_workspace_is_told_to_join_one(db, client):
    account = make_person("bob")
    client.force_login(account)
    text = text_of(client.get("/sandbox/"))
    assert "Join a workspace first" in text and "Switch on" not in text
    client.post("/sandbox/on/")
    assert not fresh(account.tenant).create_sandbox


def test_a_switch_that_a_file_owns_is_not_offered(ada, ready, client, observe):
    observe(ada, gitops=["createSandbox"])
    assert "Switch off" not in text_of(client.get("/sandbox/"))
    assert "GitOps file" in text_of(client.post("/sandbox/off/", {"confirm": "yes"}, follow=True))
    assert fresh(ada).sandbox.usable


@pytest.mark.parametrize("bar", ["admins only", "no course", "file"])
def test_a_locked_sandbox_tells_an_owner_who_cannot_switch_it_on_whom_to_ask(
    ada, ready, client, observe, settings, bar
):
    sandbox.switch(actor=SHELL, tenant=ada, on=False)
    observe(ada.sandbox, state="frozen")
    assert "Switch it on to keep them." in text_of(client.get("/sandbox/"))
    if bar == "admins only":
        settings.PORTAL_SANDBOX_FOR = "admins"
    elif bar == "no course":
        ada.memberships.all().delete()
    else:
        observe(ada, gitops=["createSandbox"])
    for path in ("/", "/sandbox/"):
        text = text_of(client.get(path))
        assert "ask the lab’s administrators to switch it on" in text and "Switch it on" not in text
