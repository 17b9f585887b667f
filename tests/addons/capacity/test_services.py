from datetime import timedelta
from fractions import Fraction

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from addons.capacity import checks, services
from addons.capacity.models import NodePool
from addons.hooks import Booking
from core import bulk
from core.actor import SHELL
from core.errors import Refused
from core.sync.models import ManagedNamespace
from tenants import services as tenants
from tenants.enrolment.models import Membership
from tenants.models import Tenant
from tests.addons.capacity.samples import load, make_nodes, make_row, pool_spec
from tests.factories import make_person, make_tenant, make_workspace, quota
from tests.pages import text_of
from workspaces.models import Workspace

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _workspaces_need_nothing_themselves(settings, bookings):
    settings.PORTAL_WORKSPACE_QUOTA = {}


def use(namespace, cpu, pods=1):
    used = {"requests.cpu": str(cpu), "limits.cpu": "99", "requests.memory": "0", "pods": str(pods)}
    ManagedNamespace.objects.filter(name=namespace).update(used=used)


def booking(workspace, pods, first_hour=None, last_hour=None):
    start, end = (
        hour and timezone.now().replace(minute=0, second=0, microsecond=0) + timedelta(hours=hour)
        for hour in (first_hour, last_hour)
    )
    return Booking(workspace, "pool", pods, 0, Fraction(1), Fraction(2**30), start, end)


def demand():
    return services.report(actor=SHELL).demand


def cores(part):
    return {row.name or row.label: getattr(row, part).cpu / 1000 for row in demand().rows}


def test_a_person_in_two_workspaces_counts_once_and_under_the_cap(settings):
    settings.PORTAL_CAP_CPU = "6"
    make_workspace("art", quota=quota("2"))
    make_workspace("physics", "withApproval", quota=quota("6"))
    make_person("ada", {"art": "user", "physics": "manager"})
    make_person("bob", {"art": "user", "physics": "candidate"})
    use("tenant-ada", 4)
    assert cores("promised") == {"art": 1.5 + 2, "physics": 4.5}
    assert cores("used") == {"art": 1, "physics": 3}
    assert (demand().promised.cpu, demand().used) == (8000, load(4, 0, 1))


def test_what_belongs_to_no_workspace_has_its_own_row():
    make_workspace("art")
    member = [{"name": "art", "role": "user"}]
    make_tenant("thesis", workspaces=member, quota=quota("30"), createSandbox=True)
    tenants.suspend(actor=SHELL, tenant=make_tenant("away", workspaces=member, createSandbox=True))
    use("tenant-away", 1)
    use("sandbox-thesis", "500m")
    assert cores("promised") == {"art": 0, "Personal quotas": 30, "Sandboxes": 4, "In no workspace": 0}
    assert cores("used") == {"art": 0, "Personal quotas": 0, "Sandboxes": 0.5, "In no workspace": 1}


def test_bookings_add_up_only_where_they_overlap_and_running_servers_count_once(bookings):
    make_workspace("art")
    make_workspace("physics")
    bookings += [booking("art", 5), booking("art", 20, 2, 4), booking("physics", 30, 4, 6)]
    bookings += [booking("physics", 99, -3, -1), booking("physics", 99, 24 * 20, 24 * 21)]
    use("workspace-art", 5, pods=5)
    assert cores("booked") == {"art": 25, "physics": 30}
    assert (demand().booked.cpu, demand().needed.cpu) == (35_000, 35_000)


def test_a_lab_must_fit_beside_others_usage_and_their_bookings_at_that_time(bookings):
    make_nodes(4, others=load(2))
    make_nodes(9, stem="gpu", obstacle="cordoned")
    for name in ("art", "physics"):
        make_workspace(name)
        make_person(f"{name}-student", {name: "user"})
        use(f"tenant-{name}-student", 2)
    bookings += [booking("art", 10, 5, 7), booking("physics", 10, 5, 7)]

    def ask(**more):
        found = services.lab_fits(actor=SHELL, question={"students": 11, "workspace": "physics", **more})
        return found.fits, found.seats, found.limit, found.more_nodes

    assert ask() == (True, 11, "cpu", 0)
    assert ask(startsAt=timezone.now() + timedelta(hours=5)) == (False, 6, "cpu", 2)
    assert ask(cpu="100m", memory="16Gi") == (False, 8, "memory", 2)


@pytest.mark.parametrize(
    ("question", "field", "words"),
    [
        ({"students": 0}, "students", "from 1 to 100000"),
        ({"memory": "4gb"}, "memory", "Did you mean `4G`"),
        ({"cpu": "0"}, "cpu", "more than 0"),
        ({"cpu": ""}, "cpu", "choose a workspace"),
        ({"workspace": "nowhere"}, "workspace", "no workspace `nowhere`"),
        ({"startsAt": "2001-01-01T00:00:00Z"}, "startsAt", "is over"),
    ],
)
def test_a_bad_question_is_refused_by_its_field(question, field, words):
    with pytest.raises(Refused, match=words) as refused:
        services.lab_fits(actor=SHELL, question={"students": 5, "cpu": "1", "memory": "1Gi"} | question)
    assert refused.value.field == field


def test_other_nodes_relieve_a_pool_only_if_its_own_can_be_told_from_them(bookings):
    make_workspace("art")
    bookings.append(booking("art", 70))
    make_nodes(2, pool="labs", machine="Standard_DS2_v2", others=load(1), daemons=load(1))
    make_nodes(1, load(35, 64, 110), stem="big")

    def minimum(name, changes=None):
        pool = make_row(NodePool, name, pool_spec(changes))
        return services.plan(actor=SHELL, question={}, pool=pool).recommendation.minimum

    assert minimum("labs") == 5
    assert minimum("new") == 10
    assert minimum("narrow", {"maxPodsConstraint[0].maxPodsPerNode": 5}) == 14
    with pytest.raises(Refused, match="Say what one offers"):
        minimum("unseen", {"config[0].vmSize": "Standard_D64_v5"})


def test_a_setting_out_of_range_is_named(settings):
    settings.PORTAL_CAPACITY_CONCURRENCY = 0
    assert [error.msg for error in checks.settings_are_usable()] == ["PORTAL_CAPACITY_CONCURRENCY cannot be 0."]


def fill_university(people, courses):
    """Everyone is in two courses and uses half a core."""

    def insert(model, stem, rows, **shared):
        bulk.insert(model, [{"name": f"{stem}{number}", **row} for number, row in enumerate(rows)], **shared)
        return list(model.objects.filter(name__startswith=stem).values_list("pk", flat=True))

    spaces = insert(ManagedNamespace, "space", [{}] * (people + courses), used={"requests.cpu": "250m"})
    insert(Workspace, "c", [{"namespace_id": pk} for pk in spaces[people:]], pretty_name="Course", quota=quota())
    found = [{"username_key": str(pk), "personal_id": pk, "sandbox_id": pk} for pk in spaces[:people]]
    pairs = [(pk, (pk + step) % courses) for pk in insert(Tenant, "t", found) for step in (0, 1 + pk % 7)]
    bulk.insert(Membership, [{"tenant_id": pk, "workspace_id": f"c{course}"} for pk, course in pairs], role="user")


def test_the_page_takes_the_same_queries_for_a_whole_university(admin):
    def visit():
        with CaptureQueriesContext(connection) as queries:
            return text_of(admin.get("/capacity/")), len(queries)

    visit()
    _, few = visit()
    fill_university(10_000, 300)
    make_nodes(200)
    text, many = visit()
    assert many == few
    assert "All together 40,000 cores 5,075 cores" in text
