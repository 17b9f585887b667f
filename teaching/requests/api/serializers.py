from typing import Any

from rest_framework import serializers

from core.api.fields import Choice, Flag, QuotaSerializer, Shape, Text, Time, Whole
from core.api.paging import ListQuery
from core.quota import Quota
from teaching.requests import services
from teaching.requests.models import RequestKind, RequestState


class NewRequestSerializer(Shape):
    kind = Choice(
        RequestKind.values, help_text="`workspace`: a new one. `quota`: more for one. `override`: a personal quota."
    )
    quota = QuotaSerializer(help_text="The whole amount wanted; for a workspace, by each member.")
    reason = Text(max_length=services.MAX_WORDS)
    workspace = Text(required=False, help_text="Needed for `quota`. For `workspace`, the name proposed.")
    prettyName = Text(required=False, max_length=255, help_text="Needed for `workspace`, and only there.")
    expectedMembers = Whole(required=False, allow_null=True, min_value=1, help_text="Only for `workspace`.")
    endsAt = Time(required=False, allow_null=True, help_text="Needed for `override`; optional for `workspace`.")


class RequestSerializer(Shape):
    id = Whole()
    kind = Choice(RequestKind.values)
    state = Choice(RequestState.values)
    tenant = Text(source="tenant.name", help_text="Who asked.")
    createdAt = Time(source="created_at")
    reason = Text()
    workspace = Text(source="workspace_name", help_text="Empty for `override`. Once approved, the name it was given.")
    prettyName = Text(source="pretty_name")
    expectedMembers = Whole(source="expected_members", allow_null=True)
    quota = QuotaSerializer()
    endsAt = Time(source="ends_at", allow_null=True)
    closedAt = Time(source="closed_at", allow_null=True)
    closedBy = Text(source="closed_by")
    answer = Text()
    grantedQuota = QuotaSerializer(source="granted_quota", allow_null=True)
    grantedEndsAt = Time(source="granted_ends_at", allow_null=True)


class RequestQuery(ListQuery):
    filters = {"state": "state", "kind": "kind", "tenant": "tenant__name", "workspace": "workspace_name"}

    state = Choice(RequestState.values, required=False)
    kind = Choice(RequestKind.values, required=False)
    tenant = Text(required=False)
    workspace = Text(required=False)


class AmendmentsSerializer(Shape):
    """What is left out stays as it was asked for."""

    quota = QuotaSerializer(required=False)
    endsAt = Time(required=False, allow_null=True, help_text="Not for `quota`.")
    workspace = Text(required=False, help_text="The name of a new workspace.")


class ApprovalSerializer(AmendmentsSerializer):
    answer = Text(required=False, max_length=services.MAX_WORDS)


class DeclineSerializer(Shape):
    answer = Text(max_length=services.MAX_WORDS, allow_blank=False, help_text="Why. It is mailed to whoever asked.")


class ComputedQuotaSerializer(QuotaSerializer):
    def to_representation(self, instance: Quota) -> Any:
        return instance.spec()


class QuotaChangeSerializer(Shape):
    tenant = Text(source="tenant.name")
    before = ComputedQuotaSerializer()
    after = ComputedQuotaSerializer()
    capped = Flag(help_text="The caps keep back some of what their workspaces would give.")
    overridden = Flag(help_text="Their personal quota stays in force.")


class EffectSerializer(Shape):
    changes = QuotaChangeSerializer(many=True)
    before = ComputedQuotaSerializer(help_text="The sum over these people.")
    after = ComputedQuotaSerializer(help_text="The same afterwards, with the expected members of a new workspace.")
    caps = ComputedQuotaSerializer(help_text="Zero is no cap.")
    warnings = serializers.ListField(child=Text())
