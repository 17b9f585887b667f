"""Who may do what in the capacity add-on, which only admins see."""

from addons.capacity.crossplane.managed import PAUSED
from addons.capacity.models import CapacityProviders, NodePool
from tests.addons.capacity.samples import batch_spec, make_nodes, make_row, pool_spec
from tests.portal.permissions import rules as r
from tests.portal.permissions.admin import NOT_EVEN_AN_ADMIN
from tests.portal.permissions.rules import Row

API = "/api/v1/capacity/"
POOLS, BATCHES = f"{API}nodepools/", f"{API}clustercapacityproviders/"


def with_a_cloud():
    make_nodes(1, pool="one")
    for model, spec in ((NodePool, pool_spec()), (CapacityProviders, batch_spec())):
        make_row(model, "one", spec, pk=1)
        make_row(model, "paused", spec, pk=2, **{PAUSED: "true"})
        model.objects.create(pk=3, name="unsent", edit={"metadata": {"name": "unsent"}, "spec": spec})
    return True


def reads(address):
    return Row(f"GET {address}", r.ADMIN_READS, given=with_a_cloud)


def writes(request, body=None):
    return Row(request, r.ADMIN_WRITES_UNSEEN, body, with_a_cloud)


def form(address, **typed):
    return [reads(address), writes(f"POST {address}", lambda campus, address: campus.form(address) | typed)]


def rows_of(api, pages, screen, spec, **place):
    return [
        *map(reads, (api, f"{api}one/", pages, f"{pages}one/", screen, f"{screen}1/change/")),
        writes(f"POST {api}", {"name": "new", "spec": spec}),
        writes(f"PATCH {api}one/", {"paused": True}),
        writes(f"POST {api}unsent/withdraw/"),
        writes(f"POST {pages}one/", {"action": "pause"}),
        *form(f"{pages}_new/?adopt", name="new", **place),
        *form(f"{pages}one/edit/", deletionPolicy="Orphan"),
        *form(f"{screen}do/pause/?id=1"),
        *form(f"{screen}do/resume/?id=2"),
        *(
            Row(request, NOT_EVEN_AN_ADMIN, given=with_a_cloud)
            for request in (f"GET {screen}add/", f"POST {screen}add/", f"POST {screen}1/change/")
        ),
    ]


ROWS = [
    *(reads(root + rest) for root in (API, "/capacity/") for rest in ("", "plan/", "fit/?students=1&workspace=art")),
    *rows_of(POOLS, "/capacity/node-pools/", "/admin/capacity/nodepool/", pool_spec(), location="us-west1"),
    reads(f"{POOLS}one/recommendation/"),
    writes(f"POST {POOLS}one/recommendation/", {"cap": 1, "minNodeCount": 1, "maxNodeCount": 1}),
    *form("/capacity/node-pools/one/recommendation/"),
    *rows_of(
        BATCHES,
        "/capacity/batch/",
        "/admin/capacity/capacityproviders/",
        batch_spec(clusterName="new"),
        clusterName="new",
        region="eu-south-1",
    ),
    reads(f"{BATCHES}one/split/?tasks=10"),
]
