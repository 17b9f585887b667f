import tempfile
from datetime import date, timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from core.actor import CLUSTER, SHELL
from core.audit.models import AuditEntry
from tenants.keys import services
from tenants.models import Account
from tests.factories import make_key, make_person, quota
from tests.pages import text_of

SECRET = ed25519.Ed25519PrivateKey.from_private_bytes(bytes(range(32)))
PRIVATE = SECRET.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode()


def upload(content):
    return SimpleUploadedFile("id_ed25519.pub", content)


def test_a_pasted_key_is_listed_with_its_name_as_text(ada, client):
    text = text_of(client.post("/keys/", {"key": make_key() + "\r\n\0", "name": "<b>Zoë’s</b> PC"}, follow=True))
    assert f"<b>Zoë’s</b> PC {ada.keys.get().fingerprint} ssh-ed25519 · Added on" in text


def test_a_file_from_powershell_is_accepted(ada, client):
    line = make_key("école")
    client.post("/keys/", {"file": upload(f"{line}\r\n".encode("utf-16"))})
    assert ada.keys.get().line == line


def test_a_refused_key_says_why_and_keeps_what_was_typed(ada, client):
    line = make_key()
    services.add(actor=SHELL, tenant=make_person("bob").tenant, key=line)
    response = client.post("/keys/", {"key": line, "name": "My laptop"})
    assert response.status_code == 400
    assert "belongs to another account" in response.text and "bob" not in text_of(response).split()
    assert line in response.text and 'value="My laptop"' in response.text


@pytest.mark.parametrize(
    "form",
    [
        lambda: {"key": PRIVATE},
        lambda: {"key": make_key(), "name": PRIVATE.replace("\n", "")},
        lambda: {"name": PRIVATE},
        lambda: {"file": upload(PRIVATE.encode())},
        lambda: {"key": make_key(), "file": upload(PRIVATE.encode("utf-16"))},
        lambda: {"key": PRIVATE, "file": upload(make_key().encode())},
    ],
)
def test_a_private_key_in_any_field_is_never_shown_logged_or_stored(ada, client, caplog, form):
    caplog.set_level("DEBUG")
    response = client.post("/keys/", form())
    assert "This is a private key" in response.text and "replace it" in response.text
    everything = response.text + caplog.text + str(response.cookies) + str(list(AuditEntry.objects.values()))
    assert not any(line in everything for line in PRIVATE.splitlines()[1:-2])
    assert not ada.keys.exists()


@pytest.mark.parametrize("field", ["key", "name"])
def test_a_line_from_the_middle_of_a_private_key_is_neither_shown_nor_kept_as_a_name(ada, client, field):
    piece = "hM0zq7Xc1VbR9tLw3eKpYs5uGd8nJf2aQi6oTx4BvZr/Nm+WkE7yHc0lDg3SjU9P"
    assert piece not in client.post("/keys/", {"key": piece}).text
    form = {"key": make_key(""), "name": ""}
    form[field] += f" {piece}"
    assert piece not in client.post("/keys/", form, follow=True).text
    assert list(ada.keys.values_list("name", flat=True)) == ([""] if field == "key" else [])


@pytest.mark.parametrize(
    ("route", "field"), [("tokens", "name"), ("request-override", "reason"), ("request-workspace", "reason")]
)
def test_a_private_key_in_another_form_is_refused_and_not_shown(ada, client, route, field):
    rest = {**quota(cpu="9"), "pretty_name": "Lab", "ends_at": date.today() + timedelta(days=9)}
    response = client.post(reverse(route), {**rest, field: PRIVATE})
    assert response.context["form"].has_error(field)
    assert PRIVATE.splitlines()[4] not in response.text


def test_a_huge_upload_is_refused_without_touching_the_disk(ada, client, monkeypatch, settings):
    settings.FILE_UPLOAD_TEMP_DIR = "/no/such/folder"
    monkeypatch.setattr(tempfile, "tempdir", "/no/such/folder")
    assert "too large for a public key" in client.post("/keys/", {"file": upload(b"x" * 4_000_000)}).text


def test_a_paste_and_a_file_together_are_refused(ada, client):
    assert "one of them at a time" in client.post("/keys/", {"key": make_key(), "file": upload(b"x")}).text


def test_the_form_needs_its_csrf_token(ada):
    strict = Client(enforce_csrf_checks=True)
    strict.force_login(Account.objects.get(username="ada"))
    assert strict.post("/keys/", {"key": make_key()}).status_code == 403
    assert not ada.keys.exists()


def test_only_ones_own_key_is_removed_and_only_once_confirmed(ada, client):
    own, other = (services.add(actor=SHELL, tenant=who, key=make_key()) for who in (ada, make_person("bob").tenant))
    assert client.post(f"/keys/{other.pk}/remove/", {"confirm": "yes"}).status_code == 404
    assert "Remove “test key”?" in client.get(f"/keys/{own.pk}/remove/?confirm=yes").text
    assert ada.keys.exists()
    client.post(f"/keys/{own.pk}/remove/", {"confirm": "yes"})
    assert not ada.keys.exists()


def test_a_flagged_key_shows_its_problem_and_keys_of_a_file_are_read_only(ada, client, observe):
    services.replace_all(actor=CLUSTER, tenant=ada, lines=[f'command="x" {make_key()}'])
    observe(ada, gitops=["publicKeys"])
    text = text_of(client.get("/keys/"))
    assert "Cannot be used" in text and ada.keys.get().problem.replace("`", "") in text
    assert "keep your keys in a file" in text and "Add key" not in text and "Remove Unnamed" not in text
    assert "GitOps file" in client.post("/keys/", {"key": make_key()}).text


@pytest.mark.parametrize(
    ("query", "agent", "command"),
    [("", "Windows NT", "Set-Clipboard"), ("?os=x", "Mac OS X", "pbcopy"), ("?os=linux", "Windows NT", "cat ~")],
)
def test_the_instructions_fit_the_computer(ada, client, query, agent, command):
    assert command in client.get(f"/keys/{query}", headers={"User-Agent": agent}).text
