"""The audit trail and the brake."""

from django.db.models import Q
from django.utils.translation import gettext as _
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.actor import Door
from core.api.fields import Choice, Flag, Shape, Text, Time, Whole
from core.api.paging import ListQuery
from core.api.views import ApiView, operation
from core.audit.models import AuditEntry
from core.errors import NotFound, Refused
from core.sync import brake
from core.sync.models import Hold
from core.transactions import writing


class AuditEntrySerializer(Shape):
    id = Whole()
    at = Time()
    actor = Text()
    door = Choice(Door.values)
    action = Text()
    kind = Text(help_text="Of the subject, such as `tenant` or `workspace`.")
    name = Text(help_text="Of the subject.")
    workspace = Text(help_text="For a change to a membership, its workspace.")
    before = serializers.JSONField()
    after = serializers.JSONField()
    note = Text()


class TimeQuery(ListQuery):
    filters = {"since": "at__gte", "until": "at__lt"}
    default_ordering = "-pk"

    since = Time(required=False)
    until = Time(required=False)


class AuditQuery(TimeQuery):
    filters = TimeQuery.filters | {name: name for name in ("actor", "door", "action", "kind", "name", "workspace")}
    filters["afterId"] = "pk__gt"
    searched = ("actor", "action", "name", "workspace", "note")
    orderings = {"id": "pk"}

    actor = Text(required=False)
    door = Choice(Door.values, required=False)
    action = Text(required=False)
    kind = Text(required=False)
    name = Text(required=False)
    workspace = Text(required=False)
    afterId = Whole(required=False, min_value=0, max_value=2**53, help_text="With `ordering=id`, to follow the trail.")


class HoldSerializer(Shape):
    id = Whole()
    action = Choice(Hold.Action.values)
    reason = Text()
    subjects = serializers.ListField(child=Text(), help_text="What releasing it lets through.")
    createdAt = Time(source="created_at")
    releasedAt = Time(source="released_at", allow_null=True)
    releasedBy = Text(source="released_by")


class HoldQuery(ListQuery):
    default_ordering = "-pk"

    released = Flag(default=False, help_text="Also list those that are over.")


class ReleaseSerializer(Shape):
    expectSubjects = Whole(min_value=0, help_text="How many `subjects` you saw. A hold can grow while it waits.")


class AdminView(ApiView):
    section = "oversight"

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        self.actor.require_sees_all()


class AuditList(AdminView):
    @operation("listAuditEntries", "Read the audit trail", query=AuditQuery, answer=AuditEntrySerializer)
    def get(self, request: Request) -> Response:
        """For admins. The newest comes first."""
        return self.page(AuditEntry.objects.all())


class HoldList(AdminView):
    @operation("listHolds", "List what the brake holds", query=HoldQuery, answer=HoldSerializer)
    def get(self, request: Request) -> Response:
        """Too many purges or suspensions at once wait here for an admin."""
        return self.page(Hold.objects.filter(Q() if self.query["released"] else Q(released_at=None)))


class HoldRelease(AdminView):
    @operation("releaseHold", "Release a hold", body=ReleaseSerializer, answer=HoldSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Its subjects are then purged or suspended."""
        expected = self.body()["expectSubjects"]
        with writing():
            hold = Hold.objects.filter(pk=id, released_at=None).first()
            if hold is None:
                raise NotFound(_("There is no such open hold."))
            if expected != len(hold.subjects):
                raise Refused("expectSubjects", _("It now holds %d. Read it again.") % len(hold.subjects))
            return self.answer(brake.release(actor=self.actor, action=hold.action))
