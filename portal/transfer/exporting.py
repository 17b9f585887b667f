"""Rows as CRs that another portal, or `kubectl apply`, can take."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, OuterRef

from core.chunks import one_by_one
from core.kube import marks
from core.kube.kinds import Object, annotations_of, name_of
from core.sync import controllers
from core.sync.controllers import Controller
from core.sync.models import Resource
from tenants.models import SshKey, Tenant

# These mean something only between one database and one cluster. An old token account would revive revoked tokens.
NOT_CARRIED = (marks.SERIAL, marks.TOKEN_ACCOUNT)


def document(controller: Controller[Any], row: Resource) -> Object:
    """The CR without the labels that follow from its spec."""
    cr = controller.manifest(row)
    annotations = {key: value for key, value in annotations_of(cr).items() if key not in NOT_CARRIED}
    return controller.kind.new(name_of(cr), labels=marks.selector(), annotations=annotations, spec=cr["spec"])


def everything() -> Iterator[Object]:
    """Workspaces, then tenants; none that is deleted."""
    for controller in controllers.registered():
        rows = controller.rows().filter(deleted_at=None).order_by("name")
        if controller.model is Tenant:
            # Of two who list one key the first to be imported owns it, so the one who does not own it goes last.
            second_hand = SshKey.objects.filter(tenant=OuterRef("pk")).exclude(problem="").exclude(fingerprint="")
            rows = rows.order_by(Exists(second_hand), "name")
        for row in one_by_one(rows):
            yield document(controller, row)
