from typing import Any

from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.response import Response

from addons.classifiers import catalogue
from addons.classifiers.api.serializers import (
    ClassifierQuery,
    ClassifierSerializer,
    ClassifierSpecSerializer,
    ClusterLabelSerializer,
    NewClassifierSerializer,
    ReadyMadeClassifierSerializer,
    RequirementsSerializer,
    VerdictSerializer,
)
from addons.classifiers.models import Classifier
from addons.classifiers.services import classifiers, label_owners, requirements
from core.api.paging import page_of
from core.api.views import ApiView, operation
from core.errors import Refused
from tenants.enrolment import access
from workspaces.models import Workspace


class ClassifiersView(ApiView):
    section = "classifiers"

    def context(self) -> dict[str, Any]:
        return super().context() | {"held": label_owners.owners()}

    def created(self, row: Classifier) -> Response:
        return self.located(self.answer(row, 201), f"/api/v1/classifiers/{row.name}/")


class ClassifierList(ClassifiersView):
    @operation("listClassifiers", "List classifiers", query=ClassifierQuery, answer=ClassifierSerializer)
    def get(self, request: Request) -> Response:
        """Only admins see classifiers."""
        return self.page(classifiers.visible(self.actor))

    @operation("createClassifier", "Add one", body=NewClassifierSerializer, answer=ClassifierSerializer, status=201)
    def post(self, request: Request) -> Response:
        """It has a verdict, or a `sync.error`, when `sync.pending` turns false."""
        spec = self.body()
        return self.created(classifiers.create(actor=self.actor, name=spec.pop("name"), spec=spec))


class ClassifierDetail(ClassifiersView):
    @operation("getClassifier", "Read a classifier", answer=ClassifierSerializer)
    def get(self, request: Request, name: str) -> Response:
        return self.answer(classifiers.find(self.actor, name))

    @operation("replaceClassifier", "Replace its spec", body=ClassifierSerializer, answer=ClassifierSerializer)
    def put(self, request: Request, name: str) -> Response:
        row = classifiers.find(self.actor, name)
        return self.answer(classifiers.update(actor=self.actor, row=row, spec=self._spec(name)))

    @operation("updateClassifier", "Change its spec", body=ClassifierSerializer, answer=ClassifierSerializer)
    def patch(self, request: Request, name: str) -> Response:
        """Each field that is sent is replaced whole, and `null` removes it."""
        row = classifiers.find(self.actor, name)
        return self.answer(classifiers.amend(actor=self.actor, row=row, changes=self._spec(name)))

    @operation("deleteClassifier", "Delete a classifier")
    def delete(self, request: Request, name: str) -> Response:
        """It stays, in the state `deleting`, until its labels and its report are gone."""
        classifiers.delete(actor=self.actor, row=classifiers.find(self.actor, name))
        return Response(status=204)

    def _spec(self, name: str) -> dict[str, Any]:
        spec = self.body()
        if spec.pop("name", name) != name:
            raise Refused("name", _("This is `%s` and cannot be changed here.") % name)
        return spec


class Recheck(ClassifiersView):
    @operation("recheckClassifier", "Evaluate it at once", answer=ClassifierSerializer)
    def post(self, request: Request, name: str) -> Response:
        classifiers.recheck(actor=self.actor, row=classifiers.find(self.actor, name))
        return self.answer(classifiers.find(self.actor, name))


class ClassifierPreview(ClassifiersView):
    @operation("previewClassifier", "Try a spec", body=ClassifierSpecSerializer, answer=VerdictSerializer)
    def post(self, request: Request) -> Response:
        """Evaluates it against the cluster and stores nothing. A failing script or a missing right is a 400."""
        return self.answer(classifiers.preview(actor=self.actor, spec=self.body()))


class Catalogue(ClassifiersView):
    @operation("listReadyMadeClassifiers", "List the ready-made ones", answer=page_of(ReadyMadeClassifierSerializer))
    def get(self, request: Request) -> Response:
        self.actor.require_sees_all()
        return self.whole_list(list(catalogue.entries().values()))


class AddReadyMade(ClassifiersView):
    @operation("addReadyMadeClassifier", "Add a ready-made one", answer=ClassifierSerializer, status=201)
    def post(self, request: Request, name: str) -> Response:
        return self.created(classifiers.add_ready_made(actor=self.actor, name=name))


class ClusterLabels(ClassifiersView):
    @operation("listClusterLabels", "List the cluster's labels", answer=page_of(ClusterLabelSerializer))
    def get(self, request: Request) -> Response:
        """For managers and admins: those that the cluster has, and those that a classifier could give it."""
        return self.whole_list(requirements.known(self.actor))


class Requirements(ClassifiersView):
    @operation("getRequirements", "Read what a workspace requires", answer=RequirementsSerializer)
    def get(self, request: Request, name: str) -> Response:
        return self._show(access.workspace_to_manage(self.actor, name))

    @operation("setRequirements", "Set what it requires", body=RequirementsSerializer, answer=RequirementsSerializer)
    def put(self, request: Request, name: str) -> Response:
        """For its managers and admins. While a label is missing, the workspace's pools are held back."""
        workspace = access.workspace_to_manage(self.actor, name)
        wanted = [(label["key"], label["value"]) for label in self.body()["labels"]]
        requirements.require(actor=self.actor, workspace=workspace, wanted=wanted)
        return self._show(workspace)

    def _show(self, workspace: Workspace) -> Response:
        found = requirements.statuses_of(workspace)
        return self.answer({"labels": found, "met": all(one.met for one in found)})
