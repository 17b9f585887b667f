from core.actor import SHELL
from core.kube import echoes, marks
from core.kube.kinds import NAMESPACE
from core.sync import queue
from core.sync.watcher import Watcher
from tenants import services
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


def test_our_own_writes_are_known_by_sight_and_nobody_elses_are(lab):
    tenant = make_tenant(unique("echo"))
    lab.settle()

    def is_echo(kind, name, change):
        before = lab.get(kind, name)
        change()
        after = lab.get(kind, name)
        assert after != before
        return echoes.is_echo(echoes.writers(after), before | {"metadata": _kept(before)}, after)

    def rename():
        services.update(actor=SHELL, tenant=tenant, changes={"lastName": "Rossi"})
        lab.settle()

    def label(value):
        return lambda: lab.patch(NAMESPACE, tenant.personal.name, {"metadata": {"labels": {marks.TYPE: value}}})

    assert is_echo(TENANT, tenant.name, rename)
    assert not is_echo(NAMESPACE, tenant.personal.name, label(None))
    assert not is_echo(NAMESPACE, tenant.personal.name, label("other"))


def _kept(item):
    return {key: value for key, value in item["metadata"].items() if key != "managedFields"}
