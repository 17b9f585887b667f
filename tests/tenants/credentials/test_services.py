import base64
from datetime import UTC, datetime, timedelta

import jwt
import pytest
import yaml
from django.utils import timezone

from core.actor import SHELL
from core.audit.models import AuditEntry
from tenants import services as tenants
from tenants.credentials import services
from tenants.models import Tenant
from tests.api import api_as
from tests.factories import fresh, make_person, make_workspace
from tests.pages import text_of

CERTIFICATE = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
TOKENS = "tenants/ada/cluster-tokens/"


@pytest.fixture
def ada(db, settings, monkeypatch):
    """No worker runs here, and unless a test says otherwise no cluster can be reached."""
    settings.PORTAL_CLUSTER_URL = "https://cluster.example.org"
    settings.PORTAL_CLUSTER_OIDC_ISSUER = "https://sso.example.org/realms/lab"
    settings.PORTAL_KUBECONFIG = "/no/such/kubeconfig"
    monkeypatch.setattr(services, "PASS_WAIT_SECONDS", 0)
    make_workspace("physics")
    return make_person("ada", {"physics": "manager"})


def test_the_sign_in_kubeconfig_has_server_authority_and_contexts_but_no_secret(ada, settings, tmp_path):
    (tmp_path / "ca.pem").write_text(CERTIFICATE + "-----BEGIN PRIVATE KEY-----\nBBBB\n-----END PRIVATE KEY-----\n")
    settings.PORTAL_CLUSTER_CA_FILE = str(tmp_path / "ca.pem")
    config = yaml.safe_load(api_as(ada, read_only=True).get("tenants/ada/kubeconfig/").content)
    assert config["clusters"][0]["cluster"] == {
        "server": "https://cluster.example.org",
        "certificate-authority-data": base64.b64encode(CERTIFICATE.encode()).decode(),
    }
    namespaces = [entry["context"]["namespace"] for entry in config["contexts"]]
    assert namespaces == ["tenant-ada", "sandbox-ada", "workspace-physics"]
    assert config["users"][0]["user"].keys() == {"exec"}
    assert config["users"][0]["user"]["exec"]["args"][2:] == [
        "--oidc-issuer-url=https://sso.example.org/realms/lab",
        "--oidc-client-id=k8s",
    ]


def test_nobody_gets_or_revokes_anothers_credentials(ada):
    bob = api_as(make_person("bob", {"physics": "manager"}))
    answers = [bob.get("tenants/ada/kubeconfig/"), bob.post(TOKENS), bob.delete(TOKENS)]
    assert [answer.status_code for answer in answers] == [404, 404, 404]
    assert api_as(ada, read_only=True).post(TOKENS).status_code == 403


def test_a_suspended_tenant_gets_no_token(ada):
    tenants.suspend(actor=SHELL, tenant=ada.tenant)
    assert "suspended" in api_as().post(TOKENS).json()["message"]
    assert fresh(ada.tenant).token_account == ""


def test_a_kind_that_the_site_lacks_is_neither_offered_nor_given(ada, client, settings):
    client.force_login(ada)
    settings.PORTAL_CLUSTER_TOKEN_SECONDS = 0
    assert "/connect/token/" not in client.get("/connect/?with=token").text
    assert api_as(ada).post(TOKENS).status_code == 400
    settings.PORTAL_CLUSTER_OIDC_ISSUER = ""
    text = text_of(client.post("/connect/kubeconfig/", follow=True))
    assert "does not offer that kind" in text and "There is nothing to download yet" in text


def test_an_unreadable_authority_names_its_setting(ada, client, settings):
    settings.PORTAL_CLUSTER_CA_FILE = "/no/such/file"
    client.force_login(ada)
    response = client.post("/connect/kubeconfig/")
    assert response.status_code == 503 and "PORTAL_CLUSTER_CA_FILE" in response.text


def test_without_the_cluster_no_token_is_issued_but_revoking_is_saved(ada, client):
    client.force_login(ada)
    response = client.post("/connect/token/")
    assert response.status_code == 503 and "We could not make your file" in response.text
    assert api_as(ada).post(TOKENS).status_code == 503
    assert not services.has_connected(ada.tenant)
    assert "as soon as we can" in text_of(client.post("/connect/revoke/", {"confirm": "yes"}, follow=True))
    assert fresh(ada.tenant).token_account == ""


def test_no_token_is_issued_while_an_older_reconcile_could_still_delete_its_account(ada):
    Tenant.objects.update(lease="older", lease_until=timezone.now() + timedelta(minutes=1))
    assert "being updated" in api_as(ada).post(TOKENS).json()["message"]


def test_without_a_worker_a_token_is_still_issued_audited_and_revoked(ada, cluster, settings, wait_until):
    settings.PORTAL_KUBECONFIG, settings.PORTAL_CLUSTER_TOKEN_SECONDS = str(cluster.portal_kubeconfig), 1200
    response = api_as(ada).post(TOKENS)
    assert "no-store" in response["Cache-Control"]
    token = yaml.safe_load(response.content)["users"][0]["user"]["token"]
    claims = jwt.decode(token, options={"verify_signature": False})
    assert claims["exp"] - claims["iat"] == 1200
    assert services.tokens_expire_at(fresh(ada.tenant)) == datetime.fromtimestamp(claims["exp"], UTC)
    assert token not in str(list(AuditEntry.objects.values()))
    assert cluster.request("GET", "/api", token=token).status_code == 200

    assert api_as(ada).delete(TOKENS).status_code == 204
    api_as(ada).post(TOKENS)
    assert not claims["sub"].endswith(fresh(ada.tenant).token_account)
    wait_until(lambda: cluster.request("GET", "/api", token=token).status_code == 401)
