from core.sync import queue
from core.sync.watcher import Watcher
from tenants.manifests import TENANT
from tests.factories import fresh, make_tenant, unique
from tests.servers.waiting import wait_until


def test_a_kubectl_edit_takes_its_row_out_of_the_backlog(lab):
    edited, other = make_tenant(unique("ada")), make_tenant(unique("bob"))
    lab.settle()
    for tenant in (edited, other):
        queue.touch(tenant, bulk=True)
    watcher = Watcher()
    watcher.start()
    try:
        wait_until(lambda: watcher.mirror.get(TENANT, edited.name))
        lab.edit(edited.name, lastName="Rossi")
        wait_until(lambda: watcher.judge() or fresh(edited).urgent)
    finally:
        watcher.stopping.set()
    assert not fresh(other).urgent
