"""Exporting and erasing one person's data. `who` is a tenant's name, a username or an e-mail address."""

import json
import secrets
from dataclasses import dataclass

from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Q
from django.utils.translation import gettext as _

from core import names
from core.actor import Actor
from core.audit import looks
from core.audit.models import AuditEntry, record
from core.errors import NotFound, Refused
from core.mail.models import Mail
from core.querysets import first_or_404
from core.sync import lifecycle
from core.text import clean_text
from core.transactions import writing
from portal.privacy import eraser, exporter
from portal.privacy.eraser import PersonIdentifiers
from portal.privacy.models import Erasure
from portal.signin.models import RefusedSignIn
from tenants import access
from tenants.enrolment import invitations
from tenants.enrolment.models import Invitation
from tenants.models import LOCAL, Account, Tenant


@dataclass(frozen=True)
class Erased:
    pseudonym: str  # what the audit trail calls them from now on
    pending: bool  # it is finished along with their purge


def export(*, actor: Actor, who: str) -> str:
    """As JSON. Anyone may have their own, and an admin anyone's."""
    if actor.sees_all:
        name, tenant = _resolve(who)
    else:
        name, tenant = who, first_or_404(access.visible_tenants(actor).filter(name=who), _("There is no such person."))
    document = exporter.of_tenant(actor, tenant) if tenant else _of_stranger(name)
    if tenant is None or tenant.pk != actor.tenant_id:
        record(actor, "export personal data", Tenant.kind, name)
    return json.dumps(document, cls=DjangoJSONEncoder, ensure_ascii=False, indent=2) + "\n"


def _of_stranger(name: str) -> dict[str, object]:
    person = PersonIdentifiers.called(name)
    invited = Q(kind__in=(invitations.KIND, "account"), name__in=person.usernames | person.addresses)
    about = AuditEntry.objects.filter(invited | Q(kind=Tenant.kind, name=name))
    return exporter.of_stranger(name, about, AuditEntry.objects.filter(actor__in=person.usernames), person.addresses)


@writing()
def erase(*, actor: Actor, who: str) -> Erased:
    """Purge a deleted tenant and take them out of every table. For someone without a tenant, only the latter."""
    actor.require_admin()
    name, tenant = _resolve(who)
    pseudonym = f"erased-{secrets.token_hex(4)}"
    if tenant is None:
        eraser.scrub(PersonIdentifiers.called(name), pseudonym)
        record(actor, "erase", Tenant.kind, pseudonym)
        return Erased(pseudonym, pending=False)
    if not tenant.deleted_at:
        raise Refused("", _("`%s` is not deleted. Delete the tenant first, then erase it.") % name)
    lifecycle.purge(actor=actor, row=tenant)
    erasure, new = Erasure.objects.get_or_create(tenant=tenant, defaults={"pseudonym": pseudonym})
    if new:
        record(actor, "erase", Tenant.kind, name)
    return Erased(erasure.pseudonym, pending=True)


def _resolve(who: str) -> tuple[str, Tenant | None]:
    """A tenant's exact name wins. Anything else must fit one person only."""
    who = clean_text("person", who, limit=names.MAX_NAME)
    if tenant := Tenant.objects.filter(name=who).first():
        return who, tenant
    key = who.lower()
    tenants = list(Tenant.objects.filter(Q(username_key=key) | Q(email=key) | Q(name=key)))
    found = {tenant.name for tenant in tenants} or _once_called(who)
    if len(found) > 1:
        words = {"who": who, "names": ", ".join(f"`{name}`" for name in sorted(found))}
        raise Refused("person", _("`%(who)s` fits %(names)s. Give one of those names.") % words)
    if not found and not _has_traces(key):  # or a slip would have an ordinary word taken out of every text
        raise NotFound(_("The portal holds nothing about `%s`.") % who)
    name = found.pop() if found else key
    if not tenants and Tenant.objects.filter(name=name).exists():
        words = {"who": who, "name": name}
        raise Refused("person", _("`%(who)s` once stood for `%(name)s`. Give that name if you mean them.") % words)
    return name, tenants[0] if tenants else None


def _once_called(who: str) -> set[str]:
    past = AuditEntry.objects.filter(kind=Tenant.kind).order_by()
    if past.filter(name=who).exists():
        return {who}
    fits = Q(after__username__iexact=who) | Q(after__email__iexact=who)
    return set(past.filter(fits).values_list("name", flat=True))


def _has_traces(key: str) -> bool:
    """Of someone who never had a tenant."""
    traces = (
        AuditEntry.objects.filter(kind=invitations.KIND, name=key),
        Invitation.objects.filter(Q(username=key) | Q(email=key)),
        RefusedSignIn.objects.filter(Q(username=key) | Q(email=key)),
        AuditEntry.objects.filter(kind="account", name=key, action=looks.LOOK),
        Mail.objects.filter(to__iexact=key),
        Account.objects.filter(username__iexact=key).exclude(sub__startswith=LOCAL),
    )
    return any(rows.exists() for rows in traces)
