"""The objects that a resource selector names, read under the portal's own account."""

import difflib
import re
from collections.abc import Iterator

from django.conf import settings
from django.utils.translation import gettext as _

from addons.classifiers import labels
from core.errors import Fault
from core.kube import marks
from core.kube.client import Client, KubeError
from core.kube.kinds import Kind, Object


class Unserved(Exception):
    """The cluster has no such kind, which is an answer and no fault: KubeVirt may simply not be installed."""


class Undecidable(Fault):
    """The cluster answers, but there is no verdict until someone mends the classifier or grants a right."""

    def __init__(self, message: str) -> None:
        super().__init__(message, lasting=True)


def api_version_of(selector: Object) -> str:
    return f"{selector['group']}/{selector['version']}".lstrip("/")


def objects(client: Client, selector: Object) -> Iterator[Object]:
    kind, namespace = _discover(client, selector), selector.get("namespace", "")
    name = re.sub(r"[\\,=]", r"\\\g<0>", selector.get("name", ""))
    query = {"labelSelector": labels.selector_of(selector), "fieldSelector": name and f"metadata.name={name}"}
    try:
        for page in client.pages(kind, namespace, **query):
            client.before_write()  # renews the lease of a long pass
            # The items of a built-in kind's list do not say what they are, and an aggregated script must know.
            yield from ({"apiVersion": kind.api_version, "kind": kind.name, **item} for item in page["items"] or [])
    except KubeError as error:
        if error.status == 403:
            raise Undecidable(_how_to_grant(f"{kind.plural}.{selector['group']}".rstrip("."), namespace)) from error
        raise


def _discover(client: Client, selector: Object) -> Kind:
    name, api_version = selector["kind"], api_version_of(selector)
    try:
        listed = client.request("GET", f"/{'apis' if selector['group'] else 'api'}/{api_version}")["resources"]
    except KubeError as error:
        if error.status != 404:
            raise
        listed = []
    served = {entry["kind"]: entry for entry in listed if "/" not in entry["name"]}
    if name not in served:
        message = _("The cluster has no kind `%(kind)s` in `%(api)s`.") % {"kind": name, "api": api_version}
        close = difflib.get_close_matches(name, served, 1, cutoff=0.65)
        raise Unserved(f"{message} {_('Did you mean `%s`?') % close[0]}" if close else message)
    if "list" not in served[name]["verbs"]:
        raise Undecidable(_("Objects of the kind `%s` cannot be listed.") % name)
    if selector.get("namespace") and not served[name]["namespaced"]:
        raise Undecidable(_("A `%s` is in no namespace. Take `namespace` out of its selector.") % name)
    return Kind(name, api_version, served[name]["name"])


def _how_to_grant(resource: str, namespace: str) -> str:
    """The narrowest grant that will do: one verb on one resource, in one namespace if the selector names one."""
    role, scope = ("role", f" --namespace={namespace}") if namespace else ("clusterrole", "")
    name, account = f"{marks.MANAGER}-list-{resource}", f"{settings.PORTAL_NAMESPACE}:{marks.MANAGER}"
    command = (
        f"kubectl create {role} {name} --verb=list --resource={resource}{scope} && "
        f"kubectl create {role}binding {name} --{role}={name} --serviceaccount={account}{scope}"
    )
    message = _("The portal's account may not list `%(resource)s`. A cluster admin can allow it with: `%(command)s`")
    return message % {"resource": resource, "command": command}
