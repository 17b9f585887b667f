"""The pages where there is no cluster to ask."""

import socket

import pytest

from core.kube import quick
from core.sync.models import ManagedNamespace
from portal.local.cluster import write_kubeconfig
from tenants.workloads import reading
from tests.api import api_as
from tests.pages import text_of
from tests.tenants.workloads.people import live, signed_in

HOME = "tenant-ada"


@pytest.fixture
def ada(course):
    return course.join("ada")


def make_ready(**fields):
    ManagedNamespace.objects.update(state="ready", uid="1", **fields)


@pytest.fixture
def silent(settings, tmp_path, monkeypatch):
    """A cluster that takes connections and never answers. `silent()` counts those since the last call."""
    monkeypatch.setitem(quick.QuickClient.__init__.__kwdefaults__, "seconds", 0.1)
    monkeypatch.setattr(reading, "LIMIT_SECONDS", 0.1)
    monkeypatch.setattr(reading, "PAUSE_SECONDS", 600)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        entry = {"server": f"http://127.0.0.1:{listener.getsockname()[1]}"}
        settings.PORTAL_KUBECONFIG = str(write_kubeconfig(tmp_path / "kubeconfig", entry, "portal"))

        def connections():
            try:
                listener.accept()[0].close()
            except BlockingIOError:
                return 0
            return 1 + connections()

        yield connections


def test_until_the_space_is_there_the_page_says_so_and_then_moves_on(ada):
    browser = signed_in(ada)
    assert "Being prepared" in text_of(browser.get("/workloads/"))
    make_ready()
    assert browser.get("/workloads/", headers={"HX-Request": "true"})["HX-Redirect"] == f"/workloads/{HOME}/"


def test_a_cluster_that_hangs_is_said_to_and_one_request_waits_for_all(ada, silent):
    make_ready()
    browser = signed_in(ada)
    assert browser.get(f"/workloads/{HOME}/").status_code == 200 and silent() == 0
    assert [live(browser, HOME).count("The cluster does not answer") for _ in range(3)] == [1, 1, 1]
    assert api_as(ada).get("tenants/ada/workloads/").status_code == 503
    assert silent() == 1


def test_yaml_that_cannot_be_sent_or_read_is_kept(ada, silent):
    make_ready()
    text = "apiVersion: v1\nkind: Secret\nmetadata: {name: tls}\n# </textarea> -----BEGIN PRIVATE KEY-----"
    for sent, words in ((text, "The cluster does not answer"), (f"{text}\n\tkind: Pod", "Line 5")):
        page = signed_in(ada).post(f"/workloads/{HOME}/apply/", {"yaml": sent, "do": "apply"})
        assert words in text_of(page) and "# &lt;/textarea&gt; -----BEGIN PRIVATE KEY-----" in page.text


def test_the_overview_asks_about_stuck_pods_only_where_there_are_pods_and_never_waits_for_it(ada, silent):
    browser = signed_in(ada)
    make_ready(used={"pods": "0", "limits.cpu": "0"})
    assert "/stuck/" not in browser.get("/").text
    make_ready(used={"pods": "1"})
    assert f"/workloads/{HOME}/stuck/" in browser.get("/").text and silent() == 0
    assert browser.get(f"/workloads/{HOME}/stuck/", headers={"HX-Request": "true"}).status_code == 204
