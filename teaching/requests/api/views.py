from rest_framework.request import Request
from rest_framework.response import Response

from core.api.views import ApiView, operation
from teaching.requests import access, preview, services
from teaching.requests.api.serializers import (
    AmendmentsSerializer,
    ApprovalSerializer,
    DeclineSerializer,
    EffectSerializer,
    NewRequestSerializer,
    RequestQuery,
    RequestSerializer,
)


class RequestList(ApiView):
    @operation("listRequests", "List requests", query=RequestQuery, answer=RequestSerializer)
    def get(self, request: Request) -> Response:
        """An admin sees all; anyone else their own, and those for more quota in a workspace that they manage."""
        return self.page(access.visible_requests(self.actor))

    @operation("createRequest", "Ask the admins", body=NewRequestSerializer, answer=RequestSerializer, status=201)
    def post(self, request: Request) -> Response:
        fields = self.body()
        asked = services.ask(actor=self.actor, kind=fields.pop("kind"), fields=fields)
        response = self.answer(asked, 201)
        response["Location"] = request.build_absolute_uri(f"{asked.pk}/")
        return response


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
