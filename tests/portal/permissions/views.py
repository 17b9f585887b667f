"""Who may do what on the pages, at sign-in and at the probes."""

from tests.factories import make_key, quota
from tests.portal.permissions import rules as r
from tests.portal.permissions.campus import ROSTER, next_month, with_cluster_tokens, with_sandboxes
from tests.portal.permissions.rules import Row, public, rule

PHYSICS = "/workspaces/physics/"
DRAFT = PHYSICS + "import/{draft}/"
YES = {"confirm": "yes"}
WISH = quota(cpu="9") | {"reason": "Labs"}
ONLY_OWN = rule(404, member="yes")  # an admin reaches other people's things through the API and the administration
MANAGERS_TAB = r.MANAGER_WRITES_UNSEEN
UPLOADERS_DRAFT = MANAGERS_TAB | {"admin": "yes"}  # anyone else is led back to the upload


def managers_form(campus, address):
    return campus.form(address, "manager")


def fill(**typed):
    return lambda campus, address: {name: value.format(**campus.ids) for name, value in typed.items()}


ROWS = [
    Row("GET /healthz", public("yes")),
    Row("GET /readyz", public("yes")),
    Row("GET /metrics", r.ADMIN_READS),
    Row("GET /sign-in/", public("yes")),
    Row("POST /sign-in/", public("yes"), {"username": "admin", "password": "wrong"}),
    Row("GET /sign-in/emergency/?key=wrong", public(400)),
    Row("POST /sign-in/emergency/?key=wrong", public(400)),
    Row("POST /language/", public("done") | {"anonymous": "yes", "suspended": "yes"}, {"language": "it"}),
    Row("GET /sign-out/", r.ANYONE_READS),
    Row("POST /sign-out/", public("in")),
    Row("GET /oidc/authenticate/", rule("yes")),  # there is no Keycloak here
    Row("GET /oidc/callback/?state=wrong&code=wrong", rule("yes", anonymous=400, suspended=400)),
    Row("POST /oidc/backchannel-logout/", public(400), {"logout_token": "wrong"}),
    # One's own things.
    Row("GET /", r.ANYONE_READS),
    Row("GET /activity/", r.ANYONE_READS),
    Row("GET /activity/data/", r.ANYONE_READS),
    Row("GET /keys/", r.ANYONE_READS),
    Row("POST /keys/", r.ANYONE_WRITES, {"key": make_key()}),
    Row("GET /keys/{key}/remove/", ONLY_OWN),
    Row("POST /keys/{key}/remove/", rule(404, member="done"), YES),
    Row("GET /tokens/", r.ANYONE_READS),
    Row("POST /tokens/", r.ANYONE_WRITES, {"name": "another", "days": 1, "access": "read"}),
    Row("GET /tokens/{token}/revoke/", ONLY_OWN),
    Row("POST /tokens/{token}/revoke/", rule(404, member="done"), YES),
    Row("GET /connect/", r.ANYONE_READS),
    Row("POST /connect/kubeconfig/", r.ANYONE_WRITES),
    Row("POST /connect/token/", rule(503)),
    Row("GET /connect/revoke/", r.ANYONE_READS),
    Row("POST /connect/revoke/", r.ANYONE_WRITES, YES, with_cluster_tokens),
    Row("GET /sandbox/", r.ANYONE_READS),
    Row("POST /sandbox/on/", rule("done", outsider="told", candidate="told")),
    Row("GET /sandbox/off/", r.ANYONE_READS, given=with_sandboxes),
    Row("POST /sandbox/off/", r.ANYONE_WRITES, YES, with_sandboxes),
    Row("GET /sandbox/reset/", r.ANYONE_READS, given=with_sandboxes),
    Row("POST /sandbox/reset/", r.ANYONE_WRITES, YES, with_sandboxes),
    # Joining and leaving.
    Row("GET /workspaces/", r.ANYONE_READS),
    Row(f"GET {PHYSICS}", r.ANYONE_READS),
    Row("GET /workspaces/ended/", rule(404, member="yes", manager="yes", admin="yes")),
    Row(f"POST {PHYSICS}join/", rule("done", candidate="yes", member="yes", manager="yes")),
    Row(f"GET {PHYSICS}leave/", r.ANYONE_READS),
    Row(f"POST {PHYSICS}leave/", rule("yes", candidate="done", member="done", manager="done"), YES),
    Row("GET /join/{link}/", r.ANYONE_READS),
    Row("POST /join/{link}/", rule("done", member="yes", manager="yes")),
    # A manager's tabs, of which an assistant reads a few.
    Row(f"GET {PHYSICS}members/", r.STAFF_READ),
    Row(f"GET {PHYSICS}members/invited/", r.STAFF_READ),
    Row(f"GET {PHYSICS}members/blocked/", r.MANAGER_READS),
    Row(f"GET {PHYSICS}members/export.csv", r.STAFF_READ),
    Row(f"GET {PHYSICS}members/add/", r.MANAGER_READS),
    Row(f"POST {PHYSICS}members/add/", MANAGERS_TAB, {"people": "outsider", "role": "manager"}),
    Row(f"POST {PHYSICS}members/change/", r.MANAGER_WRITES_STAFF_SEE, YES | {"action": "promote member"}),
    Row(
        f"POST {PHYSICS}members/invited/withdraw/", r.MANAGER_WRITES_STAFF_SEE, fill(invitations="{invitation}", **YES)
    ),
    Row(
        "POST /workspaces/art/members/invited/withdraw/",
        rule(404, rival="yes", admin="yes"),
        fill(invitations="{invitation}", **YES),
    ),
    Row(f"POST {PHYSICS}members/blocked/lift/", MANAGERS_TAB, {"name": "blocked"}),
    Row(f"GET {PHYSICS}import/", r.MANAGER_READS),
    Row(f"POST {PHYSICS}import/", MANAGERS_TAB, {"text": ROSTER}),
    Row(f"GET {PHYSICS}import/progress/", r.MANAGER_READS),
    Row(f"GET {DRAFT}", r.MANAGER_READS),
    Row(f"POST {DRAFT}", UPLOADERS_DRAFT, managers_form),
    Row(f"GET {DRAFT}columns/", r.MANAGER_READS),
    Row(f"POST {DRAFT}columns/", UPLOADERS_DRAFT, managers_form),
    Row(f"GET {PHYSICS}ready/", r.STAFF_READ),
    Row(f"POST {PHYSICS}ready/remind/", r.MANAGER_WRITES_STAFF_SEE, {"lacks": "invited"}),
    Row(f"POST {PHYSICS}ready/prepare/", r.MANAGER_WRITES_STAFF_SEE),
    Row(f"GET {PHYSICS}settings/", r.MANAGER_READS),
    Row(f"POST {PHYSICS}settings/", MANAGERS_TAB, {"prettyName": "Renamed", "autoEnroll": "withApproval"}),
    Row(f"POST {PHYSICS}settings/link/", MANAGERS_TAB, {"days": 7}),
    Row(f"GET {PHYSICS}term/", r.MANAGER_READS),
    Row(f"POST {PHYSICS}term/", MANAGERS_TAB, {"ends_at": next_month()}),
    Row(f"GET {PHYSICS}term/archive/", r.MANAGER_READS),
    Row(f"POST {PHYSICS}term/archive/", MANAGERS_TAB, YES),
    Row(f"GET {PHYSICS}term/new/", r.MANAGER_READS),
    Row(f"POST {PHYSICS}term/new/", MANAGERS_TAB, {"expect_removals": 3}),
    # Requests. The one in the addresses is the member's.
    Row("GET /requests/", r.ANYONE_READS),
    Row("GET /requests/workspace/", r.ANYONE_READS),
    Row("POST /requests/workspace/", r.ANYONE_WRITES, WISH | {"pretty_name": "New"}),
    Row("GET /requests/personal-quota/", r.ANYONE_READS),
    Row("POST /requests/personal-quota/", r.ANYONE_WRITES, WISH | {"ends_at": next_month()}),
    Row("GET /requests/quota/physics/", r.MANAGER_READS),
    Row("POST /requests/quota/physics/", MANAGERS_TAB | {"admin": "told"}, WISH),  # an admin sets it instead
    Row("GET /requests/{request}/", r.OWNER_READS),
    Row("POST /requests/{request}/", r.ADMIN_WRITES_OWNER_SEES, WISH | {"workspace": "new", "decision": "approve"}),
    Row("POST /requests/{request}/withdraw/", rule(404, member="done", admin="told")),
    Row("GET /cleanup/", r.ADMIN_READS),
    Row("POST /cleanup/", r.ADMIN_WRITES_UNSEEN, {"names": "leaver"}),
]
