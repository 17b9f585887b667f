"""Ending the tokens that someone could have taken from a namespace while they could write there.

A token names the UID of its service account. So each account is deleted and made again, with the same name and fields.
What is to be made is stored on the team in between, so that a worker's death loses none.
"""

from core.kube import kinds, pods
from core.kube.client import Client
from core.kube.kinds import Object, name_of
from core.kube.rest import KubeError
from core.text import without_nul
from teaching.assignments.models import Team

KIND = kinds.SERVICE_ACCOUNT
_METADATA = ("name", "namespace", "labels", "annotations", "ownerReferences")
_FIELDS = ("imagePullSecrets", "automountServiceAccountToken")


def listed(client: Client, kind: kinds.Kind, team: Team) -> list[Object]:
    return [item for page in client.pages(kind, team.namespace.name) for item in page["items"]]


def note(client: Client, team: Team) -> None:
    live = without_nul(listed(client, KIND, team))
    for account in live:
        account["metadata"].pop("managedFields", None)
    team.renewing = list({name_of(account): account for account in (*team.renewing, *live)}.values())


def renew(client: Client, team: Team) -> None:
    for account in team.renewing:  # all tokens end, even if making one account fails
        _delete(client, account)
    for account in team.renewing:
        _create(client, account)
    team.renewing = []


def _delete(client: Client, account: Object) -> None:
    if account["metadata"].get("finalizers") and (live := _live(client, account)):
        client.patch(KIND, live, {"metadata": {"finalizers": None}})
    client.delete(KIND, account)


def _create(client: Client, account: Object) -> None:
    fields = {key: account[key] for key in _FIELDS if key in account}
    fields["metadata"] = {key: value for key, value in account["metadata"].items() if key in _METADATA}
    try:
        client.create(KIND, fields)
    except KubeError as error:  # Kubernetes makes `default` again by itself
        live = _live(client, account) if error.status in (403, 409) else None
        if not live or kinds.uid_of(live) == kinds.uid_of(account):
            raise
        client.patch(KIND, live, fields)


def _live(client: Client, account: Object) -> Object | None:
    return client.get(KIND, name_of(account), kinds.namespace_of(account))


def restart_users(client: Client, team: Team) -> None:
    """A pod would keep its dead token for most of an hour. Those that need one, and will come back, are restarted."""
    home = team.namespace.name
    subjects = (one for binding in listed(client, kinds.ROLE_BINDING, team) for one in binding.get("subjects", ()))
    bound = {one["name"] for one in subjects if one["kind"] == KIND.name and one.get("namespace", home) == home}
    for pod in listed(client, kinds.POD, team) if bound else ():
        if pod["spec"].get("serviceAccountName") in bound and pods.has_controller(pod) and pods.is_staying(pod):
            client.stop_pod(pod)
