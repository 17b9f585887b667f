"""Who may open `member`'s Service `web`. The gateway's own questions take no session."""

from addons.apps.gateway.models import Target
from core.sync.models import ManagedNamespace
from tests.portal.permissions import rules as r
from tests.portal.permissions.rules import Row, rule


def with_target():
    ManagedNamespace.objects.update(state="ready", uid="1")
    home = ManagedNamespace.objects.get(name="tenant-member")
    return Target.objects.create(label="web-80-0", namespace=home, service="web", port=80)


_CELLS = [
    ("GET /open/tenant-member/web/81/", rule(404, member="done")),
    ("GET /open/web-80-0/", rule(404, member="yes")),
    (f"GET /open/web-80-0/?state={'0' * 64}", rule(404, member="done")),
    ("POST /gateway/redeem/", r.public("yes"), {"label": "web-80-0", "code": "a" * 43, "state": "a" * 43}),
    ("POST /gateway/check/", r.public("yes"), {"label": "web-80-0", "cookie": "a" * 43}),
]
ROWS = [Row(*cells, given=with_target) for cells in _CELLS]
