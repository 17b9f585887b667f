import io

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from core.actor import SHELL
from core.audit.models import AuditEntry
from core.sync import lifecycle
from portal.api import authentication
from portal.signin import emergency
from portal.tokens.models import ApiToken
from tenants import services as tenants
from tenants.accounts import services as accounts
from tenants.models import Account
from tests.api import ApiClient, api_as
from tests.factories import make_person

pytestmark = pytest.mark.django_db
FORM = {"name": "<b>script</b>", "days": 7, "access": "read"}


def using(secret):
    return ApiClient(headers={"Authorization": f"Bearer {secret}"})


def token_command(*arguments):
    output = io.StringIO()
    call_command("token", *arguments, stdout=output)
    return output.getvalue().strip()


def test_the_page_shows_a_secret_once_and_stores_it_nowhere(client):
    client.force_login(make_person("ada"))
    made = client.post("/tokens/", FORM)
    secret = made.context["secret"]
    assert secret in made.text and "no-store" in made["Cache-Control"] and "<b>script" not in made.text
    assert secret not in client.get("/tokens/").text
    assert secret not in str([*ApiToken.objects.values(), *AuditEntry.objects.values(), *client.session.items()])
    assert "already have a token" in client.post("/tokens/", FORM).text  # a reload

    token = using(secret).get("account/").json()["token"]
    assert token["readOnly"] and token["lastUsedAt"]
    assert using(secret).patch("me/", json={}).status_code == 403
    client.post(f"/tokens/{token['id']}/revoke/", {"confirm": "yes"})
    assert using(secret).get("me/").status_code == 401


def test_a_token_mints_none_that_is_stronger_or_outlives_it():
    ada = make_person("ada")
    assert api_as(ada, read_only=True).post("tokens/", json={"name": "more"}).status_code == 403
    parent = api_as(ada, days=3)
    assert "cannot outlive" in parent.post("tokens/", json={"name": "more", "days": 4}).json()["message"]
    own = parent.get("account/").json()["token"]
    child = parent.post("tokens/", json={"name": "child", "account": "operator"}).json()
    assert (child["expiresAt"], child["account"]) == (own["expiresAt"], "ada")
    grandchild = using(child["secret"]).post("tokens/", json={"name": "grandchild", "days": 1}).json()
    assert parent.delete(f"tokens/{own['id']}/").status_code == 204
    assert using(grandchild["secret"]).get("me/").status_code == 401


def test_short_lived_sign_ins_mint_no_token(client, monkeypatch):
    ada = make_person("ada")
    monkeypatch.setattr(authentication, "authenticate_access_token", lambda token: ada)
    assert using("a.b.c").post("tokens/", json={"name": "more"}).status_code == 403
    client.force_login(Account.objects.create(sub=emergency.SUB, username="emergency", is_admin=True))
    assert "emergency sign-in" in client.post("/tokens/", FORM).text
    assert not ApiToken.objects.exists()


def test_only_an_admin_sees_and_revokes_anothers_token(client):
    ada, account = api_as(make_person("ada")), make_person("bob")
    number, bob, admin = ApiToken.objects.get().pk, api_as(account), api_as()
    assert [token["account"] for token in bob.get("tokens/?everyone=true").json()["results"]] == ["bob"]
    client.force_login(account)
    assert client.post(f"/tokens/{number}/revoke/", {"confirm": "yes"}).status_code == 404
    assert bob.delete(f"tokens/{number}/").status_code == 404
    assert admin.get("tokens/?everyone=true&account=ada").json()["count"] == 1
    assert admin.delete(f"tokens/{number}/").status_code == 204
    assert ada.get("me/").status_code == 401


@pytest.mark.parametrize("end", ["suspended", "resumed", "deleted", "disabled", "allowed again", "revoked", "expired"])
def test_the_list_has_as_live_only_the_tokens_that_work(end):
    account, admin = make_person("ada"), api_as()
    ada = api_as(account)
    if end in ("suspended", "resumed"):
        tenants.suspend(actor=SHELL, tenant=account.tenant)
    if end == "resumed":
        tenants.resume(actor=SHELL, tenant=account.tenant)
    if end == "deleted":
        lifecycle.delete(actor=SHELL, row=account.tenant)
    if end in ("disabled", "allowed again"):
        accounts.end_access(account)
    if end == "allowed again":
        accounts.allow_again(actor=SHELL, account=account)
    if end in ("revoked", "expired"):
        account.tokens.update(**{"revoked_at" if end == "revoked" else "expires_at": timezone.now()})

    def listed(query=""):
        results = admin.get(f"tokens/?everyone=true{query}").json()["results"]
        return [(token["account"], token["valid"]) for token in results]

    assert "unknown, expired or revoked" in ada.get("me/").json()["message"]
    assert listed() == [("operator", True)]
    assert listed("&ended=true") == [("ada", False), ("operator", True)]
    assert admin.get(f"tokens/{account.tokens.get().pk}/").json()["valid"] is False
    if end in ("resumed", "allowed again"):
        api_as(account)
        assert listed() == [("ada", True), ("operator", True)]


def test_a_token_ends_on_its_date_and_follows_its_accounts_role():
    root = api_as(make_person("root", is_admin=True))
    assert root.get("audit/").status_code == 200
    Account.objects.update(is_admin=False)
    assert root.get("audit/").status_code == 404
    ApiToken.objects.update(expires_at=timezone.now())
    assert root.get("me/").status_code == 401


def test_the_command_makes_lists_and_revokes():
    make_person("ada")
    assert using(token_command("create", "backup")).get("account/").json()["admin"]
    ada = using(token_command("create", "marks", "--user", "Ada", "--read-only", "--days", "2"))
    assert ada.get("me/").json()["name"] == "ada"
    number, *row = token_command("list", "--user", "ada").splitlines()[1].split()
    assert row[:3] == ["ada", "marks", "read-only"]
    token_command("revoke", number)
    assert ada.get("me/").status_code == 401
    for arguments, words in [(("--user", "nobody"), "no active account"), (("--days", "0"), "from 1 to 366")]:
        with pytest.raises(CommandError, match=words):
            token_command("create", "x", *arguments)
