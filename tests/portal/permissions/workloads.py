"""Who may see and change what runs in a namespace. Being an admin opens no page here."""

from datetime import timedelta

from core.actor import Door
from tenants.models import Account, Tenant
from tenants.workloads import sharing
from tests.portal.permissions import rules as r
from tests.portal.permissions.campus import with_sandboxes
from tests.portal.permissions.rules import Row, rule

HOME = "/workloads/tenant-member/"
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}"
YES = {"confirm": "yes"}


def unshared():
    with_sandboxes()
    return Tenant.objects.update(token_account="issued")  # or the first visit would open one


def shared(may_write):
    def share():
        unshared()
        member = Account.objects.get(username="member")
        terms = {"workspace_name": "physics", "length": timedelta(hours=1), "may_write": may_write}
        sharing.start(actor=member.actor(Door.PAGE), tenant=member.tenant, **terms)
        return True

    return share


def rows(request, answer, body=None, *, write=False, staff=None):
    """While it is private, shared to look, and shared to help."""

    def row(given, for_staff):
        return Row(request, rule(404, member=answer, manager=for_staff, assistant=for_staff), body, given)

    helping = [row(shared(True), staff or answer)] if write else []
    return [row(unshared, 404), row(shared(False), 403 if write else answer), *helping]


ROWS = [
    Row("GET /workloads/", r.ANYONE_READS),
    Row("GET /workloads/sharing/", r.ANYONE_READS),
    Row(
        "POST /workloads/sharing/",
        rule("told", member="done", manager="done"),
        {"workspace": "physics", "length": "1", "level": "look"},
    ),
    Row("POST /workloads/sharing/end/", rule("yes", member="done"), {"workspace": "physics"}, shared(True)),
    *rows(f"GET {HOME}", "yes"),
    *rows(f"GET {HOME}list/", "yes"),
    *rows(f"GET {HOME}stuck/", "yes"),
    *rows(f"GET {HOME}pods/web/log/", 503),
    *rows(f"GET {HOME}apply/", "yes", write=True),
    *rows(f"POST {HOME}apply/", 503, {"yaml": POD, "do": "apply"}, write=True),
    *rows(f"POST {HOME}deployments/web/stop/", "told", write=True),  # that there is no cluster
    *rows(f"GET {HOME}persistentvolumeclaims/work/delete/", "yes", write=True, staff=403),
    *rows(f"POST {HOME}persistentvolumeclaims/work/delete/", "told", YES, write=True, staff=403),
    Row("GET /api/v1/tenants/member/workloads/", rule(404, member=503, admin=503), given=unshared),
]
