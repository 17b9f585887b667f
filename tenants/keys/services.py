"""Adding and removing SSH keys."""

from collections.abc import Sequence

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from core.actor import CLUSTER, SYSTEM, Actor
from core.errors import Refused
from core.private_keys import has_encoded_data, looks_private
from core.sync import edits
from core.text import clean_text
from core.transactions import editing, writing
from tenants import access
from tenants.keys import parsing
from tenants.models import SshKey, Tenant

MAX_KEYS = 50
MAX_NAME = 200


def _require_editable(actor: Actor, tenant: Tenant) -> None:
    access.require_self_or_admin(actor, tenant)
    edits.refresh(tenant)
    edits.require_unowned(actor, tenant, "publicKeys")


def add(*, actor: Actor, tenant: Tenant, key: str | bytes, name: str = "", field: str = "key") -> SshKey:
    """Add a key as it was pasted or uploaded. Without a name, its comment serves as one."""
    with editing(tenant):
        _require_editable(actor, tenant)
        if isinstance(name, str) and looks_private(name):
            key, field = name, "name"  # pasted into the wrong box: it gets the same warning
        parsed = _parse(field, key)
        if isinstance(name, str) and has_encoded_data(name):
            raise Refused("name", _("This looks like a piece of a key. Give a name such as “My laptop”, or none."))
        name = clean_text("name", name, limit=MAX_NAME, required=False) or parsed.comment
        if problem := _clash(tenant, parsed.fingerprint):
            raise Refused(field, problem)
        if tenant.keys.count() >= MAX_KEYS:
            raise Refused(field, _("You can have %d keys. Remove one that you no longer use first.") % MAX_KEYS)
        line = f"{parsed.type} {parsed.blob} {name}".strip()
        return _store(
            actor,
            SshKey(
                tenant=tenant, line=line, name=name, type=parsed.type, blob=parsed.blob, fingerprint=parsed.fingerprint
            ),
        )


def remove(*, actor: Actor, key: SshKey) -> None:
    with editing(key.tenant, None if key.problem else _holders(key.fingerprint)):
        _require_editable(actor, key.tenant)
        discard(actor, key)


@writing()
def replace_all(*, actor: Actor, tenant: Tenant, lines: Sequence[str]) -> None:
    """Make the keys exactly these. One that is already there keeps its date, whatever its new comment."""
    access.require_self_or_admin(actor, tenant)
    present = {key.line: key for key in SshKey.objects.filter(tenant=tenant)}
    new = [line for line in dict.fromkeys(lines) if line not in present]
    dropped = [key for line, key in present.items() if line not in lines]
    if not new and not dropped:
        return
    _require_editable(actor, tenant)
    for key in dropped:
        discard(actor, key)
    dates = {key.fingerprint: key.added_at for key in dropped}
    for line in new:
        key = (
            _take_as_written(tenant, line)
            if actor == CLUSTER
            else add(actor=actor, tenant=tenant, key=line, field="publicKeys")
        )
        if key.fingerprint in dates:
            SshKey.objects.filter(pk=key.pk).update(added_at=dates[key.fingerprint])


def discard(actor: Actor, key: SshKey) -> None:
    """Remove a key without further checks. If another tenant's file lists it too, it now counts there."""
    if not SshKey.objects.filter(pk=key.pk).delete()[0]:
        return
    edits.announce(actor, key.tenant, "remove key", before=_summary(key))
    if not key.problem:
        with editing(_holders(key.fingerprint)):
            if successor := SshKey.objects.filter(fingerprint=key.fingerprint).first():
                successor.problem = ""
                _store(SYSTEM, successor)


def _holders(fingerprint: str) -> QuerySet[Tenant]:
    return Tenant.objects.filter(keys__fingerprint=fingerprint)


def _parse(field: str, key: object) -> parsing.PublicKey:
    if not isinstance(key, str | bytes):
        raise Refused(field, _("This must be text."))
    try:
        return parsing.parse(key)
    except parsing.BadKey as error:
        raise Refused(field, str(error)) from None


def _clash(tenant: Tenant, fingerprint: str) -> str:
    existing = SshKey.objects.filter(fingerprint=fingerprint, problem="").first()
    if existing is None:
        return ""
    if existing.tenant_id != tenant.pk:
        return _("This key belongs to another account. Make a new key of your own and add that.")
    return _("You already have this key, as `%s`.") % (existing.name or existing.fingerprint)


def _take_as_written(tenant: Tenant, line: str) -> SshKey:
    """A line from the cluster cannot be sent back, so a bad one is kept and flagged."""
    key = SshKey(tenant=tenant, line=line)
    try:
        parsed = parsing.parse(line)
    except parsing.BadKey as error:
        key.problem = str(error)
    else:
        key.name, key.type, key.blob, key.fingerprint = parsed.comment, parsed.type, parsed.blob, parsed.fingerprint
        with editing(_holders(parsed.fingerprint)):  # or its owner could remove it unaware of this successor
            key.problem = _clash(tenant, parsed.fingerprint)
    return _store(CLUSTER, key)


def _store(actor: Actor, key: SshKey) -> SshKey:
    key.save()
    edits.announce(actor, key.tenant, "add key", after=_summary(key), note=key.problem)
    edits.edited.send(SshKey, row=key, actor=actor, action="add key", before={})
    return key


def _summary(key: SshKey) -> dict[str, str]:
    return {"name": key.name, "fingerprint": key.fingerprint}
