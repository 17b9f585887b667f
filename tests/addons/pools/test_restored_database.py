from addons.pools.kinds import BUILD
from addons.pools.models import Claim, Pool
from core.actor import SHELL
from core.kube import kinds
from core.sync import checkpoint, engine, queue
from core.sync.models import Hold
from tenants.enrolment import services as enrolment
from tests.factories import make_person, unique
from tests.tenants.test_recovery import forgotten
from tests.tenants.test_restored_database import sync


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


def test_a_pool_that_is_deleted_after_the_checkpoint_was_lost_stays_deleted(course, settings):
    course.open(standingBy=0, max=1)
    sync()
    assert course.lab.cluster.delete(kinds.CONFIG_MAP.path(checkpoint.name(), settings.PORTAL_TOKEN_NAMESPACE))
    sync()
    assert course.lab.cluster.delete(BUILD.path(course.pool.name, course.namespace))
    sync()
    assert not Pool.objects.exists() and not Hold.objects.exists()
