"""Invented people and courses, made through the services as any entry point would."""

import itertools

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from core.actor import SHELL, Door
from tenants import access
from tenants import services as tenants
from tenants.accounts import services as accounts
from tenants.accounts import sign_in
from tenants.enrolment import services as enrolment
from tenants.models import Account, Tenant
from workspaces import services as workspaces

_numbers = itertools.count(1)


def unique(stem):
    """A name that no other test has used on a shared server."""
    return f"{stem}{next(_numbers)}"


def quota(cpu="2", memory="4Gi", instances=1):
    return {"cpu": cpu, "memory": memory, "instances": instances}


def make_workspace(name, mode="immediate", **fields):
    fields = {"prettyName": name.title(), "autoEnroll": mode, "quota": quota(), **fields}
    return workspaces.create(actor=SHELL, name=name, fields=fields)


def identity(username, **claims):
    defaults = {"sub": f"sub-{username}", "email": f"{username}@example.org", "email_verified": True}
    return accounts.Identity(username=username, **{**defaults, "first_name": "Test", "last_name": username, **claims})


def make_person(username, roles=None, **claims):
    """The account of someone who has signed in, with `roles` by workspace name. `is_admin=True` makes an admin."""
    account = sign_in.sign_in(identity(username, **claims))
    for name, role in (roles or {}).items():
        enrolment.set_shown_role(actor=SHELL, tenant=account.tenant, workspace_name=name, role=role)
    return Account.objects.get(pk=account.pk)


def make_tenant(name, **fields):
    """A tenant that an admin made ahead of sign-in."""
    profile = {"firstName": "Test", "lastName": "Person", "email": f"{name[:60]}@example.org"}
    return tenants.create(actor=SHELL, name=name, fields=profile | fields)


def actor_of(account, door=Door.PAGE):
    return Account.objects.get(pk=account.pk).actor(door)


def fresh(tenant):
    return access.with_details(Tenant.objects.all()).get(pk=tenant.pk)


def make_key(comment="test key"):
    public = Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    return f"{public.decode()} {comment}".strip()
