from html.parser import HTMLParser

import pytest

from core.admin.display import list_url, url_of
from tests.factories import make_person


class Fields(HTMLParser):
    """What a browser would send for the untouched forms of a page."""

    def __init__(self, html):
        super().__init__()
        self.values, self.open = {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name = given.get("name")
        if tag == "option" and self.open and ("selected" in given or self.open not in self.values):
            self.values[self.open] = [given.get("value", "")]
        elif not name or "disabled" in given or "__prefix__" in name or given.get("type") == "submit":
            return
        elif tag in ("select", "textarea"):
            self.open = name
        elif tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self.values.setdefault(name, []).append(given.get("value", "on" if "checked" in given else ""))

    def handle_data(self, data):
        if self.open and self.lasttag == "textarea":
            self.values[self.open] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.open = None


class AdminSite:
    def __init__(self, client):
        self.client = client

    def open(self, target):
        response = self.client.get(target if isinstance(target, str) else url_of(target))
        assert response.status_code == 200
        return response

    def submit(self, page, typed=None):
        url = page.context.get("target") or page.request["PATH_INFO"]
        return self.client.post(url, Fields(page.text).values | (typed or {}))

    def preview(self, action, *rows):
        chosen = {"action": action, "index": 0, "_selected_action": [row.pk for row in rows]}
        return self.client.post(list_url(type(rows[0])), chosen)

    def do(self, action, *rows, **typed):
        assert self.submit(self.preview(action, *rows), typed).status_code == 302
        for row in rows:
            if type(row).objects.filter(pk=row.pk).exists():
                row.refresh_from_db()


@pytest.fixture
def boss(db):
    return make_person("boss", is_admin=True)


@pytest.fixture
def admin_site(client, boss):
    client.force_login(boss)
    return AdminSite(client)
