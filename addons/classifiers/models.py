import re

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from addons.classifiers import specs
from core import names
from core.kube.kinds import is_terminating
from core.sync.cluster_owned import ClusterOwned
from workspaces.models import Workspace


class ClassifierState(models.TextChoices):
    CHECKING = "checking", _("Checking")
    MATCHING = "matching", _("Matches")
    NOT_MATCHING = "notMatching", _("No match")
    FAILING = "failing", _("Failing")
    DELETING = "deleting", _("Being deleted")


class Classifier(ClusterOwned):
    kind = "classifier"

    # The last verdict. An evaluation that fails leaves it as it was.
    matches = models.BooleanField(null=True, blank=True)
    reason = models.TextField(blank=True)
    evaluated_at = models.DateTimeField(null=True, blank=True)
    failure = models.TextField(blank=True, db_default="", help_text="Why the last evaluation gave no verdict.")

    def get_absolute_url(self) -> str:
        return reverse("classifier", args=[self.name])

    @property
    def labels(self) -> dict[str, str]:
        """What it gives the cluster when it matches."""
        return specs.labels_of(self.spec)

    @property
    def trouble(self) -> tuple[str, str]:
        """What is wrong, and apart from it the command that the message ends in, if it does."""
        found = re.fullmatch(r"(.*\.) [^.`]+: `(kubectl [^`]+)`", self.last_error)
        return (found[1], found[2].replace(" && ", "\n")) if found else (self.last_error, "")

    @property
    def leaving(self) -> bool:
        return bool(self.deleted_at or (self.live and is_terminating(self.live)))

    @property
    def state(self) -> ClassifierState:
        if self.leaving:
            return ClassifierState.DELETING
        if self.last_error:
            return ClassifierState.FAILING
        if self.pending or self.matches is None:
            return ClassifierState.CHECKING
        return ClassifierState.MATCHING if self.matches else ClassifierState.NOT_MATCHING


class Label(models.Model):
    key = models.CharField(max_length=names.MAX_NAME + 1 + names.MAX_LABEL)
    value = models.CharField(max_length=names.MAX_LABEL, blank=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.key}={self.value}"


class Claim(Label):
    """A matching classifier wants a label. The oldest claim to a key owns it, and the others wait."""

    classifier = models.ForeignKey(Classifier, models.CASCADE, related_name="claims")
    since = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["classifier", "key"], name="one_claim_per_key")]


class Requirement(Label):
    """A label that a workspace needs the cluster to have."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "key"], name="one_requirement_per_key")]
