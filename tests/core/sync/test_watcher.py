from core.actor import SHELL
from core.kube import metadata, own_writes
from core.kube.client import Client
from core.kube.kinds import NAMESPACE, ROLE_BINDING
from core.sync import drift, queue
from core.sync.watcher import Watcher
from tenants import services
from tenants.manifests import TENANT
from tests.factories import fresh, make_tenant, make_workspace, unique
from tests.servers.waiting import wait_until


def test_a_kubectl_edit_takes_its_row_out_of_the_backlog(lab):
    edited, other = make_tenant(unique("ada")), make_tenant(unique("bob"))
    lab.settle()
    for tenant in (edited, other):
        queue.touch(tenant, bulk=True)
    watcher = Watcher()
    watcher.start()
    try:
        wait_until(lambda: watcher.cache.get(TENANT, edited.name))
        lab.edit(edited.name, lastName="Rossi")
        wait_until(lambda: watcher.check() or fresh(edited).urgent)
    finally:
        watcher.stopping.set()
    assert not fresh(other).urgent


def test_our_own_writes_are_known_by_sight_and_nobody_elses_are(lab):
    tenant = make_tenant(unique("echo"))
    lab.settle()

    def is_own_write(kind, name, change):
        before = lab.get(kind, name)
        change()
        after = lab.get(kind, name)
        assert after != before
        return own_writes.is_own_write(own_writes.writers(after), before | {"metadata": _kept(before)}, after)

    def rename():
        services.update(actor=SHELL, tenant=tenant, changes={"lastName": "Rossi"})
        lab.settle()

    def label(value):
        return lambda: lab.patch(NAMESPACE, tenant.personal.name, {"metadata": {"labels": {metadata.TYPE: value}}})

    assert is_own_write(TENANT, tenant.name, rename)
    assert not is_own_write(NAMESPACE, tenant.personal.name, label(None))
    assert not is_own_write(NAMESPACE, tenant.personal.name, label("other"))


def test_a_managers_binding_that_shows_up_after_its_revocation_is_not_taken_for_our_own(lab, monkeypatch):
    course = make_workspace(unique("course"))
    lab.settle()
    manager = make_tenant(unique("late"), workspaces=[{"name": course.name, "role": "manager"}])
    lab.settle()
    place = (f"manager-{manager.name}", course.namespace.name)
    with monkeypatch.context() as lagging:
        lagging.setattr(Client, "owned", lambda *_: [])
        services.update(actor=SHELL, tenant=manager, changes={"workspaces": []})
        lab.settle()

    monkeypatch.setattr(Watcher, "_untried", False)
    looking = Watcher()
    looking.cache = drift.snapshot(Client())
    looking.cache.drop(ROLE_BINDING, *reversed(place))
    looking.see(ROLE_BINDING, lab.get(ROLE_BINDING, *place), deleted=False)
    wait_until(lambda: looking.check() or fresh(manager).pending)
    lab.settle()
    assert not lab.get(ROLE_BINDING, *place)


def _kept(item):
    return {key: value for key, value in item["metadata"].items() if key != "managedFields"}
