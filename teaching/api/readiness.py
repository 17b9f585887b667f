"""The board "Ready for the lab?" and its two actions."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Choice, Shape, Text, Whole
from core.api.views import operation
from teaching.api.workspaces import WorkspaceView
from teaching.services import readiness


class UnreadyPersonSerializer(Shape):
    name = Text(allow_null=True, help_text="The tenant; null for someone who is only invited.")
    username = Text(source="profile.username")
    email = Text(source="profile.email")
    firstName = Text(source="profile.first_name")
    lastName = Text(source="profile.last_name")
    lacks = serializers.ListField(child=Choice(readiness.Lack.values))


class ReadinessSerializer(Shape):
    total = Whole(help_text="Members and invited people, without staff and candidates.")
    ready = Whole()
    people = UnreadyPersonSerializer(many=True, help_text="Those who are not ready.")


class ReminderSerializer(Shape):
    to = serializers.ListField(
        child=Choice([lack.value for lack in readiness.REMINDABLE]),
        min_length=1,
        help_text="Remind those who lack any of these.",
    )


class RemindedSerializer(Shape):
    sent = Whole()
    already = Whole(help_text="Reminded earlier today.")
    noAddress = Whole(source="no_address")


class PreparedSerializer(Shape):
    woken = Whole(help_text="Idle or failed namespaces that get a reconcile.")


class Readiness(WorkspaceView):
    @operation("getReadiness", "See who is not ready for the lab", answer=ReadinessSerializer)
    def get(self, request: Request, name: str) -> Response:
        return self.answer(readiness.board(actor=self.actor, workspace=self.staffed(name)))


class Remind(WorkspaceView):
    @operation("remindMembers", "Remind those who are not ready", body=ReminderSerializer, answer=RemindedSerializer)
    def post(self, request: Request, name: str) -> Response:
        """Nobody gets more than one reminder a day."""
        return self.answer(readiness.remind(actor=self.actor, workspace=self.find(name), lacks=self.body()["to"]))


class Prepare(WorkspaceView):
    @operation("prepareNamespaces", "Prepare everyone's namespaces", answer=PreparedSerializer)
    def post(self, request: Request, name: str) -> Response:
        """Counts as a visit by every member, which brings back idle namespaces."""
        return self.answer({"woken": readiness.prepare(actor=self.actor, workspace=self.find(name))})
