from addons.pools.models import Claim, Pool
from core.actor import SHELL
from core.sync import engine, queue
from tenants.enrolment import services as enrolment
from tests.factories import make_person, unique
from tests.tenants.test_recovery import forgotten


def test_a_claimed_server_keeps_running_until_its_holders_membership_is_read_back(course):
    account = make_person(unique("late"))
    course.open(standingBy=1, max=1)
    course.warm()
    with forgotten():
        enrolment.set_role(actor=SHELL, tenant=account.tenant, workspace_name=course.workspace.name, role="user")
        course.lab.settle()
        server = course.claim(account).server_name

    queue.mark_due(Pool.objects.all())
    engine.reconcile("pool", course.pool.pk)  # the worst order: before anything has noticed the restore
    assert course.named("Active") == [server]
    course.sync()
    assert course.named("Active") == [server]
    assert Claim.objects.get(ended_at=None).tenant == account.tenant
