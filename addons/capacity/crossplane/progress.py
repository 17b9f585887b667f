"""How far a spec has got. `Ready` only says that the thing exists and `Synced` can be stale, so neither is enough."""

from dataclasses import dataclass

from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from addons.capacity.crossplane.managed import CREATE, UPDATE, Managed, Type
from addons.capacity.crossplane.shapes import at
from core.kube.kinds import is_terminating
from core.text import printable


class CloudState(models.TextChoices):
    SAVING = "saving", gettext_lazy("Not in the cluster yet")
    DELETING = "deleting", gettext_lazy("Being deleted")
    PAUSED = "paused", gettext_lazy("Paused")
    NO_PROVIDER = "noProvider", gettext_lazy("No provider is running")
    FAILED = "failed", gettext_lazy("Failing")
    WAITING = "waiting", gettext_lazy("Not applied yet")
    OBSERVED = "observed", gettext_lazy("Only observed")
    APPLIED = "applied", gettext_lazy("Applied")


_TONES = {
    CloudState.APPLIED: "success",
    CloudState.FAILED: "danger",
    CloudState.NO_PROVIDER: "warning",
    CloudState.DELETING: "warning",
}


@dataclass(frozen=True)
class CloudProgress:
    state: CloudState
    message: str

    @property
    def expects_news(self) -> bool:
        return self.state in (CloudState.SAVING, CloudState.NO_PROVIDER, CloudState.WAITING)

    @property
    def tone(self) -> str:
        return _TONES.get(self.state, "info")


def of(type_: Type, managed: Managed) -> CloudProgress:
    """For an object as the cluster holds it."""
    if is_terminating(managed.item):
        text = _("Someone deleted this object, and its provider has yet to let it go.")
        return CloudProgress(CloudState.DELETING, text)
    if managed.paused:
        text = _("The provider changes and deletes nothing, and its report may be out of date.")
        return CloudProgress(CloudState.PAUSED, text)
    if not managed.conditions:
        return CloudProgress(
            CloudState.NO_PROVIDER,
            _("The object is in the cluster, but no provider has reported on it. See `kubectl get providers`."),
        )
    for name in ("Synced", "LastAsyncOperation"):
        condition = managed.conditions.get(name, {})
        if condition.get("status") == "False" and condition["reason"] != "ReconcilePaused":
            words = {"reason": printable(condition["reason"]), "message": printable(condition.get("message"), 1000)}
            text = (_("The provider reports `%(reason)s`. %(message)s") % words).strip()
            return CloudProgress(CloudState.FAILED, f"{text} {_blocked()}" if managed.creation == "pending" else text)
    if managed.observed.get("state") in ("ERROR", "DEGRADED"):
        return CloudProgress(CloudState.FAILED, _("The cloud reports the state `%s`.") % managed.observed["state"])
    if reason := _waits_for(type_, managed):
        return CloudProgress(CloudState.WAITING, reason)
    differences = ", ".join(f"`{path}`" for path in type_.differences(managed))
    if not managed.writes:
        return CloudProgress(CloudState.OBSERVED, _("The provider reads this resource and changes nothing in it."))
    if differences and not managed.may(UPDATE):
        text = _("The cloud differs in %s, and the policies allow no update.") % differences
        return CloudProgress(CloudState.OBSERVED, text)
    if differences:
        return CloudProgress(CloudState.WAITING, _("The cloud still differs in %s.") % differences)
    return CloudProgress(CloudState.APPLIED, _("The provider reports exactly what is written here."))


def _blocked() -> str:
    message = _("It cannot tell whether it created the resource. Look in the cloud, then remove the annotation `%s`.")
    return message % f"{CREATE}pending"


def _waits_for(type_: Type, managed: Managed) -> str:
    if managed.creation == "pending":
        return _("The provider has started to create the resource, and does nothing else until it knows the outcome.")
    if type_.names_parent(managed) and type_.parent not in managed.wanted:
        return _("The provider has yet to resolve the reference to the cluster.")
    synced = managed.conditions.get("Synced", {})
    seen = synced.get("observedGeneration") or at(managed.item, "status.observedGeneration")
    if synced.get("status") != "True" or seen != managed.item["metadata"].get("generation"):
        return _("The provider has not confirmed the latest change.")
    if not managed.observed or at(managed.conditions, "Ready.status") == "False":
        return _("The provider does not report the resource as available.")
    busy = managed.observed.get("reconciling") or managed.observed.get("state", "RUNNING") != "RUNNING"
    if busy or at(managed.conditions, "AsyncOperation.reason") == "Ongoing":
        return _("The cloud is still working on it.")
    return ""
