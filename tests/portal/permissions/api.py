"""Who may do what in the REST API."""

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.factories import make_key, quota
from tests.portal.permissions import rules as r
from tests.portal.permissions.campus import ROSTER, with_cluster_tokens, with_sandboxes
from tests.portal.permissions.rules import Row, public, rule

TENANT, PHYSICS, REQUEST = "/api/v1/tenants/member/", "/api/v1/workspaces/physics/", "/api/v1/requests/{request}/"
PERSON = {"name": "new", "firstName": "New", "lastName": "Person", "email": "new@example.org"}
COURSE = {"prettyName": "Renamed", "autoEnroll": "withApproval", "quota": quota()}
KEYS = {"publicKeys": [make_key()]}
ASSISTS = {"role": "user", "assistant": True}
MORE = {"quota": quota(cpu="9")}
PROFILE = {"firstName": "Test", "lastName": "member", "email": "member@example.org"}
ONLY_MEMBER_HAS_THIS_PROFILE = rule(403, member="done", admin="done")


def roster_file(campus, address):
    return {"file": SimpleUploadedFile("roster.csv", ROSTER.encode())}


def join_link(campus, address):
    return {"link": f"https://portal.example.org/join/{campus.ids['link']}/"}


ROWS = [
    Row("GET /api/v1/", public("yes")),
    Row("GET /api/v1/schema/", public("yes")),
    Row("GET /api/v1/docs/", public("yes")),
    Row("GET /api/v1/nothing/", public(404)),
    # Oneself.
    Row("GET /api/v1/account/", r.ANYONE_READS),
    Row("GET /api/v1/me/", r.ANYONE_READS),
    Row("PUT /api/v1/me/", ONLY_MEMBER_HAS_THIS_PROFILE, PROFILE | KEYS),
    Row("PATCH /api/v1/me/", r.ANYONE_WRITES, KEYS),
    Row("PATCH /api/v1/me/", r.ADMIN_WRITES, MORE),
    Row("GET /api/v1/me/activity/", r.ANYONE_READS),
    Row("GET /api/v1/tokens/", r.ANYONE_READS),
    Row("POST /api/v1/tokens/", r.ANYONE_WRITES, {"name": "another"}),
    Row("GET /api/v1/tokens/{token}/", r.OWNER_READS),
    Row("DELETE /api/v1/tokens/{token}/", r.OWNER_WRITES),
    # Tenants.
    Row("GET /api/v1/tenants/", r.ANYONE_READS),
    Row("POST /api/v1/tenants/", r.ADMIN_WRITES, PERSON),
    Row("POST /api/v1/bulk/tenants/", r.ADMIN_WRITES, {"tenants": [PERSON]}),
    Row(f"GET {TENANT}", r.OWNER_READS),
    Row(f"PUT {TENANT}", r.OWNER_WRITES, PROFILE | KEYS),
    Row(f"PATCH {TENANT}", r.OWNER_WRITES, KEYS),
    Row(f"PATCH {TENANT}", r.ADMIN_WRITES_OWNER_SEES, KEYS | MORE),
    Row(f"PATCH {TENANT}", r.ADMIN_WRITES_OWNER_SEES, KEYS | {"workspaces": [{"name": "physics", "role": "manager"}]}),
    Row(f"DELETE {TENANT}", r.ADMIN_WRITES_OWNER_SEES),
    Row(f"POST {TENANT}suspend/", r.ADMIN_WRITES_OWNER_SEES),
    Row(f"POST {TENANT}rebind/", r.ADMIN_WRITES_OWNER_SEES),
    Row(f"POST {TENANT}resync/", r.ADMIN_WRITES_OWNER_SEES),
    Row("POST /api/v1/tenants/suspended/resume/", r.ADMIN_WRITES_UNSEEN),
    Row("POST /api/v1/tenants/deleted/restore/", r.ADMIN_WRITES_UNSEEN),
    Row("POST /api/v1/tenants/deleted/purge/", r.ADMIN_WRITES_UNSEEN),
    Row(f"GET {TENANT}personal-data/", rule(404, member="yes", admin="done")),  # an admin's export is audited
    Row("POST /api/v1/erasures/", r.ADMIN_WRITES, {"person": "deleted", "confirm": True}),
    Row(f"GET {TENANT}keys/", r.OWNER_READS),
    Row(f"POST {TENANT}keys/", r.OWNER_WRITES, {"key": make_key()}),
    Row(f"GET {TENANT}keys/{{key}}/", r.OWNER_READS),
    Row(f"DELETE {TENANT}keys/{{key}}/", r.OWNER_WRITES),
    Row("DELETE /api/v1/tenants/manager/keys/{key}/", rule(404)),
    Row(f"GET {TENANT}kubeconfig/", rule(404, member="done", admin="yes")),  # the first download is noted
    Row(f"POST {TENANT}cluster-tokens/", rule(404, member=503, admin=503)),
    Row(f"DELETE {TENANT}cluster-tokens/", r.OWNER_WRITES, given=with_cluster_tokens),
    Row(f"GET {TENANT}quota/", r.OWNER_READS),
    Row(f"GET {TENANT}namespaces/", r.OWNER_READS),
    Row(f"GET {TENANT}sandbox/", r.OWNER_READS),
    Row(f"PUT {TENANT}sandbox/", r.OWNER_WRITES, {"enabled": True}),
    Row(f"POST {TENANT}sandbox/reset/", rule(404, member="done", admin=403), {"confirm": True}, with_sandboxes),
    Row(f"GET {TENANT}authorized-keys/", r.ADMIN_READS),
    Row("GET /api/v1/authorized-keys/", r.ADMIN_READS),
    # Workspaces.
    Row("GET /api/v1/workspaces/", r.ANYONE_READS),
    Row("POST /api/v1/workspaces/", r.ADMIN_WRITES, COURSE | {"name": "new"}),
    Row(f"GET {PHYSICS}", r.ANYONE_READS),
    Row(f"PUT {PHYSICS}", r.MANAGER_WRITES, COURSE),
    Row(f"PUT {PHYSICS}", r.ADMIN_WRITES, COURSE | MORE),
    Row(f"PATCH {PHYSICS}", r.MANAGER_WRITES, {"autoEnroll": "immediate"}),
    Row(f"PATCH {PHYSICS}", r.ADMIN_WRITES, MORE),
    Row(f"DELETE {PHYSICS}", r.ADMIN_WRITES),
    Row(f"POST {PHYSICS}resync/", r.ADMIN_WRITES),
    Row("POST /api/v1/workspaces/gone/restore/", r.ADMIN_WRITES_UNSEEN),
    Row("POST /api/v1/workspaces/gone/purge/", r.ADMIN_WRITES_UNSEEN),
    Row(f"GET {PHYSICS}archive/", r.MANAGER_READS),
    Row(f"POST {PHYSICS}archive/", r.MANAGER_WRITES),
    Row("POST /api/v1/workspaces/ended/unarchive/", rule(404, member=403, manager="done", admin="done")),
    Row(f"GET {PHYSICS}new-term/", r.MANAGER_READS),
    Row(f"POST {PHYSICS}new-term/", r.MANAGER_WRITES, {"expectRemovals": 3}),
    # Who is in one.
    Row(f"POST {PHYSICS}join/", rule("done", candidate="yes", member="yes", manager="yes")),
    Row(f"POST {PHYSICS}leave/", rule("yes", candidate="done", member="done", manager="done")),
    Row("POST /api/v1/join/", rule("done", member="yes", manager="yes"), join_link),
    Row(f"GET {PHYSICS}members/", r.STAFF_READ),
    Row(f"GET {PHYSICS}members/member/", r.STAFF_READ | {"member": "yes"}),
    Row(f"PUT {PHYSICS}members/member/", r.MANAGER_WRITES_STAFF_SEE | {"member": 403}, {"role": "manager"}),
    Row(f"PUT {PHYSICS}members/member/", r.MANAGER_WRITES_STAFF_SEE | {"member": 403}, ASSISTS),
    Row(f"PUT {PHYSICS}members/assistant/", r.MANAGER_WRITES_STAFF_SEE, {"role": "manager"}),
    Row(f"PUT {PHYSICS}members/candidate/", r.MANAGER_WRITES_STAFF_SEE | {"candidate": 403}, {"role": "user"}),
    Row(f"PUT {PHYSICS}members/leaver/", r.MANAGER_WRITES_STAFF_SEE, {"role": "user"}),
    Row(f"DELETE {PHYSICS}members/member/", r.MANAGER_WRITES_STAFF_SEE | {"member": "done"}),
    Row(f"POST {PHYSICS}member-changes/", r.MANAGER_WRITES, {"action": "approve", "members": ["candidate"]}),
    Row(f"GET {PHYSICS}invitations/", r.STAFF_READ),
    Row(f"POST {PHYSICS}invitations/", r.MANAGER_WRITES, {"people": ["new@example.org"]}),
    Row(f"DELETE {PHYSICS}invitations/{{invitation}}/", r.MANAGER_WRITES_STAFF_SEE),
    Row("DELETE /api/v1/workspaces/art/invitations/{invitation}/", rule(404)),
    Row(f"GET {PHYSICS}blocks/", r.MANAGER_READS),
    Row(f"DELETE {PHYSICS}blocks/blocked/", r.MANAGER_WRITES_UNSEEN),
    Row(f"GET {PHYSICS}join-link/", r.MANAGER_READS),
    Row(f"POST {PHYSICS}join-link/", r.MANAGER_WRITES),
    Row(f"DELETE {PHYSICS}join-link/", r.MANAGER_WRITES),
    Row(f"GET {PHYSICS}roster/", r.STAFF_READ),
    Row(f"POST {PHYSICS}roster/", r.MANAGER_WRITES, roster_file),
    Row(f"POST {PHYSICS}roster/?dryRun=true", rule(403, manager="yes", admin="yes"), roster_file),
    Row(f"GET {PHYSICS}readiness/", r.STAFF_READ),
    Row(f"POST {PHYSICS}remind/", r.MANAGER_WRITES, {"to": ["invited"]}),
    Row(f"POST {PHYSICS}prepare/", r.MANAGER_WRITES),
    # Requests. The one in the addresses is the member's.
    Row("GET /api/v1/requests/", r.ANYONE_READS),
    Row("POST /api/v1/requests/", r.ANYONE_WRITES, MORE | {"kind": "workspace", "prettyName": "New", "reason": "Labs"}),
    Row(
        "POST /api/v1/requests/",
        rule(403, manager="done"),
        MORE | {"kind": "quota", "workspace": "physics", "reason": "Labs"},
    ),
    Row(f"GET {REQUEST}", r.OWNER_READS),
    Row(f"POST {REQUEST}preview/", rule(404, member=403, admin="yes")),
    Row(f"POST {REQUEST}approve/", r.ADMIN_WRITES_OWNER_SEES),
    Row(f"POST {REQUEST}decline/", r.ADMIN_WRITES_OWNER_SEES, {"answer": "Not this term."}),
    Row(f"POST {REQUEST}withdraw/", rule(404, member="done", admin=403)),  # an admin declines instead
    # Oversight.
    Row("GET /api/v1/audit/", r.ADMIN_READS),
    Row("GET /api/v1/holds/", r.ADMIN_READS),
    Row("POST /api/v1/holds/{hold}/release/", r.ADMIN_WRITES_UNSEEN, {"expectSubjects": 0}),
    Row("GET /api/v1/cleanup/", r.ADMIN_READS),
    Row("POST /api/v1/cleanup/", r.ADMIN_WRITES_UNSEEN, {"names": ["leaver"]}),
]
