"""The routes of the REST API under `requests/`."""

from typing import Any

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Choice, Flag, QuotaSerializer, Shape, Text, Time, Whole
from core.api.paging import ListQuery
from core.api.views import ApiView, operation
from core.quota import Quota
from teaching.requests import access, preview, services
from teaching.requests.models import RequestKind, RequestState


class NewRequestSerializer(Shape):
    kind = Choice(
        RequestKind.values,
        help_text="`workspace`: a new one. `quota`: more for one. `budget`: more for its assignments. "
        "`override`: a personal quota.",
    )
    quota = QuotaSerializer(help_text="The whole amount wanted; for a workspace, by each member.")
    reason = Text(max_length=services.MAX_WORDS)
    workspace = Text(required=False, help_text="Needed for `quota` and `budget`. For `workspace`, the name proposed.")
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
    endsAt = Time(required=False, allow_null=True, help_text="Not for `quota` or `budget`.")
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


class RequestList(ApiView):
    @operation("listRequests", "List requests", query=RequestQuery, answer=RequestSerializer)
    def get(self, request: Request) -> Response:
        """An admin sees all; anyone else their own, and those for more quota in a workspace that they manage."""
        return self.page(access.visible_requests(self.actor))

    @operation("createRequest", "Ask the admins", body=NewRequestSerializer, answer=RequestSerializer, status=201)
    def post(self, request: Request) -> Response:
        fields = self.body()
        asked = services.ask(actor=self.actor, kind=fields.pop("kind"), fields=fields)
        return self.located(self.answer(asked, 201), f"{asked.pk}/")


class RequestDetail(ApiView):
    @operation("getRequest", "Read a request", answer=RequestSerializer)
    def get(self, request: Request, id: int) -> Response:
        return self.answer(access.visible_request(self.actor, id))


class RequestPreview(ApiView):
    @operation("previewRequest", "See the effect of approving", body=AmendmentsSerializer, answer=EffectSerializer)
    def post(self, request: Request, id: int) -> Response:
        """For admins. Nothing is changed."""
        asked = access.visible_request(self.actor, id)
        return self.answer(preview.of(actor=self.actor, request=asked, amendments=self.body()))


class Approve(ApiView):
    @operation("approveRequest", "Approve a request", body=ApprovalSerializer, answer=RequestSerializer)
    def post(self, request: Request, id: int) -> Response:
        asked, body = access.visible_request(self.actor, id), self.body()
        services.approve(actor=self.actor, request=asked, answer=body.pop("answer", ""), amendments=body)
        return self.answer(asked)


class Decline(ApiView):
    @operation("declineRequest", "Decline a request", body=DeclineSerializer, answer=RequestSerializer)
    def post(self, request: Request, id: int) -> Response:
        asked = access.visible_request(self.actor, id)
        services.decline(actor=self.actor, request=asked, answer=self.body()["answer"])
        return self.answer(asked)


class Withdraw(ApiView):
    @operation("withdrawRequest", "Withdraw a request", answer=RequestSerializer)
    def post(self, request: Request, id: int) -> Response:
        asked = access.visible_request(self.actor, id)
        services.withdraw(actor=self.actor, request=asked)
        return self.answer(asked)


urlpatterns = [
    path("requests/", RequestList.as_view(), name="requests"),
    path("requests/<int:id>/", RequestDetail.as_view(), name="request"),
    path("requests/<int:id>/preview/", RequestPreview.as_view(), name="request-preview"),
    path("requests/<int:id>/approve/", Approve.as_view(), name="request-approve"),
    path("requests/<int:id>/decline/", Decline.as_view(), name="request-decline"),
    path("requests/<int:id>/withdraw/", Withdraw.as_view(), name="request-withdraw"),
]
