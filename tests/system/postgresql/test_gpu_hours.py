"""The review of GPU hours asks inside JSON, and stores many rows by one statement."""

import pytest

pytestmark = pytest.mark.xdist_group("database")

SCRIPT = """
from addons.pools.services.claim_endings import out_of_gpu_hours
from core.sync.models import ManagedNamespace
from core.transactions import writing
from tenants.models import Tenant
from tests.factories import make_person
from tests.teaching.gpu_hours.week import gpu_course, observe, review, set_hours

def count():
    without = ManagedNamespace.objects.exclude(no_gpu_until=None)
    return Tenant.objects.filter(gpu_week__isnull=False).count(), without.count()

with writing(dry_run=True):
    course = gpu_course(10)
    people = [make_person(name, {course.name: "user"}).tenant for name in ("gia", "hal")]
    assert observe(people[0], used=2.5, held=1).left == 7.5 and count() == (2, 0)
    assert observe(people[0], used=10, held=1).stop_at and count() == (2, 2) and out_of_gpu_hours() == []
    set_hours(course, None)
    print(review(people[0]), *count())
"""


def test_gpus_go_at_zero_and_come_back_without_the_limit(site):
    assert site.python(SCRIPT).strip() == "None 0 0"
