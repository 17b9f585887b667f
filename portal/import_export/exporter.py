"""Rows as CRs that another portal, or `kubectl apply`, can take."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef

from core.kube import metadata
from core.kube.kinds import Object, annotations_of, name_of
from core.querysets import one_by_one
from core.sync import reconcilers
from core.sync.models import Resource
from core.sync.reconcilers import ResourceReconciler
from tenants.models import SshKey, Tenant

# These mean something only between one database and one cluster. An old token account would revive revoked tokens.
# An old list of blocks would lift the later ones.
NOT_CARRIED = (
    metadata.SERIAL,
    metadata.TOKEN_ACCOUNT,
    metadata.BLOCKED_FROM,
    metadata.EXAM_NAMESPACE,
    metadata.EXAM_UNTIL,
)


def document(reconciler: ResourceReconciler, row: Resource) -> Object:
    """The CR without the labels that follow from its spec."""
    cr = reconciler.manifest(row)
    annotations = {key: value for key, value in annotations_of(cr).items() if key not in NOT_CARRIED}
    return reconciler.kind.new(name_of(cr), labels=metadata.selector(), annotations=annotations, spec=cr["spec"])


def everything() -> Iterator[Object]:
    """Workspaces, then tenants; none that is deleted."""
    for reconciler in reconcilers.of_resources():
        rows = reconciler.rows().filter(deleted_at=None).order_by("name")
        if reconciler.model is Tenant:
            # Of two who list one key the first to be imported owns it, so the one who does not own it goes last.
            second_hand = SshKey.objects.filter(tenant=OuterRef("pk")).exclude(problem="").exclude(fingerprint="")
            rows = rows.order_by(Exists(second_hand), "name")
        for row in one_by_one(rows):
            yield document(reconciler, row)
