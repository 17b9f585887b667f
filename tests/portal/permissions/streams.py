"""Who is handed a ticket for a terminal, a log or a download. tests/tenants/streams/ shows what one opens."""

from tests.portal.permissions.campus import with_sandboxes
from tests.portal.permissions.rules import Row, public, rule

SPACE = "/workloads/tenant-member/"
ONLY_OWN = rule(404, member="yes")

ROWS = [
    Row(f"GET {SPACE}pods/web-0/terminal/", ONLY_OWN, given=with_sandboxes),
    Row(f"GET {SPACE}pods/web-0/log/follow/", ONLY_OWN, given=with_sandboxes),
    Row(f"GET {SPACE}pods/web-0/log/download/", ONLY_OWN, given=with_sandboxes),
    Row(f"GET {SPACE}volumes/home/download/", ONLY_OWN, given=with_sandboxes),
    Row("GET /downloads/failed/", rule("told")),
    Row("GET /streams/download", public(503)),  # there is no streams process here
]
