"""A tenant's quota and where it comes from. Pure, given a tenant fetched `with_details`."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from django.conf import settings

from core import quantity
from core.kube.manifests import INSTANCES
from core.quota import Quota
from tenants.enrolment.entitlements import Entitlements
from tenants.models import Tenant


def caps() -> Quota:
    return Quota.of(
        {
            "cpu": settings.PORTAL_CAP_CPU,
            "memory": settings.PORTAL_CAP_MEMORY,
            "instances": settings.PORTAL_CAP_INSTANCES,
            "disk": settings.PORTAL_CAP_DISK,
            "otherResources": {
                name: cap for name, cap in settings.PORTAL_CAP_OTHER_RESOURCES.items() if quantity.parse(cap)
            },
        }
    )


@dataclass(frozen=True)
class Breakdown:
    shares: dict[str, Quota]  # by workspace name
    caps: Quota
    override: Quota | None = None
    personal: Quota = field(default_factory=Quota)  # the personal workspace of the latest CRD

    @classmethod
    def of(cls, tenant: Tenant) -> "Breakdown":
        shares = {workspace.name: Quota.of(workspace.quota) for workspace in Entitlements.of(tenant).enrolled}
        personal = Quota.of(tenant.extra_quota) if tenant.extra_quota else Quota()
        return cls(shares, caps(), Quota.of(tenant.quota) if tenant.quota else None, personal)

    @cached_property
    def total(self) -> Quota:
        return Quota.total(self.shares.values()) + self.personal

    @cached_property
    def granted(self) -> Quota:
        usual = self.total.capped(self.caps)
        return self.override.replacing(usual) if self.override else usual

    def without(self, workspace: str) -> "Breakdown":
        return replace(self, shares={name: share for name, share in self.shares.items() if name != workspace})


def instances(tenant: Tenant) -> tuple[int, int]:
    """How many the tenant uses, in their namespace and elsewhere, and how many they may have."""
    return tenant.servers_held + int(tenant.personal.used.get(INSTANCES, 0)), Breakdown.of(tenant).granted.instances
