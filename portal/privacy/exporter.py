"""One person's data as a document. It holds no secret, and names others only in mail that was sent to this person."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from core.actor import Actor
from core.fields import as_field
from core.mail.models import Mail
from core.sync.models import IssuedSpec, ManagedNamespace
from portal.privacy.eraser import is_signature
from portal.signin.models import RefusedSignIn
from teaching.assignments.models import Team
from tenants.enrolment import matching
from tenants.enrolment.models import Invitation
from tenants.models import Account, Tenant
from tenants.views.activity import History

# Secrets, the workings of the queue, other people in a roster, and what admins write for each other.
_LEFT_OUT = {
    *("password", "digest", "secret", "key", "lease", "lease_until", "token_account"),
    *("sid", "id_token", "refresh_token"),
    *("generation", "synced_generation", "due_at", "urgent", "attempts", "serial", "base_serial", "cr_uid", "crd_uid"),
    *("table", "columns", "suspended_for"),
    *("next_serial", "written", "holders", "renewing"),
    "starter_error",  # it quotes the starter, which may be an exam that has yet to open
}


def of_tenant(actor: Actor, tenant: Tenant) -> dict[str, Any]:
    """Tables are found by their reference to the tenant or the account, so an add-on's are among them."""
    account = Account.objects.filter(sub=tenant.sub or "")
    teams = Team.objects.filter(Q(members__tenant=tenant) | Q(student=tenant))
    tables: list[QuerySet[Any]] = [
        Tenant.objects.filter(pk=tenant.pk),
        account,
        ManagedNamespace.objects.filter(owner_kind=Tenant.kind, owner_name=tenant.name),
        IssuedSpec.objects.filter(owner=str(tenant.owner)),
        teams,
        RefusedSignIn.objects.filter(sub=tenant.sub),  # by `sub`: another account may have had the username
        ManagedNamespace.objects.filter(pk__in=teams.values("namespace")),
        # Anyone can type any address into their profile, and must not get its owner's mail by that.
        *_addressed(tenant.username, matching.trusted_address(tenant)),
    ]
    for model, owners in ((Tenant, [tenant.pk]), (Account, account.values("pk"))):
        for link in model._meta.get_fields(include_hidden=True):
            if link.auto_created and not link.concrete and link.related_model._meta.app_label != "admin":  # type: ignore[union-attr]
                tables.append(link.related_model._base_manager.filter(**{f"{link.field.name}__in": owners}))  # type: ignore[union-attr]
    history = History(actor, tenant)
    return _document(
        tenant.name, tables, history.lifetime.filter(history.about_me), history.lifetime.filter(history.by_me)
    )


def of_stranger(name: str, about: QuerySet[Any], deeds: QuerySet[Any], addresses: Iterable[str]) -> dict[str, Any]:
    """Someone without a tenant: purged, or only ever invited."""
    tables = [table for address in {"", *addresses} for table in _addressed(name, address)]
    tables.append(RefusedSignIn.objects.filter(Q(username=name) | Q(email=name, email_verified=True)))
    return _document(name, tables, about, deeds)


def _addressed(username: str, address: str) -> list[QuerySet[Any]]:
    invited = Q(username=username.lower()) | (Q(email=address) if address else Q())
    return [Invitation.objects.filter(invited), Mail.objects.filter(to__iexact=address)]


def _document(name: str, tables: list[QuerySet[Any]], about: QuerySet[Any], deeds: QuerySet[Any]) -> dict[str, Any]:
    records: dict[str, dict[Any, Any]] = {}
    for rows in tables:
        meta = rows.model._meta
        columns = [one.attname for one in meta.concrete_fields if one.name not in _LEFT_OUT and not is_signature(one)]
        for row in rows.values(*columns):
            section = records.setdefault(str(meta.verbose_name_plural), {})
            section[row[meta.pk.attname]] = {as_field(column): value for column, value in row.items()}
    changes = list(about.order_by("id").values("at", "door", "action", "workspace", "before", "after"))
    for change in changes:
        for side in ("before", "after"):
            change[side].pop("suspendedFor", None)
    return {
        "person": name,
        "exportedAt": timezone.now(),
        "records": {title: list(section.values()) for title, section in records.items()},
        "changes": changes,
        "actions": list(deeds.order_by("id").values("at", "door", "action", "kind", "workspace")),
    }
