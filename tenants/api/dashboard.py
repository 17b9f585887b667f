"""What a tenant has: quota, namespaces, the sandbox, and a history."""

from typing import Any

from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.audit import TimeQuery
from core.api.fields import Flag, QuotaSerializer, Shape, Text, Time
from core.api.paging import page_of
from core.api.resources import NamespaceSerializer
from core.api.views import operation
from core.errors import Refused
from tenants import sandbox
from tenants.api.views import Me, TenantView
from tenants.models import Tenant
from tenants.quota import Breakdown
from tenants.views.activity import History


class ShareSerializer(QuotaSerializer):
    workspace = Text()


class BreakdownSerializer(Shape):
    granted = QuotaSerializer(help_text="What `override` names, and for the rest `total` under `caps`.")
    shares = ShareSerializer(many=True, help_text="What each workspace adds.")
    total = QuotaSerializer()
    caps = QuotaSerializer(help_text="Zero is no cap.")
    override = QuotaSerializer(allow_null=True)
    overrideExpiresAt = Time(allow_null=True)


class SandboxSerializer(Shape):
    enabled = Flag(help_text="The tenant's `createSandbox`.")
    confirm = Flag(
        write_only=True, default=False, help_text="When its owner switches it off: delete all in it at once."
    )
    ready = Flag(read_only=True)
    whyNotAllowed = Text(read_only=True, help_text="Why you cannot switch it on; empty if you can.")
    namespace = NamespaceSerializer(read_only=True)


class ResetSerializer(Shape):
    confirm = Flag(help_text="Must be true: all that is in the sandbox is lost.")


class EventSerializer(Shape):
    at = Time()
    text = Text()
    by = Text(help_text="Others appear by their role, never by name.")


class QuotaDetail(TenantView):
    @operation("getQuota", "Where the quota comes from", answer=BreakdownSerializer, support=True)
    def get(self, request: Request, name: str) -> Response:
        tenant = self.find(name)
        quota = Breakdown.of(tenant)
        return self.answer(
            {
                **{part: getattr(quota, part).spec() for part in ("granted", "total", "caps")},
                "shares": [{"workspace": name, **share.spec()} for name, share in quota.shares.items()],
                "override": tenant.quota,
                "overrideExpiresAt": tenant.quota_expires_at,
            }
        )


class NamespaceList(TenantView):
    @operation("listNamespaces", "List namespaces, with their usage", answer=page_of(NamespaceSerializer), support=True)
    def get(self, request: Request, name: str) -> Response:
        """The personal namespace, then the sandbox. A name is reserved even while its `state` is `absent`."""
        return self.whole_list(self.find(name).namespaces)


class SandboxView(TenantView):
    def sandbox_of(self, tenant: Tenant) -> dict[str, Any]:
        return {
            "enabled": tenant.create_sandbox,
            "ready": tenant.create_sandbox and tenant.sandbox.usable,
            "whyNotAllowed": sandbox.why_not_allowed(self.actor, tenant),
            "namespace": tenant.sandbox,
        }


class SandboxDetail(SandboxView):
    @operation("getSandbox", "Read the sandbox", answer=SandboxSerializer)
    def get(self, request: Request, name: str) -> Response:
        return self.answer(self.sandbox_of(self.find(name)))

    @operation("switchSandbox", "Switch the sandbox on or off", body=SandboxSerializer, answer=SandboxSerializer)
    def put(self, request: Request, name: str) -> Response:
        """Switched off without its owner's `confirm`, it is locked and kept for the grace period."""
        tenant, body = self.find(name), self.body()
        sandbox.switch(actor=self.actor, tenant=tenant, on=body["enabled"], confirmed=body["confirm"])
        return self.answer(self.sandbox_of(tenant))


class SandboxReset(SandboxView):
    @operation("resetSandbox", "Empty the sandbox", body=ResetSerializer, answer=SandboxSerializer)
    def post(self, request: Request, name: str) -> Response:
        """Only its owner can. This cannot be undone."""
        tenant = self.find(name)
        if not self.body()["confirm"]:
            raise Refused("confirm", _("A reset deletes all that is in the sandbox. Send `true` to go ahead."))
        sandbox.reset(actor=self.actor, tenant=tenant)
        return self.answer(self.sandbox_of(tenant))


class Activity(Me):
    http_method_names = ["get", "head"]

    @operation("listActivity", "Read your own activity", query=TimeQuery, answer=EventSerializer)
    def get(self, request: Request) -> Response:
        """What you did and what was done to your account, the newest first. Admins have `audit/` for the details."""
        history = History(self.actor, self.find(self.own_name()))
        return self.page(history.entries(), history.tell)
