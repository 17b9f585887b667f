from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.query import ModelIterable
from rest_framework import serializers

from core import names
from core.api.fields import Choice, Flag, QuotaSerializer, Shape, Text, Time
from core.api.resources import NamespaceStatusSerializer, ResourceQuery, ResourceSerializer, subscriptions_field
from core.prepared import Argument, prepared
from core.quota import Quota, for_cluster
from tenants.enrolment.models import Membership, Role
from tenants.enrolment.services import MAX_ENTRIES
from tenants.models import SshKey, Tenant

_UNSEEN = {
    "ready": False,
    "personalNamespace": {"created": False},
    "sandboxNamespace": {"created": False},
    "failingWorkspaces": [],
    "subscriptions": {},
    "quota": for_cluster(Quota().spec()),
}


class TenantStatusSerializer(Shape):
    ready = Flag()
    personalNamespace = NamespaceStatusSerializer()
    sandboxNamespace = NamespaceStatusSerializer()
    failingWorkspaces = serializers.ListField(child=Text())
    subscriptions = subscriptions_field()
    quota = QuotaSerializer(help_text="The quota in force.")

    def to_representation(self, instance: Any) -> Any:
        return super().to_representation(_UNSEEN | instance)


class Entries(serializers.ListSerializer):
    def get_attribute(self, instance: Tenant) -> Iterable[Membership]:
        return _related(instance, "memberships")


class EntrySerializer(Shape):
    name = Text(max_length=names.MAX_NAME, help_text="A workspace.")
    role = Choice(Role.values)

    class Meta:
        list_serializer_class = Entries

    def to_representation(self, instance: Membership) -> Any:
        return {"name": instance.workspace_id, "role": instance.role}


def for_listing(tenants: QuerySet[Tenant]) -> QuerySet[Tenant]:
    """Fetch for a long list. Keys and entries come as plain lists, far cheaper than a queryset for each tenant."""
    shown = {field.source or name for name, field in TenantSerializer._declared_fields.items()}
    columns = shown & {field.name for field in Tenant._meta.concrete_fields}
    rows = tenants.only(*columns, "generation", "synced_generation", "pending_since", "last_error")
    rows._iterable_class = _WithLists
    return rows


class _WithLists(ModelIterable):
    """Django's own prefetching would take twice as long as reading the tenants."""

    def __iter__(self) -> Iterator[Tenant]:
        tenants = list(super().__iter__())
        pks = [tenant.pk for tenant in tenants]
        for name, rows in (("listed_keys", _keys(pks)), ("listed_memberships", _memberships(pks))):
            by_tenant = defaultdict(list)
            for row in rows:
                by_tenant[row.tenant_id].append(row)
            for tenant in tenants:
                setattr(tenant, name, by_tenant[tenant.pk])
        return iter(tenants)


@prepared
def _keys(tenants: Argument) -> QuerySet[SshKey, Any]:
    return SshKey.objects.filter(tenant__in=tenants).values_list("tenant_id", "line", named=True)


@prepared
def _memberships(tenants: Argument) -> QuerySet[Membership, Any]:
    return Membership.objects.filter(tenant__in=tenants).values_list("tenant_id", "workspace_id", "role", named=True)


def _related(tenant: Tenant, name: str) -> Iterable[Any]:
    listed = getattr(tenant, f"listed_{name}", None)
    return getattr(tenant, name).all() if listed is None else listed


class KeyLines(serializers.ListField):
    child = Text()

    def get_attribute(self, instance: Tenant) -> list[str]:
        return [key.line for key in _related(instance, "keys")]


class TenantSerializer(ResourceSerializer):
    username = Text(required=False, max_length=255, help_text="In Keycloak. Only `rebind` changes it.")
    firstName = Text(source="first_name", max_length=255)
    lastName = Text(source="last_name", max_length=255)
    email = Text(max_length=254)
    publicKeys = KeyLines(required=False, help_text="SSH public keys, one OpenSSH line each.")
    workspaces = EntrySerializer(source="memberships", many=True, required=False, max_length=MAX_ENTRIES)  # type: ignore[call-arg]
    createSandbox = Flag(source="create_sandbox", required=False)
    quota = QuotaSerializer(
        required=False,
        allow_null=True,
        help_text="Replaces the sum of the workspaces in the parts that it names, uncapped.",
    )
    quotaExpiresAt = Time(source="quota_expires_at", required=False, allow_null=True)
    lastLogin = Time(source="last_login", required=False, allow_null=True)
    sub = Text(read_only=True, allow_null=True, help_text="The bound Keycloak account.")
    suspendedAt = Time(source="suspended_at", read_only=True, allow_null=True)
    suspendedFor = Text(source="suspended_for", read_only=True)
    lapsedAt = Time(
        source="lapsed_at", read_only=True, allow_null=True, help_text="Keys and tokens rest until the next sign-in."
    )
    status = TenantStatusSerializer(read_only=True)

    def to_representation(self, instance: Any) -> Any:
        shown = super().to_representation(instance)
        return shown | {"suspendedFor": ""} if self.context.get("as_support") else shown  # admins write it for admins


class SuspensionSerializer(Shape):
    reason = Text(default="", max_length=255)


class RebindingSerializer(Shape):
    username = Text(default="", max_length=255, help_text="Of the account to bind next. Empty keeps the present one.")


class TenantQuery(ResourceQuery):
    filters = ResourceQuery.filters | {
        "active": Q(deleted_at=None, suspended_at=None),
        "suspended": Q(suspended_at__isnull=False),
        "hasQuota": Q(quota__isnull=False),
        "createSandbox": "create_sandbox",
        "username": lambda username: Q(username_key=username.lower()),
        "email": lambda email: Q(email=email.lower()),
        "lastLoginBefore": lambda moment: Q(last_login__lt=moment) | Q(last_login=None),
        "lastLoginAfter": "last_login__gte",
    }
    searched = ("name", "username", "first_name", "last_name", "email")
    orderings = {
        "name": "name",
        "firstName": "first_name",
        "lastName": "last_name",
        "email": "email",
        "lastLogin": "last_login",
        "createdAt": "created_at",
    }

    workspace = Text(required=False, help_text="Those with an entry for this workspace.")
    role = Choice(Role.values, required=False, help_text="Those with this role: in `workspace`, or else in any.")
    suspended = Flag(required=False)
    hasQuota = Flag(required=False, help_text="Those with a quota of their own.")
    createSandbox = Flag(required=False)
    username = Text(required=False, help_text="Whole, in any case.")
    email = Text(required=False, help_text="Whole, in any case.")
    lastLoginBefore = Time(required=False, help_text="Includes those who never signed in.")
    lastLoginAfter = Time(required=False)

    @classmethod
    def narrow(cls, rows: Any, query: Any) -> Any:
        if entry := {name: query[name] for name in ("workspace", "role") if name in query}:
            rows = rows.filter(pk__in=Membership.objects.filter(**entry).values("tenant_id"))
        return super().narrow(rows, query)
