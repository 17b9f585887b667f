"""Real dumps of PostgreSQL and real snapshots of etcd: a restore gives back nothing that was taken away."""

import textwrap
from datetime import timedelta

import pytest

from addons.pools.kinds import BUILD
from addons.pools.models import Pool
from core.actor import SHELL
from core.kube import kinds, metadata
from core.sync import brake, lifecycle, versions
from core.sync.models import Checkpoint, Hold, SeenVersion, UnpublishedChange
from portal.tokens import services as tokens
from tenants import services
from tenants.credentials import services as credentials
from tenants.enrolment import services as enrolment
from tenants.keys import authorized_keys
from tenants.manifests import TENANT
from tenants.models import Tenant
from tests.addons.pools.course import Course
from tests.addons.pools.factories import make_pool
from tests.factories import fresh, make_key, make_person, make_tenant, make_workspace, unique
from tests.servers.lab import Lab
from tests.servers.portal import Api
from tests.servers.waiting import wait_until
from tests.system import backups
from tests.system.people import accepted, add_tenant, add_workspace, query, synced
from tests.tenants.test_restored_database import sync
from workspaces.manifests import WORKSPACE
from workspaces.models import Workspace


@pytest.fixture(scope="module")
def site(start_portal):
    with start_portal(postgres=True, demo=False, keycloak=False) as portal:
        yield portal


@pytest.fixture(scope="module")
def own_cluster(start_cluster):
    with start_cluster() as cluster:
        yield cluster


@pytest.fixture
def lab(db, own_cluster, settings):
    return Lab(own_cluster, settings)


def stop(site):
    for process in site.stack.application.processes.values():
        process.kill()


def holds(site):
    return accepted(site.api.get("holds/"))["results"]


def token_of_first_sign_in(site, name):
    script = f"""
        from core.actor import SHELL
        from portal.tokens.services import issue
        from tests.factories import make_person
        print(issue(actor=SHELL, account=make_person("{name}"), name="old")[1])
    """
    return site.manage("shell", "--verbosity=0", "-c", textwrap.dedent(script)).stdout.strip()


def test_a_running_portal_puts_an_older_etcd_right(site, tmp_path):
    course, leaver, newcomer = add_workspace(site), unique("leaver"), unique("newcomer")
    add_tenant(site, leaver, workspaces=[{"name": course, "role": "user"}])
    synced(site, f"tenants/{leaver}/")
    backups.snapshot_etcd(site.cluster, tmp_path / "snapshot")
    accepted(site.api.delete(f"tenants/{leaver}/"))
    add_tenant(site, newcomer)
    synced(site, f"tenants/{leaver}/?deleted=true")
    synced(site, f"tenants/{newcomer}/")
    assert holds(site) == []

    backups.restore_etcd(site.cluster, tmp_path / "snapshot")
    wait_until(lambda: site.cluster.get(TENANT.path(leaver)) is None)
    wait_until(lambda: site.cluster.get(TENANT.path(newcomer))["status"]["ready"])
    assert synced(site, f"tenants/{leaver}/?deleted=true")["deletedAt"]
    assert [hold["reason"] for hold in holds(site)] == [brake.CLUSTER_RESTORED]
    site.manage("brake", "--release=purge")


def test_an_older_database_revives_no_token_link_or_invitation_and_loses_no_block(site, tmp_path):
    course, tom, purged = add_workspace(site), unique("tom"), unique("purged")
    path = f"workspaces/{course}/"
    for name in (tom, purged):
        add_tenant(site, name, workspaces=[{"name": course, "role": "manager"}])
    toms = Api(site.url, token_of_first_sign_in(site, tom))
    link = accepted(site.api.post(f"{path}join-link/", json={}))["url"]
    query(site, f"Invitation.objects.create(workspace=Workspace.objects.get(name='{course}'), username='eve')")
    for name in (tom, purged):
        synced(site, f"tenants/{name}/")
    backups.dump_database(site, tmp_path / "dump")

    accepted(site.api.delete(f"{path}join-link/"))
    accepted(site.api.delete(f"tokens/{accepted(toms.get('tokens/'))['results'][0]['id']}/"))
    accepted(site.api.post(f"{path}member-changes/", json={"action": "remove", "members": [tom], "block": True}))
    accepted(site.api.delete(f"tenants/{purged}/"))
    accepted(site.api.post(f"tenants/{purged}/purge/"))
    wait_until(lambda: site.api.get(f"tenants/{purged}/?deleted=true").status_code == 404)
    synced(site, f"tenants/{tom}/")
    stop(site)

    backups.restore_database(site, tmp_path / "dump")
    assert "The database is older than the cluster" in site.manage("plan").stdout
    told = site.manage("sync").stdout
    assert brake.CREDENTIALS_ENDED in told and f"tenant/{tom}: The cluster is newer" in told
    reissued = [site.manage("token", "create", "new", *user).stdout.strip() for user in ([], [f"--user={tom}"])]
    site.stack.application.start()
    assert [api.get("tenants/").status_code for api in (site.api, toms)] == [401, 401]

    site.api, toms = (Api(site.url, token) for token in reissued)
    assert toms.post("join/", json={"link": link}).status_code == 404
    new_link = accepted(site.api.post(f"{path}join-link/", json={}))["url"]
    assert toms.post("join/", json={"link": new_link}).status_code == 403
    assert [block["name"] for block in accepted(site.api.get(f"{path}blocks/"))["results"]] == [tom]
    assert accepted(site.api.get(f"{path}invitations/"))["results"] == []
    assert accepted(site.api.get(f"tenants/{purged}/?deleted=true"))["deletedAt"]
    assert site.cluster.get(TENANT.path(purged)) is None
    assert [hold["reason"] for hold in holds(site)] == [f"{brake.RESTORED} {brake.CREDENTIALS_ENDED}"]


def test_an_older_etcd_gives_nothing_back_and_costs_nobody_their_place(lab, settings, monkeypatch, tmp_path):
    settings.PORTAL_CLUSTER_URL = lab.cluster.url
    monkeypatch.setattr(credentials, "PASS_WAIT_SECONDS", 0)
    course, closed = (make_workspace(unique(name)) for name in ("course", "closed"))
    names = ("ada", "edited", "banned", "deleted", "purged", "expired", "returner", "kubectl")
    accounts = [make_person(unique(name), {course.name: "manager"}) for name in names]
    ada, edited, banned, deleted, purged, expired, returner, by_kubectl = people = [one.tenant for one in accounts]
    for tenant in people:
        services.update(actor=SHELL, tenant=tenant, changes={"publicKeys": [make_key()]})
    cluster_tokens = [credentials.issue_token(actor=SHELL, tenant=one)["users"][0]["user"] for one in (ada, purged)]
    secret = tokens.issue(actor=SHELL, account=accounts[0], name="kept")[1]
    lab.settle()
    for tenant in (expired, returner):
        lifecycle.delete(actor=SHELL, row=tenant)
    work = [lab.leave_work(tenant.personal.name) for tenant in (ada, deleted, purged, returner)]
    lab.settle()

    paths = [kinds.POD.path(namespace=tenant.personal.name) for tenant in (ada, purged)]
    purged_namespaces = [purged.personal.name, closed.namespace.name]

    def cluster_answers():
        return [lab.cluster.request("GET", path, **user).ok for path, user in zip(paths, cluster_tokens, strict=True)]

    wait_until(lambda: cluster_answers() == [True, True])
    backups.snapshot_etcd(lab.cluster, tmp_path / "snapshot")

    services.update(actor=SHELL, tenant=ada, changes={"publicKeys": []})
    enrolment.remove(actor=SHELL, tenant=ada, workspace_name=course.name)
    credentials.revoke_tokens(actor=SHELL, tenant=ada)
    lab.edit(edited.name, publicKeys=[])
    lab.cluster.delete(TENANT.path(by_kubectl.name))
    services.suspend(actor=SHELL, tenant=banned)
    lifecycle.restore(actor=SHELL, row=returner)
    for row in (deleted, purged, expired, closed):
        lifecycle.delete(actor=SHELL, row=row)
    for row in (purged, expired, closed):
        lifecycle.purge(actor=SHELL, row=row)
    new_course = make_workspace(unique("new"))
    newcomer = make_tenant(unique("newcomer"), workspaces=[{"name": new_course.name, "role": "manager"}])
    lab.sync()
    successor = services.create(
        actor=SHELL,
        name=unique("successor"),
        username=purged.username,
        fields={"firstName": "New", "lastName": "Person", "email": "new@example.org"},
    )
    lab.settle()
    served = authorized_keys.served(actor=SHELL)
    assert not Hold.objects.exists()

    backups.restore_etcd(lab.cluster, tmp_path / "snapshot")
    wait_until(lambda: cluster_answers() == [True, True])
    assert f"delete Tenant {deleted.name} (the cluster is older than the database)" in lab.plan()
    lab.sync()
    lab.sync()
    brake.review_purges()
    lab.settle()

    active = {tenant.name for tenant in Tenant.objects.all() if tenant.active}
    assert active == {one.name for one in (ada, edited, returner, newcomer, successor)}
    assert authorized_keys.served(actor=SHELL) == served and served.split()[2::3] == [returner.name]
    assert [lab.tenant(one.name) for one in (deleted, purged, expired, by_kubectl)] == [None] * 4
    assert (lab.tenant(ada.name)["spec"]["workspaces"], lab.tenant(edited.name)["spec"]["publicKeys"]) == ([], [])
    assert metadata.SUSPENDED_AT in kinds.annotations_of(lab.tenant(banned.name))
    assert all(fresh(one).ready for one in (returner, newcomer, successor))
    assert lab.get(WORKSPACE, closed.name) is None and Workspace.objects.get(name=new_course.name).ready
    wait_until(lambda: cluster_answers() == [False, False])
    for tenant in (banned, deleted, purged, by_kubectl):
        for namespace in (Tenant.objects.get(name=tenant.name).personal.name, course.namespace.name):
            wait_until(lambda who=tenant.username, where=namespace: not lab.may(who, "get", "pods", where))
    assert tokens.find(secret) and all(is_there() for is_there in work) and lab.plan() == []

    hold = Hold.objects.get()
    assert hold.reason == brake.CLUSTER_RESTORED
    assert hold.subjects == sorted(str(row.owner) for row in (purged, expired, closed))
    brake.release(actor=SHELL, action="purge")
    brake.review_purges()
    sync()
    wait_until(lambda: not any(map(lab.is_alive, purged_namespaces)))
    assert work[0]() and work[1]()


def test_the_checkpoint_alone_shows_that_what_is_new_was_lost_and_not_deleted(lab, tmp_path):
    make_tenant(unique("ada"))
    sync()
    backups.snapshot_etcd(lab.cluster, tmp_path / "snapshot")
    course, banned = make_workspace(unique("new")), make_tenant(unique("banned"))
    services.suspend(actor=SHELL, tenant=banned)  # before it has a namespace, or anything else
    sync()

    backups.restore_etcd(lab.cluster, tmp_path / "snapshot")
    assert f"tenant/{banned.name}: The cluster is older than the database. Its CR and namespaces are made" in sync()
    assert Workspace.objects.get(name=course.name).ready and not fresh(banned).deleted_at
    assert metadata.SUSPENDED_AT in kinds.annotations_of(lab.tenant(banned.name))

    lab.cluster.delete(TENANT.path(banned.name))
    sync()
    assert fresh(banned).deleted_at


def test_an_older_etcd_undoes_no_deletion_or_purge_from_before_uids_were_kept(lab, monkeypatch, tmp_path):
    monkeypatch.setattr(versions, "CLOCK_SKEW", timedelta(0))
    deleted, purged = people = [make_tenant(unique(name), publicKeys=[make_key()]) for name in ("deleted", "purged")]
    lab.settle()
    backups.snapshot_etcd(lab.cluster, tmp_path / "snapshot")
    for tenant in people:
        lifecycle.delete(actor=SHELL, row=tenant)
    lifecycle.purge(actor=SHELL, row=purged)
    lab.settle()
    for model in (Checkpoint, SeenVersion, UnpublishedChange):  # as the migration leaves them
        model.objects.all().delete()

    backups.restore_etcd(lab.cluster, tmp_path / "snapshot")
    sync()
    assert [tenant.active for tenant in Tenant.objects.all()] == [False, False]
    assert lab.tenant(deleted.name) is None and lab.tenant(purged.name) is None
    assert Hold.objects.get().reason == brake.CLUSTER_RESTORED


def test_an_older_etcd_undoes_no_change_to_pools(lab, tmp_path):
    course = Course(lab)

    def specs():
        pools = lab.cluster.get(BUILD.path(namespace=course.namespace))["items"]
        return {kinds.name_of(pool): pool["spec"] for pool in pools}

    def delete(name):
        lab.cluster.delete(BUILD.path(name, course.namespace))
        sync()

    for name in ("shell", "deleted", "replaced"):
        make_pool(course.workspace, name, standingBy=0, max=1)
    lab.settle()
    sync()
    backups.snapshot_etcd(lab.cluster, tmp_path / "snapshot")
    course.edit(max=2)
    for name in ("deleted", "replaced"):
        delete(name)
    for name in ("new", "replaced"):
        make_pool(course.workspace, name, standingBy=0, max=3)
    sync()
    before = specs()

    backups.restore_etcd(lab.cluster, tmp_path / "snapshot")
    assert specs() != before
    sync()
    assert specs() == before == {pool.name: pool.spec for pool in Pool.objects.all()}

    course.edit(max=1)
    delete("new")
    assert {pool.name: pool.spec["max"] for pool in Pool.objects.all()} == {"shell": 1, "replaced": 3}
