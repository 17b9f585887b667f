"""Making an instance's objects as the person who pressed Start, so that RBAC, quota and admission judge them."""

from contextlib import suppress

from django.utils.translation import gettext as _

from addons.apps import manifests
from addons.apps.models import App, AppInstance
from core import quantity
from core.errors import Fault, Refused
from core.kube import kinds, metadata
from core.kube.client import Client
from core.kube.kinds import Kind, Object, name_of, namespace_of
from core.kube.quick import QuickClient
from core.kube.rest import KubeError
from tenants.workloads import refusals

# Under kubectl's name, so that the student's own `kubectl apply` does not clash with it.
_APPLY = {"fieldManager": "kubectl", "force": "true"}


def write(portal: Client, student: QuickClient, app: App, instance: AppInstance, account: Object | None) -> None:
    """Raises `Refused` with the cluster's reason in plain words."""
    try:
        if app.home:
            _ensure_home(portal, student, app, instance)
        if account:
            _apply(student, kinds.SERVICE_ACCOUNT, account)
        if instance.port:
            _apply(student, kinds.SERVICE, manifests.service(instance))
        portal.before_write()
        _replace(student, manifests.deployment(app, instance))
    except KubeError as error:
        if error.status in (400, 403, 422) and "status unknown for quota" not in error.said:
            raise Refused("", refusals.explain(error.said)) from error
        raise


def _apply(student: QuickClient, kind: Kind, item: Object) -> None:
    student.request("PATCH", kind.path(name_of(item), namespace_of(item)), item, _APPLY)


def _replace(student: QuickClient, deployment: Object) -> None:
    """Whole, so that a start also undoes whatever was changed by hand."""
    try:
        student.request("PUT", kinds.DEPLOYMENT.path(name_of(deployment), namespace_of(deployment)), deployment)
    except KubeError as error:
        if not error.absent:
            raise
        student.create(kinds.DEPLOYMENT, deployment)


def _ensure_home(portal: Client, student: QuickClient, app: App, instance: AppInstance) -> None:
    """An existing one is never replaced. It grows if its storage class and the quota allow that."""
    live = student.get(kinds.CLAIM, instance.name, instance.namespace.name)
    if not live:
        _create_home(portal, student, app, instance)
    elif kinds.is_terminating(live):
        raise Fault(_("Its old home folder is still being deleted."))
    elif quantity.parse(live["spec"]["resources"]["requests"]["storage"]) < quantity.parse(app.home["size"]):
        with suppress(KubeError):
            student.patch(kinds.CLAIM, live, {"spec": {"resources": {"requests": {"storage": app.home["size"]}}}})


def _create_home(portal: Client, student: QuickClient, app: App, instance: AppInstance) -> None:
    """Of the cluster's default class, or else of the first that the namespace is granted."""
    try:
        student.create(kinds.CLAIM, manifests.claim(app, instance))
    except KubeError as error:
        if "rule: storage-classes" not in error.said:
            raise
        namespace = portal.get(kinds.NAMESPACE, instance.namespace.name) or kinds.NAMESPACE.new("")
        granted = kinds.annotations_of(namespace).get(metadata.STORAGE_CLASSES, "")
        student.create(kinds.CLAIM, manifests.claim(app, instance, granted.partition(",")[0]))
