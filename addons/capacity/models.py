from typing import ClassVar

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from addons.capacity.crossplane import ecs, nodepool, progress
from addons.capacity.crossplane.managed import Managed, Type
from addons.capacity.crossplane.progress import CloudProgress, CloudState
from addons.capacity.load import Load
from core import names
from core.sync.cluster_owned import ClusterOwned


class Census(models.Model):
    """The one row that says when the cluster was last read, and how that went."""

    at = models.DateTimeField(null=True, blank=True, help_text="The last time that it went through.")
    error = models.TextField(blank=True)
    kinds = models.JSONField(default=list, blank=True, help_text="The Crossplane kinds that the cluster serves.")

    def __str__(self) -> str:
        return f"census of {self.at}"

    @classmethod
    def latest(cls) -> "Census":
        return cls.objects.first() or cls(pk=1)


class Node(models.Model):
    """A node as last read. Each amount is the three parts of a `Load`."""

    name = models.CharField(max_length=names.MAX_NAME, unique=True)
    pool = models.CharField(max_length=names.MAX_LABEL, blank=True)
    machine = models.CharField(max_length=names.MAX_LABEL, blank=True)
    obstacle = models.TextField(blank=True, help_text="Why an ordinary pod cannot start here; empty if it can.")
    allocatable = models.JSONField()
    others = models.JSONField(help_text="Requested by pods outside the portal's namespaces.")
    daemons = models.JSONField(help_text="The part of that which every further node would run too.")
    extended = models.JSONField(
        null=True,
        blank=True,
        help_text="For each resource such as a GPU: what is allocatable, and what others request.",
    )
    taints = models.JSONField(
        null=True, blank=True, help_text="The keys of those that keep pods off. Null if it takes no pod at all."
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def size(self) -> Load:
        return Load(*self.allocatable)

    @property
    def offer(self) -> Load:
        """What a new node like this one would add."""
        return self.size - Load(*self.daemons)

    @property
    def room(self) -> Load:
        """What the portal's namespaces can have of it."""
        return self.size - Load(*self.others)


class CloudResource(ClusterOwned):
    """A Crossplane managed resource."""

    type: ClassVar[Type]
    route: ClassVar[str]

    class Meta(ClusterOwned.Meta):
        abstract = True

    def get_absolute_url(self) -> str:
        return reverse(self.route, args=[self.name])

    @property
    def managed(self) -> Managed:
        return Managed(self.cr)

    @property
    def progress(self) -> CloudProgress:
        if self.edit and self.last_error:
            return CloudProgress(CloudState.FAILED, _("Your change is not in the cluster. %s") % self.last_error)
        if self.edit:
            return CloudProgress(CloudState.SAVING, _("Your change is saved, and on its way to the cluster."))
        if self.last_error:
            return CloudProgress(CloudState.FAILED, _("The portal cannot read its state. %s") % self.last_error)
        return progress.of(self.type, Managed(self.live))


class NodePool(CloudResource):
    kind = "nodepool"
    type = nodepool.NODE_POOL
    route = "node-pool"

    class Meta(CloudResource.Meta):
        verbose_name = gettext_lazy("node pool")


class CapacityProviders(CloudResource):
    kind = "capacityproviders"
    type = ecs.CAPACITY_PROVIDERS
    route = "batch-capacity"

    class Meta(CloudResource.Meta):
        verbose_name = gettext_lazy("batch capacity")
        verbose_name_plural = gettext_lazy("batch capacity")
