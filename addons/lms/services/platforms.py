"""Admins register platforms by hand, change and remove them, and rotate the tool's key."""

from collections.abc import Mapping
from typing import Any

from django.db.models import Count, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from addons.lms import hosts, keys
from addons.lms.models import Platform, ToolKey, UsernameClaim
from core.actor import Actor
from core.audit.models import record
from core.errors import Refused
from core.fields import Cleaners, as_attributes, as_field, clean_fields
from core.querysets import first_or_404
from core.text import clean_choice, clean_text, printable
from core.transactions import writing

MAX_DEPLOYMENTS = 1000


def clean_name(value: object) -> str:
    name = clean_text("name", value, limit=63)
    if "/" in name or not name[0].isalnum():
        raise Refused("name", _("A name starts with a letter or a digit, and has no slash."))
    return name


def _clean_deployments(value: object) -> list[str]:
    if not isinstance(value, list) or len(value) > MAX_DEPLOYMENTS:
        raise Refused("deploymentIds", _("This must be a list of %d IDs at most.") % MAX_DEPLOYMENTS)
    return list(dict.fromkeys(clean_text("deploymentIds", one) for one in value))


FIELDS: Cleaners = {
    "name": clean_name,
    "issuer": lambda value: clean_text("issuer", value),
    "clientId": lambda value: clean_text("clientId", value),
    "authUrl": lambda value: hosts.clean_url("authUrl", value),
    "tokenUrl": lambda value: hosts.clean_url("tokenUrl", value),
    "keySetUrl": lambda value: hosts.clean_url("keySetUrl", value),
    "deploymentIds": _clean_deployments,
    "hosts": hosts.clean_hosts,
    "usernameClaim": lambda value: clean_choice("usernameClaim", value, UsernameClaim.values),
}
REQUIRED = ("name", "issuer", "clientId", "authUrl", "tokenUrl", "keySetUrl")


def visible(actor: Actor) -> QuerySet[Platform]:
    actor.require_sees_all()
    return Platform.objects.annotate(courses=Count("links")).order_by("name")


def find(actor: Actor, name: str) -> Platform:
    return first_or_404(visible(actor).filter(name=printable(name)), _("There is no such platform."))


def require_free_name(name: str, own: int | None = None) -> None:
    if Platform.objects.filter(name=name).exclude(pk=own or 0).exists():
        raise Refused("name", _("A platform named `%s` is registered already.") % name)


def _save(platform: Platform, columns: list[str] | None = None) -> None:
    require_free_name(platform.name, platform.pk)
    twins = Platform.objects.filter(issuer=platform.issuer, client_id=platform.client_id).exclude(pk=platform.pk or 0)
    if twin := twins.first():
        raise Refused("clientId", _("`%s` has this issuer and client ID already.") % twin.name)
    platform.save(update_fields=columns)


@writing()
def create(*, actor: Actor, fields: Mapping[str, Any]) -> Platform:
    actor.require_admin()
    cleaned = clean_fields(FIELDS, fields, required=REQUIRED)
    _save(platform := Platform(**as_attributes(cleaned)))
    record(actor, "create", Platform.kind, platform.name, after=cleaned)
    return platform


@writing()
def update(*, actor: Actor, platform: Platform, changes: Mapping[str, Any]) -> None:
    """Its courses are synced again at once, since the change may be what mends them."""
    actor.require_admin()
    stored = first_or_404(Platform.objects.filter(pk=platform.pk), _("There is no such platform."))
    values = as_attributes(clean_fields(FIELDS, changes))
    if before := {name: getattr(stored, name) for name, value in values.items() if getattr(stored, name) != value}:
        for name in before:
            setattr(stored, name, values[name])
        _save(stored, list(before))
        old, new = ({as_field(name): side[name] for name in before} for side in (before, values))
        record(actor, "update", Platform.kind, stored.name, before=old, after=new)
        stored.links.exclude(due_at=None).update(due_at=timezone.now())
    platform.refresh_from_db()


@writing()
def delete(*, actor: Actor, platform: Platform) -> None:
    """Its courses are unlinked. Their members stay."""
    actor.require_admin()
    if Platform.objects.filter(pk=platform.pk).delete()[0]:
        record(actor, "delete", Platform.kind, platform.name)


def rotate_key(*, actor: Actor) -> None:
    actor.require_admin()
    key = keys.generate()
    with writing():
        ToolKey.objects.filter(retired_at=None).update(secret="", retired_at=timezone.now())
        key.save()
        record(actor, "rotate key", Platform.kind, "")
