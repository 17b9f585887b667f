"""The personal drive."""

import pytest

from core.actor import SHELL
from core.kube import kinds, metadata
from core.kube.client import Client
from core.kube.kinds import annotations_of, uid_of
from core.kube.rest import KubeError
from core.sync import lifecycle
from core.sync.models import IssuedSpec, ManagedNamespace
from tenants import drive
from tenants.accounts import services as accounts
from tenants.accounts import sign_in
from tenants.models import Account, Tenant
from tests.factories import fresh, identity, make_person, unique
from tests.servers.waiting import wait_until
from tests.takeover.layout import DRIVES, claim_spec, rook

pytestmark = pytest.mark.xdist_group("takeover")  # one control plane for all these files
PORTAL = "system:serviceaccount:portal-system:tenant-portal"


def lose_database():
    for model in (Account, Tenant, ManagedNamespace, IssuedSpec):
        model.objects.all().delete()


def test_a_drive_is_made_once_and_kept_until_the_purge(site, settings):
    site.configure(crownlabs=False)
    ada, bob = (make_person(unique(name)).tenant for name in ("ada", "bob"))
    foreign = site.make(kinds.CLAIM, kinds.CLAIM.new(f"{bob.name}-drive", DRIVES, spec=claim_spec()))
    site.converge()
    name, home = f"{ada.name}-drive", ada.personal.name
    made = site.get(kinds.CLAIM, name, DRIVES)
    assert made["spec"].items() >= claim_spec().items() and site.drive_info(home) is None
    assert site.tenant(ada.name)["status"]["ready"]
    (bobs,) = Client().owned(kinds.CLAIM, bob.owner, DRIVES)
    assert uid_of(bobs) != uid_of(foreign)
    assert metadata.OWNER not in annotations_of(site.get(kinds.CLAIM, f"{bob.name}-drive", DRIVES))

    site.provision(name, rook("/volumes/1"))
    site.provision(kinds.name_of(bobs), {"hostPath": {"path": "/srv/drives"}})
    settings.PORTAL_DRIVE_CLASS, settings.PORTAL_DRIVE_SIZE = "another", "500Mi"
    accounts.rebind(actor=SHELL, tenant=ada)
    sign_in.sign_in(identity(ada.username, sub="a-new-account"))
    site.converge()
    site.patch(kinds.SECRET, "mydrive-info", {"stringData": {"path": "/volumes/2"}}, home)
    site.converge()
    assert site.drive_info(home) == {"server-name": "nfs.rook-ceph", "path": "/volumes/1"}
    assert site.tenant(bob.name)["status"]["ready"] and site.drive_info(bob.personal.name) is None
    assert annotations_of(site.get(kinds.CLAIM, kinds.name_of(bobs), DRIVES))[metadata.PROBLEM] == drive.NOT_NFS

    lifecycle.delete(actor=SHELL, row=ada)
    site.converge()
    lose_database()
    site.converge()
    ada = Tenant.objects.get(name=ada.name)
    assert ada.purge_after and uid_of(site.get(kinds.CLAIM, name, DRIVES)) == uid_of(made)
    lifecycle.purge(actor=SHELL, row=ada)
    site.attempt()
    wait_until(lambda: site.get(kinds.CLAIM, name, DRIVES) is None)
    assert site.lost() == set()

    assert not site.may(PORTAL, "get", "secrets", home, name="other") and not site.may(PORTAL, "list", "secrets")
    assert not site.may(PORTAL, "delete", "persistentvolumeclaims", bob.personal.name)
    token = {"type": "kubernetes.io/service-account-token", "annotations": {"kubernetes.io/service-account.name": "x"}}
    for item in (
        kinds.SECRET.new("other", bob.personal.name),
        kinds.SECRET.new("mydrive-info", bob.personal.name, **token),
        kinds.SECRET.new("mydrive-info", "kube-system"),
    ):
        with pytest.raises(KubeError, match="The portal may"):
            Client().create(kinds.SECRET, item)


def test_a_first_reconcile_finds_a_drive_that_was_left_under_another_name(site):
    site.configure(crownlabs=False)
    owner = metadata.Owner("tenant", unique("ada"))
    marks = {"labels": owner.labels, "annotations": owner.annotations}
    left = site.cluster.post(
        kinds.CLAIM.path(namespace=DRIVES), kinds.CLAIM.new(f"drive-{owner.name}", DRIVES, spec=claim_spec(), **marks)
    )
    site.apply(site.tenant_file(owner.name))
    site.converge()
    assert site.tenant(owner.name)["status"]["ready"] and not site.get(kinds.CLAIM, f"{owner.name}-drive", DRIVES)
    assert metadata.OWNER_SINCE in annotations_of(site.get(kinds.CLAIM, kinds.name_of(left), DRIVES))


def test_a_drive_that_was_left_behind_is_not_given_to_a_namesake(db):
    first = make_person("ada").tenant
    left = drive.claim(fresh(first), "ada-drive")
    lose_database()
    assert drive.is_theirs(make_person("ada").tenant, left)
    lose_database()
    assert not drive.is_theirs(make_person("ada", sub="somebody-else").tenant, left)


@pytest.mark.parametrize(
    ("source", "address"),
    [
        (rook("/one"), ("nfs.rook-ceph", "/one")),
        ({"csi": {"volumeAttributes": {"server": "nas", "share": "/all/", "subDir": "one"}}}, ("nas", "/all/one")),
        (rook("/one", "nfs.example.org"), ("nfs.example.org", "/one")),
        (rook("/one", "10.96.0.7"), ("10.96.0.7", "/one")),
        (rook("/one", "fd00::7"), ("fd00::7", "/one")),
        ({"nfs": {"server": "nas", "path": "/one"}}, ("nas", "/one")),
        ({"csi": {"driver": "cephfs"}}, None),
        ({"hostPath": {"path": "/one"}}, None),
    ],
)
def test_the_address_comes_from_any_nfs_volume_and_from_no_other(source, address):
    assert drive.address({"spec": source}) == address


@pytest.mark.parametrize("source", [rook("/one"), {"nfs": {"server": "nas", "path": "/one"}}])
def test_a_site_can_name_the_server_as_its_nodes_know_it(settings, source):
    settings.PORTAL_DRIVE_SERVER = "10.96.0.7"
    assert drive.address({"spec": source}) == ("10.96.0.7", "/one")
