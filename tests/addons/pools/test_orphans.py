"""`kubectl delete --cascade=orphan`, with the cluster's real garbage collector. The portal is as good as down."""

import pytest

from addons.pools import kinds
from addons.pools.models import Claim, Pool
from addons.pools.reconciler.orphans import KINDS
from addons.pools.reconciler.pools import PoolReconciler
from core.actor import SHELL
from core.kube.kinds import POD, annotations_of
from core.sync import queue
from tenants.keys import services as keys
from tests.addons.pools.factories import template
from tests.factories import make_key
from tests.servers.waiting import wait_until


@pytest.fixture
def held(course):
    """The name of a server that has its holder's key. Another stands by."""
    ada = course.person()
    keys.add(actor=SHELL, tenant=ada.tenant, key=make_key())
    course.open(standingBy=2, max=2)
    course.warm()
    return course.claim(ada).server_name


def orphan(course, *targets):
    course.cluster.kubectl("-n", course.namespace, "delete", "--cascade=orphan", *targets)


def remains(course):
    return {kind.name: list(items) for kind in KINDS if (items := course.all(kind))}


def test_an_orphaned_pod_and_service_go_and_the_other_servers_stay(course, held):
    (other,) = course.named("StandingBy")
    orphan(course, f"gs/{held}")
    pod = course.get(POD, held)
    assert kinds.is_orphan(pod) and kinds.AUTHORIZED_KEYS in annotations_of(pod)
    PoolReconciler().notice(POD, pod, deleted=False)
    course.lab.settle()
    for kind in (POD, kinds.SERVICE):
        assert held not in course.all(kind) and other in course.all(kind)
    assert Claim.objects.get().ending == "lost" and course.states() == (1, 0, 1, 0)


def test_an_orphaned_pool_leaves_nothing_but_what_is_a_managers_own(course, held):
    own = {"metadata": {"name": "own", "labels": {kinds.POOL: "shell"}}, "spec": {"ports": [{"port": 80}]}}
    course.cluster.post(kinds.SERVICE.path(namespace=course.namespace), own)
    orphan(course, "gsb/shell")
    orphan(course, f"gs/{held}")
    assert len(course.all(POD)) == 2
    course.lab.sync()
    assert remains(course) == {"Service": ["own"]}
    assert Claim.objects.get().ending == "poolDeleted" and not Pool.objects.exists()


def test_a_pod_is_found_with_no_row_and_no_role_left_and_its_service_with_the_next_pool(course, held):
    orphan(course, "gsb/shell")
    orphan(course, f"gs/{held}")
    Pool.objects.all().delete()
    queue.touch(course.workspace)
    course.lab.settle()
    course.lab.sync()
    wait_until(lambda: remains(course) == {"Service": [held]})

    course.name = "next"
    course.open(standingBy=0, max=1, template=template())
    course.lab.sync()
    assert not course.get(kinds.SERVICE, held)
