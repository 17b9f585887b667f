"""How the REST API shows a workspace. Its routes need memberships, so they are in `teaching.api`."""

from typing import Any

from django.db.models import Q
from rest_framework import serializers

from core import names
from core.api.fields import Choice, Flag, QuotaSerializer, Shape, Text, Time, Whole
from core.api.resources import NamespaceStatusSerializer, ResourceQuery, ResourceSerializer, subscriptions_field
from core.permissions import Permissions
from workspaces.models import AutoEnroll, Workspace


class WorkspaceStatusSerializer(Shape):
    ready = Flag()
    namespace = NamespaceStatusSerializer()
    subscription = subscriptions_field()

    def to_representation(self, instance: Any) -> Any:
        unseen = {"ready": False, "namespace": {"created": False}, "subscription": {}}
        return super().to_representation(unseen | instance)


class PermissionsSerializer(Shape):
    ingress = Flag(required=False, help_text="Whether members may make Ingresses, for host names of their own.")
    tolerations = serializers.ListField(child=Text(), required=False, help_text="Keys of taints. `*` is any.")
    storageClasses = serializers.ListField(child=Text(), required=False, help_text="Empty means the site's list.")

    def get_attribute(self, instance: Workspace) -> Any:
        return Permissions.of(instance.permissions).spec()


class WorkspaceSerializer(ResourceSerializer):
    """Only its managers, admins and the help desk get `status`, `sync`, `gitops` and when it was made and deleted.

    Its members get `permissions` as well.
    """

    sometimes = ("permissions", "status", "sync", "gitops", "createdAt", "deletedAt", "purgeAfter")

    prettyName = Text(source="pretty_name", max_length=255)
    autoEnroll = Choice(
        AutoEnroll.values, source="auto_enroll", required=False, allow_null=True, help_text="Empty means closed."
    )
    quota = QuotaSerializer(help_text="What each member adds to their own quota.")
    permissions = PermissionsSerializer(
        required=False, allow_null=True, help_text="Set by admins. What is left out stays, and null removes all."
    )
    gpuHoursPerWeek = Whole(
        source="gpu_hours_per_week", required=False, allow_null=True, help_text="For each member. Null sets no limit."
    )
    description = Text(required=False, max_length=2000)
    endsAt = Time(source="ends_at", required=False, allow_null=True)
    archivedAt = Time(source="archived_at", read_only=True, allow_null=True)
    status = WorkspaceStatusSerializer(read_only=True)

    def to_representation(self, instance: Any) -> Any:
        shown = super().to_representation(instance)
        if self.context["actor"].sees_all or self.context.get("as_support") or instance.name in self.context["managed"]:
            return shown
        hidden = set(self.sometimes) - ({"permissions"} if instance.name in self.context["joined"] else set())
        return {name: value for name, value in shown.items() if name not in hidden}


class NewWorkspaceSerializer(WorkspaceSerializer):
    name = Text(max_length=names.MAX_NAME)


class WorkspaceQuery(ResourceQuery):
    filters = ResourceQuery.filters | {"active": Q(deleted_at=None, archived_at=None), "autoEnroll": "auto_enroll"}
    searched = ("name", "pretty_name", "description")
    orderings = {"name": "name", "prettyName": "pretty_name", "endsAt": "ends_at", "createdAt": "created_at"}

    autoEnroll = Choice(AutoEnroll.values, required=False)
