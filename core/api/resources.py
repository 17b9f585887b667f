"""What the routes of tenants and of workspaces have in common."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, ClassVar, Generic, TypeVar

from django.db.models import Q, QuerySet
from django.utils.http import parse_etags
from django.utils.translation import gettext as _
from rest_framework import serializers
from rest_framework.response import Response

from core import names
from core.api.errors import Changed
from core.api.fields import Choice, Flag, Shape, Text, Time
from core.api.paging import Filter, ListQuery
from core.api.views import ApiView
from core.audit import looks
from core.errors import Forbidden, NotFound, Refused
from core.sync.models import ManagedNamespace, Resource
from core.transactions import writing

R = TypeVar("R", bound=Resource)


class SyncSerializer(Shape):
    pending = Flag(help_text="True until the cluster and Keycloak have taken in every change so far.")
    since = Time(source="pending_since", allow_null=True)
    error = serializers.SerializerMethodField(help_text="Why the last reconcile did not go through.")

    def get_error(self, row: Resource) -> str | None:
        return row.last_error or None


class NamespaceStatusSerializer(Shape):
    sometimes = ("name",)

    created = Flag()
    name = Text(required=False)


def subscriptions_field() -> serializers.Field:
    return serializers.DictField(child=Choice(["Ok", "Failed"]))


class ResourceSerializer(Shape):
    name = Text(required=False, max_length=names.MAX_NAME, help_text="It cannot be changed.")
    createdAt = Time(source="created_at", read_only=True)
    deletedAt = Time(source="deleted_at", read_only=True, allow_null=True)
    purgeAfter = Time(source="purge_after", read_only=True, allow_null=True)
    gitops = serializers.ListField(
        child=Text(), read_only=True, allow_null=True, help_text="The fields that a GitOps file owns, if one does."
    )
    sync = SyncSerializer(source="*", read_only=True)

    def get_fields(self) -> dict[str, serializers.Field]:
        """What can be written comes first."""
        return dict(sorted(super().get_fields().items(), key=lambda item: item[1].read_only))


class NamespaceSerializer(Shape):
    name = Text()
    purpose = Choice(["tenant", "sandbox", "workspace"], source="prefix")
    state = Choice(ManagedNamespace.State.values)
    hard = serializers.DictField(child=Text(), help_text="The limits in force.")
    used = serializers.DictField(child=Text())
    overQuota = serializers.ListField(child=Text(), source="over_quota", help_text="The limits that are exceeded.")
    stopTimes = serializers.DictField(child=Time(), source="stop_times", help_text="When pods over each are stopped.")
    refusal = Text(help_text="The last thing that the cluster refused to create here, until it is mended.")
    refusalAt = Time(source="refusal_at", allow_null=True)
    purgeAfter = Time(source="purge_after", allow_null=True)


class DetailQuery(Shape):
    deleted = Flag(default=False, help_text="Find it even if it is deleted and not yet purged.")


class ResourceQuery(ListQuery):
    default_ordering = "name"
    filters: ClassVar[dict[str, Filter]] = {
        "ready": Q(status__ready=True),
        "pending": Q(pending_since__isnull=False),
        "failing": ~Q(last_error=""),
        "active": Q(deleted_at=None),
    }

    deleted = Flag(default=False, help_text="Also list those that are deleted and not yet purged.")
    ready = Flag(required=False)
    pending = Flag(required=False, help_text="Those with changes that are not synced yet.")
    failing = Flag(required=False, help_text="Those with a `sync.error`.")
    active = Flag(required=False, help_text="Those that are not deleted, suspended or archived.")


@cache
def _sources(shape: type[Shape]) -> dict[str, str]:
    return {name: str(field.source) for name, field in shape().fields.items()}


def as_changes(shape: type[Shape], values: dict[str, Any], row: Any = None) -> dict[str, Any]:
    """Checked values under the CRD's names, as services take them. Part of a quota is laid over the row's."""
    changes = {name: values[source] for name, source in _sources(shape).items() if source in values}
    if row is None:
        return changes
    for name in ("name", "username"):
        if name in changes and changes.pop(name) != (present := getattr(row, name)):
            raise Refused(name, _("This is `%s` and cannot be changed here.") % present)
    if changes.get("quota") is not None:
        changes["quota"] = {**(row.quota or {}), **changes["quota"]}
    return changes


class ResourceView(ApiView, Generic[R]):
    shape: ClassVar[type[ResourceSerializer]]

    def visible(self) -> QuerySet[R]:
        """All that the actor may know of, the deleted too, with what `shape` reads."""
        raise NotImplementedError

    def rows(self, *, deleted_too: bool = False) -> QuerySet[R]:
        return self.visible() if deleted_too or self.query.get("deleted") else self.visible().filter(deleted_at=None)

    def find(self, name: str, *, deleted_too: bool = False) -> R:
        rows = self.rows(deleted_too=deleted_too)
        if row := rows.filter(name=name).first():
            if self.as_support:
                looks.note(self.actor, row.kind, [name])
            return row
        if self.visible().filter(name=name).exists():
            raise NotFound(_("`%s` is deleted. Read it with `?deleted=true`, or restore it.") % name)
        raise NotFound(_("There is no such %s.") % rows.model.kind)

    def show(self, row: R, status: int = 200) -> Response:
        data = self.shape(row, context=self.context()).data
        stable = [row.pk, {name: value for name, value in data.items() if name not in ("status", "sync")}]
        digest = hashlib.sha256(json.dumps(stable, sort_keys=True).encode()).hexdigest()
        return Response(data, status, headers={"ETag": f'"{digest[:32]}"'})

    def show_afresh(self, row: R, status: int = 200) -> Response:
        return self.show(self.visible().get(pk=row.pk), status)

    def lock(self, name: str) -> AbstractContextManager[None]:
        return writing()

    @contextmanager
    def changing(self, name: str, *, deleted_too: bool = False) -> Iterator[R]:
        """The row under the write lock, so that nothing comes between `If-Match` and the change."""
        _body = self.request.data  # read now: a slow upload must not hold the lock
        if self.actor.only_supports and not self.as_support:
            own = self.visible().filter(name=name)
            if not own.exists() and own.model.objects.filter(name=name).exists():
                raise Forbidden(_("The help desk can look and re-sync, but not change anything."))
        with self.lock(name):
            row = self.find(name, deleted_too=deleted_too)
            if (wanted := self.request.headers.get("If-Match")) is not None:
                # A proxy that compresses marks our tags as weak, and a shell eats their quotes.
                tags = {tag.removeprefix("W/") for tag in parse_etags(wanted)} or {f'"{wanted}"'}
                if not tags & {"*", self.show(row)["ETag"]}:
                    raise Changed(_("`%s` has changed since you read it. Read it again.") % name)
            yield row

    def act(self, name: str, service: Callable[..., None]) -> Response:
        """Call one of `core.sync.lifecycle`, which also reach a deleted row."""
        with self.changing(name, deleted_too=True) as row:
            service(actor=self.actor, row=row)
            return self.show_afresh(row)

    def created(self, row: R) -> Response:
        return self.located(self.show_afresh(row, 201), f"{row.name}/")
