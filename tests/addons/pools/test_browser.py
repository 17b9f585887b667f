from django.conf import settings
from playwright.sync_api import expect

from addons.pools.models import Claim
from tests.accessibility import assert_accessible
from tests.addons.pools.factories import make_server


def test_the_page_turns_ready_by_itself(live_server, client, page, pool, student):
    ports = [{"name": "ssh", "protocol": "TCP", "port": 31022}, {"name": "http", "protocol": "TCP", "port": 31080}]
    make_server(pool, ports=ports, password="sesame")
    client.force_login(student)
    session = settings.SESSION_COOKIE_NAME
    page.context.add_cookies([{"name": session, "value": client.cookies[session].value, "url": live_server.url}])

    page.goto(f"{live_server.url}/servers/")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("Getting ready", exact=True)).to_be_visible()
    expect(page.get_by_role("button", name="Open http")).to_be_disabled()
    assert_accessible(page)

    Claim.objects.update(hand_over_at=None)
    expect(page.get_by_text("Running", exact=True)).to_be_visible()
    expect(page.get_by_role("link", name="Open http")).to_be_visible()
    expect(page.get_by_text("sesame")).to_be_visible()
