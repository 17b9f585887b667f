from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response

from addons.apps import access
from addons.apps.api import serializers as shapes
from addons.apps.services import apps, instances
from core.api.paging import ListQuery
from core.api.views import ApiView, operation
from core.errors import Refused
from core.querysets import first_or_404
from tenants.enrolment import access as enrolment
from workspaces.models import Workspace


class AppsView(ApiView):
    section = "apps"

    def workspace(self, name: str) -> Workspace:
        return first_or_404(
            enrolment.visible_workspaces(self.actor).filter(name=name), _("There is no such workspace.")
        )


class AppList(AppsView):
    @operation("listApps", "List a workspace's apps", query=ListQuery, answer=shapes.AppSerializer)
    def get(self, request: Request, name: str) -> Response:
        """For its members."""
        return self.page(access.visible_apps(self.actor).filter(workspace=self.workspace(name)))

    @operation("createApp", "Add an app", body=shapes.NewAppSerializer, answer=shapes.AppSerializer, status=201)
    def post(self, request: Request, name: str) -> Response:
        workspace, fields = self.workspace(name), self.body()
        chosen = {"name": fields.pop("name"), "preset": fields.pop("preset", None)}
        app = apps.create(actor=self.actor, workspace=workspace, fields=fields, **chosen)
        return self.located(self.answer(app, 201), f"{app.name}/")


class AppDetail(AppsView):
    @operation("getApp", "Read an app", answer=shapes.AppSerializer)
    def get(self, request: Request, name: str, app: str) -> Response:
        return self.answer(access.visible_app(self.actor, name, app))

    @operation("updateApp", "Change an app", body=shapes.AppSerializer, answer=shapes.AppSerializer)
    def patch(self, request: Request, name: str, app: str) -> Response:
        """What runs gets the change at its next start. A `home` that names one of its parts keeps the other."""
        found, changes = access.visible_app(self.actor, name, app), self.body()
        if changes.pop("name", app) != app:
            raise Refused("name", _("This cannot be changed."))
        if changes.get("home") is not None:
            changes["home"] = {**(found.home or {}), **changes["home"]}
        return self.answer(apps.update(actor=self.actor, app=found, changes=changes))

    @operation("deleteApp", "Delete an app")
    def delete(self, request: Request, name: str, app: str) -> Response:
        """It is stopped for everyone. Home folders are kept."""
        apps.delete(actor=self.actor, app=access.visible_app(self.actor, name, app))
        return Response(status=204)


class AppStart(AppsView):
    @operation("startApp", "Start an app", body=shapes.AppPlaceSerializer, answer=shapes.AppInstanceSerializer)
    def post(self, request: Request, name: str, app: str) -> Response:
        """It answers at once, and asking again changes nothing. If it does not fit the quota, 403 says why."""
        return self.answer(
            instances.start(actor=self.actor, app=access.visible_app(self.actor, name, app), **self.body())
        )


class AppStop(AppsView):
    @operation("stopApp", "Stop an app", body=shapes.AppPlaceSerializer)
    def post(self, request: Request, name: str, app: str) -> Response:
        """Its home folder is kept. Stopping what does not run changes nothing."""
        if instance := instances.find(actor=self.actor, app=access.visible_app(self.actor, name, app), **self.body()):
            instances.stop(actor=self.actor, instance=instance)
        return Response(status=204)


class AppInstanceList(AppsView):
    @operation(
        "listAppInstances", "List who runs an app", query=shapes.AppInstanceQuery, answer=shapes.AppInstanceSerializer
    )
    def get(self, request: Request, name: str, app: str) -> Response:
        """Staff see everyone's, and anyone else their own and their teams'."""
        return self.page(access.visible_instances(self.actor, access.visible_app(self.actor, name, app)))
