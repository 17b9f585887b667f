"""The form and the board where they ask the cluster."""

import re
import threading
from pathlib import Path

from core.kube import kinds
from core.kube.quick import QuickClient
from teaching.assignments.models import Assignment
from teaching.assignments.services import board
from tenants.workloads import clients
from tests.course import Course
from tests.factories import unique
from tests.pages import text_of
from tests.servers.lab import pod
from tests.teaching.assignments.classes import as_if_opened, assign
from tests.teaching.assignments.views.test_pages import HTMX, PAGE, untouched
from tests.tenants.workloads.people import let_in, signed_in
from tests.tenants.workloads.test_views import silent

__all__ = ["silent"]
MANUAL = Path(__file__).parents[4] / "docs/teachers/starters.md"


def test_the_manuals_starter_goes_through_the_form_and_the_board_asks_more_teams_than_it_has_threads(lab, wait_until):
    course, count = Course.make(unique("shop")), board.THREADS + 2
    course.fill(count, unique("s"))
    staff, tab = signed_in(course.teacher), f"/workspaces/{course.workspace.name}/assignments/"
    starter = re.search(r"```yaml\n(.*?)```", MANUAL.read_text(), re.S)[1]
    form = untouched(staff, f"{tab}_new/") | {"title": "Lab", "starter": starter.replace("\n", "\r\n")}

    refused = staff.post(f"{tab}_new/", form | {"starter": starter.replace("accessModes", "acessModes")})
    assert "no field" in text_of(refused) and "Hello, {{team}}" in refused.text and not Assignment.objects.exists()
    assert staff.post(f"{tab}_new/", form).status_code == 302
    let_in(lab, course.teacher)
    last = Assignment.objects.get().teams.order_by("name").last()
    assert lab.get(kinds.CONFIG_MAP, "task", last.namespace.name)["data"] == {"greeting": f"Hello, {last.name}"}

    wait_until(lambda: lab.cluster.post(kinds.POD.path(namespace=last.namespace.name), pod("web")))
    wait_until(lambda: text_of(staff.get(f"{tab}lab/board/", headers=HTMX)).count("Open None") == count - 1)


def test_a_full_board_gives_up_on_a_cluster_that_hangs(course, silent, monkeypatch):
    course.fill(30)
    as_if_opened(assign(course, individual=True))
    monkeypatch.setattr(clients, "client_for", lambda *_, **__: QuickClient("kept-from-before", seconds=1))
    monkeypatch.setattr(board, "LIMIT_SECONDS", 0.3)
    before = set(threading.enumerate())
    said = text_of(signed_in(course.teacher).get(f"{PAGE}board/", headers=HTMX))
    assert "The cluster does not answer" in said and said.count("No answer") == 30
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
    assert silent() <= board.THREADS
