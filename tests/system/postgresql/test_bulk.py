"""Many rows are stored by one statement here, which SQLite never runs."""

import pytest

pytestmark = pytest.mark.xdist_group("database")

SCRIPT = r"""
from django.utils import timezone
from core import bulk
from core.sync.models import ManagedNamespace
from core.transactions import writing

bulk.ROWS_AT_ONCE = 2
texts, now = ["it's 100%s", 'a "b" \\ \n é 🙂', "", "null"], timezone.now()
names = ["blocker", "hard", "refusal_at", "enforced", "state"]
with writing(dry_run=True):
    rows = [ManagedNamespace.objects.create(name=f"bulk-{number}", refusal_at=now) for number in range(5)]
    for number, (row, text) in enumerate(zip(rows[:4], texts)):
        row.blocker, row.hard = text, [{text: [2**62, None]}, text, [], "12"][number]
        row.refusal_at, row.enforced = timezone.localtime() if number else None, bool(number % 2)
        row.state, row.refusal = ManagedNamespace.State.READY, "not asked for"
    bulk.update(rows[:4], names)
    stored = ManagedNamespace.objects.filter(name__startswith="bulk-").order_by("pk")
    assert list(stored.values(*names)) == [{name: getattr(row, name) for name in names} for row in rows]
    print(stored.filter(refusal="").count())
"""


def test_each_row_gets_exactly_its_own_values(site):
    assert site.python(SCRIPT).strip() == "5"
