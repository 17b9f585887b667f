"""My workloads under CrownLabs' layout, whose role for sandboxes here leaves most kinds out."""

import pytest

from core.actor import SHELL
from tenants import sandbox
from tests.factories import make_person, make_workspace, unique
from tests.pages import text_of
from tests.servers.waiting import wait_until
from tests.tenants.workloads.people import let_in, live, share, signed_in
from tests.tenants.workloads.test_cluster import POD

pytestmark = pytest.mark.xdist_group("takeover")


def test_a_student_works_in_the_sandbox_and_shares_that(site):
    site.configure(crownlabs=True, drives=False)
    course = make_workspace(unique("course")).name
    ada, tom = make_person(unique("ada"), {course: "user"}), make_person(unique("tom"), {course: "manager"})
    sandbox.switch(actor=SHELL, tenant=ada.tenant, on=True)
    share(ada, course)
    let_in(site, ada)
    browser, home = signed_in(ada), ada.tenant.sandbox.name
    form = {"yaml": POD, "do": "apply"}
    wait_until(lambda: "was applied" in text_of(browser.post(f"/workloads/{home}/apply/", form, follow=True)))
    wait_until(lambda: "one Pod · busybox" in live(signed_in(tom), home))
    assert browser.get(f"/workloads/{ada.tenant.personal.name}/").status_code == 404
