import shlex
import sys
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from core.actor import CLUSTER, SHELL
from core.sync import lifecycle
from portal.tokens import services as tokens
from tenants import services as tenants
from tenants.keys import services as keys
from tests.api import api_as
from tests.factories import make_key, make_person, make_tenant, unique
from tests.servers.sshd import make_key_pair, running_sshd


def printed(*arguments):
    call_command("authorized_keys", *arguments, stdout=(output := StringIO()))
    return output.getvalue()


def test_only_usable_keys_of_active_tenants_are_served_under_the_tenants_name(db):
    ada, bob, suspended, deleted = (make_key("") for _ in range(4))
    make_tenant("bob", publicKeys=[f"{bob} any comment at all"])
    keys.replace_all(actor=CLUSTER, tenant=make_tenant("ada"), lines=[ada, f'command="x" {make_key()}', bob])
    tenants.suspend(actor=SHELL, tenant=make_tenant("sue", publicKeys=[suspended]))
    lifecycle.delete(actor=SHELL, row=make_tenant("del", publicKeys=[deleted]))
    reader = api_as(read_only=True)
    response = reader.get("authorized-keys/")
    assert response["Content-Type"] == "text/plain; charset=utf-8"
    assert response.text == printed() == f"{ada} ada\n{bob} bob\n"
    for name, lines in {"bob": f"{bob} bob\n", "sue": "", "del": ""}.items():
        assert reader.get(f"tenants/{name}/authorized-keys/").text == printed(name) == lines


@pytest.mark.parametrize("name", ["nobody", ""])
def test_an_unknown_or_empty_name_never_means_everyone(db, name):
    make_tenant("ada", publicKeys=[make_key()])
    assert api_as().get(f"tenants/{name}/authorized-keys/").status_code == 404
    with pytest.raises(CommandError, match="There is no tenant"):
        printed(name)


@pytest.mark.parametrize("path", ["authorized-keys/", "tenants/ada/authorized-keys/", "tenants/x/authorized-keys/"])
def test_only_an_admin_reads_them(db, client, path):
    assert client.get(f"/api/v1/{path}").status_code == 401
    assert api_as(make_person("ada")).get(path).status_code == 404


def test_sshd_with_the_endpoint_lets_a_key_in_until_it_is_removed_or_its_owner_suspended(live_server, tmp_path):
    ada, private = make_tenant("ada"), tmp_path / "id"
    public = make_key_pair(private)
    _, secret = tokens.issue(actor=SHELL, account=tokens.operator_account(), name="bastion", days=1, read_only=True)
    fetch = f"curl -fsS -H 'Authorization: Bearer {secret}' {live_server.url}/api/v1/authorized-keys/"
    with running_sshd(tmp_path, fetch) as gets_in:
        assert not gets_in(private)
        key = keys.add(actor=SHELL, tenant=ada, key=public)
        assert gets_in(private)
        tenants.suspend(actor=SHELL, tenant=ada)
        assert not gets_in(private)
        tenants.resume(actor=SHELL, tenant=ada)
        assert gets_in(private)
        keys.remove(actor=SHELL, key=key)
        assert not gets_in(private)


def test_sshd_with_the_command_lets_a_key_in_until_it_is_removed(portal, tmp_path):
    name, private = unique("ssh"), tmp_path / "id"
    profile = {"name": name, "firstName": "Test", "lastName": "Person", "email": f"{name}@example.org"}
    portal.api.post("tenants/", json=profile | {"publicKeys": [make_key_pair(private)]}).raise_for_status()
    environment = [f"{key}={value}" for key, value in portal.stack.application.env.items()]
    command = shlex.join(["env", *environment, sys.executable, "-m", "portal", "authorized_keys", name])
    with running_sshd(tmp_path, command) as gets_in:
        assert gets_in(private)
        portal.api.patch(f"tenants/{name}/", json={"publicKeys": []}).raise_for_status()
        assert not gets_in(private)
