"""What the cluster's refusal of a pod means, and what to do about it."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core import quantity
from core.quota import GPU, STORAGE, quota_key
from core.sync.models import ManagedNamespace
from core.sync.refusals import RECENT
from tenants.views import usage_bars

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

_FIGURES = re.compile(r"requested: (\S+), used: (\S+), limited: (\S+)")
_POLICY = re.compile(r"ValidatingAdmissionPolicy 'tenant-portal-[^']*' with binding '[^']*' denied request: (.+)")


@dataclass(frozen=True)
class Cause:
    sign: str  # the words that give it away, in a terminal too
    meaning: "StrOrPromise"
    advice: "StrOrPromise"


CAUSES = (
    Cause(
        "exceeded quota",
        gettext_lazy("It does not fit in what is left of your quota."),
        gettext_lazy("Delete something that you no longer need, or ask for less under `resources`."),
    ),
    Cause(
        "denied request",
        gettext_lazy("It asks for something that is not offered here, or that none of your workspaces gives you."),
        gettext_lazy("The end of the message says what that is, and what to use in its place."),
    ),
    Cause(
        "violates PodSecurity",
        gettext_lazy("It asks for powers over the machine that are not given on a shared cluster."),
        gettext_lazy("Remove what the message names, such as `privileged`, `hostPath` or `hostNetwork`."),
    ),
    Cause(
        "usage per Container",
        gettext_lazy("A container asks for less than the smallest amount allowed."),
        gettext_lazy("Ask for more than zero, or leave `resources` out to get the defaults."),
    ),
    Cause(
        "must be less than or equal to",
        gettext_lazy("A container’s request is above its limit. Without a limit of your own, a small default applies."),
        gettext_lazy("Set `resources.limits` to at least what `resources.requests` asks for."),
    ),
    Cause(
        "error looking up service account",
        gettext_lazy("It names a service account that does not exist."),
        gettext_lazy("Remove `serviceAccountName`, or create that account first."),
    ),
    Cause(
        "is forbidden: User",
        gettext_lazy("That namespace is not yours or is switched off, or this kind of object is not open to you."),
        gettext_lazy("See where you are with `kubectl config get-contexts`, and leave `namespace` out of your files."),
    ),
    Cause(
        "localhost:8080",
        gettext_lazy("kubectl has not been shown your file in this terminal."),
        gettext_lazy("Run the `KUBECONFIG` command from the Connect page again."),
    ),
    Cause(
        "You must be logged in",
        gettext_lazy("The cluster does not know who you are. A token may have expired or been revoked."),
        gettext_lazy("Download a new file from the Connect page."),
    ),
    Cause(
        "Pending",
        gettext_lazy("The pod was accepted, and waits for a machine with enough room or for its volume."),
        gettext_lazy("`kubectl describe pod NAME` gives the reason at the end."),
    ),
    Cause(
        "ImagePullBackOff",
        gettext_lazy("The image could not be downloaded."),
        gettext_lazy("Check the spelling of its name and tag, and that it is public."),
    ),
    Cause(
        "CrashLoopBackOff",
        gettext_lazy("Your program starts and then ends, again and again."),
        gettext_lazy("Read its last words with `kubectl logs NAME --previous`."),
    ),
    Cause(
        "OOMKilled",
        gettext_lazy("Your program used more memory than its limit."),
        gettext_lazy("Raise `resources.limits.memory`."),
    ),
)
_REFUSALS = CAUSES[:6]  # the rest are about kubectl, or about a pod that was admitted


@dataclass(frozen=True)
class PodError:
    namespace: ManagedNamespace
    cause: Cause
    shortfalls: list[str]


def latest(namespaces: list[ManagedNamespace]) -> PodError | None:
    since = timezone.now() - RECENT
    recent = {
        item.refusal_at: item for item in namespaces if item.usable and item.refusal_at and item.refusal_at > since
    }
    if not recent:
        return None
    namespace = recent[max(recent)]
    return PodError(namespace, _cause(namespace.refusal), _shortfalls(namespace.refusal))


def explain(message: str) -> str:
    """Cause, figures and advice in one text. Empty for a refusal that we do not know."""
    cause = _cause(message)
    is_known = _POLICY.search(message) or _FIGURES.search(message) or cause in _REFUSALS
    return " ".join([str(cause.meaning), *_shortfalls(message), str(cause.advice)]) if is_known else ""


def _cause(message: str) -> Cause:
    if ours := _POLICY.search(message):  # our policies speak plainly already
        return Cause("", _("The lab’s rules do not allow it."), ours[1])
    figures = _FIGURES.search(message)
    limits = dict(re.findall(r"([^=,]+)=([^,]+)", figures[3])) if figures else {}
    if limits.get(quota_key(GPU)) == "0":
        advice = _("Remove `nvidia.com/gpu` from `resources`, or join a workspace that gives GPUs.")
        return Cause("", _("It asks for a GPU, and this space has none."), advice)
    if quota_key(GPU) in limits:
        advice = _("Stop a pod that holds one, or ask for fewer.")
        return Cause("", _("It asks for more GPUs than you have free."), advice)
    if STORAGE in limits:
        advice = _("Ask for a smaller volume, or delete one that you no longer need. `kubectl get pvc` lists them.")
        return Cause("", _("Its volume does not fit in what is left of your storage."), advice)
    unknown = Cause("", _("The cluster refused to start it."), _("Its own words are below. Show them to your teacher."))
    return next((cause for cause in CAUSES if cause.sign in message), unknown)


def _shortfalls(message: str) -> list[str]:
    """A sentence for each limit in `requested: limits.cpu=8, used: limits.cpu=0, limited: limits.cpu=2`."""
    if not (match := _FIGURES.search(message)):
        return []
    sentences = {}
    try:
        asked, used, limit = (
            {key: quantity.parse(value) for key, value in re.findall(r"([^=,]+)=([^,]+)", part)}
            for part in match.groups()
        )
        for key in sorted(asked, reverse=True):  # limits come last and win, as they are what the bars usually show
            sentences[usage_bars.label(key)] = _("%(what)s: it asked for %(asked)s, with %(free)s free.") % {
                "what": usage_bars.label(key),
                "asked": usage_bars.amount(key, asked[key], limit[key]),
                "free": usage_bars.amount(key, limit[key] - min(used[key], limit[key]), limit[key]),
            }
    except (ValueError, KeyError):
        return []
    return sorted(sentences.values())
