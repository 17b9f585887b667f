from typing import Any

from django.conf import settings
from django.db.models import Q
from django.urls import reverse
from rest_framework import serializers

from addons.apps import specs
from addons.apps.models import App, AppEnding, AppInstance
from addons.apps.presets import PRESETS
from core.api.fields import Choice, Flag, Quantity, Shape, Text, Time, Whole
from core.api.paging import ListQuery

_OPTIONAL: dict[str, Any] = {"required": False}
_NULLABLE: dict[str, Any] = {"required": False, "allow_null": True}


class AppHomeSerializer(Shape):
    path = Text(help_text="Such as `/home/jovyan`.")
    size = Quantity(help_text="Such as `5Gi`.")


class AppSerializer(Shape):
    name = Text(max_length=63, help_text="It cannot be changed.")
    title = Text(**_OPTIONAL, help_text="The name that people see. By default `name`.")
    image = Text(**_OPTIONAL, help_text="Required, unless a preset gives it.")
    port = Whole(**_NULLABLE, help_text="Where it serves HTTP, or null for a terminal. Required like `image`.")
    command = serializers.ListField(child=Text(), **_OPTIONAL, help_text="Empty for the image's own.")
    runAsUser = Whole(**_NULLABLE, help_text="Null for the image's own user.")
    cpu = Quantity(**_OPTIONAL, help_text="By default `1`.")
    memory = Quantity(**_OPTIONAL, help_text="By default `1Gi`.")
    otherResources = serializers.DictField(
        child=Quantity(allow_null=True), **_NULLABLE, help_text='Such as `{"nvidia.com/gpu": "1"}`.'
    )
    home = AppHomeSerializer(**_NULLABLE, help_text="The folder that is kept. Null for none.")
    idleMinutes = Whole(**_OPTIONAL, help_text="It is stopped after so long without use. By default 120.")
    maxMinutes = Whole(**_NULLABLE, help_text="The longest session. Null for no limit.")
    kubectl = Flag(**_OPTIONAL, help_text="Whether it has its starter's rights. It cannot be changed.")
    workspace = Text(read_only=True)

    def to_representation(self, app: App) -> dict[str, Any]:
        return {"name": app.name, **specs.of(app), "workspace": app.workspace.name}


class NewAppSerializer(AppSerializer):
    preset = Choice(list(PRESETS), **_OPTIONAL, write_only=True, help_text="Gives the fields that are left out.")


class AppPlaceSerializer(Shape):
    tenant = Text(**_OPTIONAL, help_text="The member whose it is. Admins start theirs, and staff can stop it.")
    namespace = Text(**_OPTIONAL, help_text="That of a team of this workspace, in place of one's own.")


class AppInstanceSerializer(Shape):
    id = Whole()
    name = Text(help_text="Of its Deployment, Service and PersistentVolumeClaim.")
    namespace = Text(source="namespace.name")
    tenant = serializers.SerializerMethodField(help_text="Who last started it.")
    state = Choice(["starting", "stuck", "ready", "stopped"])
    reason = serializers.SerializerMethodField(help_text="Why it is stuck, or could not be started.")
    url = serializers.SerializerMethodField(help_text="For a browser. It waits for the app, and then leads into it.")
    startedAt = Time(source="started_at")
    expiresAt = Time(source="expires_at", allow_null=True)
    stoppedAt = Time(source="stopped_at", allow_null=True)
    ending = Choice(["", *AppEnding.values], help_text="Why it was stopped.")

    def get_tenant(self, instance: AppInstance) -> str | None:
        return instance.tenant.name if instance.tenant else None

    def get_reason(self, instance: AppInstance) -> str | None:
        """Without a pod it can name what else runs in a student's own namespace, which is private."""
        actor = self.context["actor"]
        is_private = instance.is_personal and instance.tenant_id != actor.tenant_id and not actor.sees_all
        return None if is_private and not instance.pod else instance.reason or None

    def get_url(self, instance: AppInstance) -> str:
        return settings.PORTAL_URL + reverse("open-app", args=[instance.pk])


class AppInstanceQuery(ListQuery):
    filters = {"tenant": "tenant__name", "active": Q(stopped_at=None)}

    tenant = Text(required=False)
    active = Flag(required=False)
