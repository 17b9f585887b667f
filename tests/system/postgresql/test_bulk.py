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


INSERTING = r"""
from django.utils import timezone
from core import bulk
from core.audit.models import AuditEntry
from core.transactions import writing

bulk.ROWS_AT_ONCE = 2
now = timezone.now()
rows = [
    {"note": text, "at": now, "before": text, "after": {text: [now, 2**62, None]}}
    for text in ["it's 100%s", 'a "b" \\ \n é 🙂', "", "null", "12"]
]
with writing(dry_run=True):
    bulk.insert(AuditEntry, rows, actor="100%s", kind="together")
    for row in rows:
        AuditEntry.objects.create(**row, actor="100%s", kind="singly")
    found = AuditEntry.objects.order_by("pk").values("actor", "name", *rows[0])
    assert list(found.filter(kind="together")) == list(found.filter(kind="singly"))
    print(found.filter(kind="together").count())
"""


def test_rows_inserted_together_are_as_django_stores_each_and_in_order(site):
    assert site.python(INSERTING).strip() == "5"
