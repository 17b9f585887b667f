"""Who may do what in the Django admin, which only admins see."""

from tests.factories import quota
from tests.portal.permissions import rules as r
from tests.portal.permissions.rules import Row, public, rule

TENANTS, WORKSPACES = "/admin/tenants/tenant/", "/admin/workspaces/workspace/"
MEMBERS, ACCOUNTS = "/admin/enrolment/membership/", "/admin/tenants/account/"
NAMESPACES, HOLDS, AUDIT = "/admin/core/managednamespace/", "/admin/core/hold/", "/admin/core/auditentry/"
NOT_EVEN_AN_ADMIN = rule(404, admin=403)


def form(address, **typed):
    """Opening a form, and sending it as an admin's browser would."""
    return [
        Row(f"GET {address}", r.ADMIN_READS),
        Row(f"POST {address}", r.ADMIN_WRITES_UNSEEN, lambda campus, address: campus.form(address) | typed),
    ]


def actions(screen, **subjects):
    return [row for name, pk in subjects.items() for row in form(f"{screen}do/{name}/?id={{{pk}}}", understood="on")]


def read_only(screen, pk):
    return [
        Row(f"GET {screen}add/", NOT_EVEN_AN_ADMIN),
        Row(f"POST {screen}add/", NOT_EVEN_AN_ADMIN),
        Row(f"GET {screen}{{{pk}}}/change/", r.ADMIN_READS),
        Row(f"POST {screen}{{{pk}}}/change/", NOT_EVEN_AN_ADMIN),
    ]


def ticked(action, pk):
    return lambda campus, address: {"action": action, "index": 0, "_selected_action": campus.ids[pk]}


ROWS = [
    Row("GET /admin/login/", public("yes")),  # it only leads to /admin/
    Row("GET /admin/", r.ADMIN_READS),
    Row("GET /admin/jsi18n/", r.ADMIN_READS),
    Row("GET /admin/tenants/", r.ADMIN_READS),
    *(
        Row(f"GET {screen}", r.ADMIN_READS)
        for screen in (TENANTS, WORKSPACES, MEMBERS, ACCOUNTS, NAMESPACES, HOLDS, AUDIT)
    ),
    Row(f"POST {TENANTS}", r.ADMIN_READS, ticked("delete", "member")),  # an action in a list only previews
    Row(f"POST {AUDIT}", r.ADMIN_READS, ticked("delete_selected", "entry")),
    Row(f"GET {TENANTS}{{member}}/manifests/", r.ADMIN_READS),
    *form(f"{TENANTS}add/", username="new", first_name="New", last_name="Person", email="new@example.org"),
    *form(f"{TENANTS}{{member}}/change/", **quota(cpu="9")),
    *actions(TENANTS, resync="member", suspend="member", rebind="member", delete="member"),
    *actions(TENANTS, resume="suspended", restore="deleted", purge="deleted", erase="deleted"),
    Row(f"GET {TENANTS}{{member}}/data/", r.ADMIN_WRITES_UNSEEN),  # it is audited
    Row(f"GET {WORKSPACES}{{physics}}/manifests/", r.ADMIN_READS),
    *form(f"{WORKSPACES}add/", name="new", pretty_name="New", **quota()),
    *form(f"{WORKSPACES}{{physics}}/change/", cpu="9"),
    *actions(WORKSPACES, resync="physics", archive="physics", delete="physics"),
    *actions(WORKSPACES, reopen="ended", restore="gone", purge="gone"),
    *form(f"{MEMBERS}add/", person="outsider", workspace_name="physics", role="manager"),
    *form(f"{MEMBERS}{{membership}}/change/", role="manager"),
    *actions(MEMBERS, remove="membership"),
    *read_only(ACCOUNTS, "account"),
    *actions(ACCOUNTS, allow="account"),
    *read_only(HOLDS, "hold"),
    *actions(HOLDS, release="hold"),
    *read_only(NAMESPACES, "namespace"),
    *read_only(AUDIT, "entry"),
]
