from django.conf import settings
from playwright.sync_api import expect

from addons.capacity.models import NodePool
from tests.accessibility import assert_accessible
from tests.addons.capacity.samples import make_nodes, make_row, pool_spec
from tests.factories import make_person, make_workspace


def test_an_admin_goes_from_the_chart_to_an_approved_size(live_server, admin, page):
    make_nodes(2, pool="labs")
    make_workspace("optics")
    make_person("ada", {"optics": "user"})
    make_row(NodePool, "labs", pool_spec())
    session = settings.SESSION_COOKIE_NAME
    page.context.add_cookies([{"name": session, "value": admin.cookies[session].value, "url": live_server.url}])

    page.goto(f"{live_server.url}/capacity/")
    assert_accessible(page)
    page.get_by_role("link", name="Optics").click()
    page.get_by_label("Students").fill("9")
    page.get_by_role("button", name="Check").click()
    expect(page.get_by_role("heading", name="No, 9 students do not fit")).to_be_visible()

    for link in ("Node pools", "labs", "Recommend a size"):
        page.get_by_role("link", name=link).click()
    assert_accessible(page)
    page.get_by_role("button", name="Approve and apply").click()
    expect(page.get_by_text("Not in the cluster yet")).to_be_visible()
    assert NodePool.objects.get().spec["forProvider"]["autoscaling"] == [{"minNodeCount": 1, "maxNodeCount": 1}]
