"""The routes that list what the brake holds, and release it."""

from django.db.models import Q
from django.utils.translation import gettext as _
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from core.api.fields import Choice, Flag, Shape, Text, Time, Whole
from core.api.paging import ListQuery
from core.api.views import AdminView, operation
from core.errors import Refused
from core.querysets import first_or_404
from core.sync import brake
from core.sync.models import Hold
from core.transactions import writing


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


class HoldList(AdminView):
    @operation("listHolds", "List what the brake holds", query=HoldQuery, answer=HoldSerializer)
    def get(self, request: Request) -> Response:
        """Too many purges, suspensions or stops of pods at once wait here for an admin."""
        return self.page(Hold.objects.filter(Q() if self.query["released"] else Q(released_at=None)))


class HoldRelease(AdminView):
    @operation("releaseHold", "Release a hold", body=ReleaseSerializer, answer=HoldSerializer)
    def post(self, request: Request, id: int) -> Response:
        """Its subjects are then purged or suspended, or have pods stopped until they fit their quota."""
        expected = self.body()["expectSubjects"]
        with writing():
            hold = first_or_404(Hold.objects.filter(pk=id, released_at=None), _("There is no such open hold."))
            if expected != len(hold.subjects):
                raise Refused("expectSubjects", _("It now holds %d. Read it again.") % len(hold.subjects))
            return self.answer(brake.release(actor=self.actor, action=hold.action))
