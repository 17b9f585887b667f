"""With `PORTAL_CROWNLABS`, apps run in the sandbox."""

import pytest

from core.kube import kinds, metadata
from tests.addons.apps.classroom import Classroom
from tests.addons.apps.factories import DOMAIN, make_app
from tests.servers.waiting import wait_until

pytestmark = pytest.mark.xdist_group("takeover")


def test_an_app_and_a_kubectl_shell_run_in_the_sandbox_whose_policy_closes_them(site, settings):
    settings.PORTAL_APPS_DOMAIN = DOMAIN
    site.configure(crownlabs=True, drives=False)
    classroom = Classroom(site)
    instance, sandbox = classroom.start(), classroom.ada.tenant.sandbox.name
    assert (instance.ending, instance.reason) == ("", "")
    assert kinds.namespace_of(classroom.pod(instance)) == sandbox
    policies = site.get(kinds.NETWORK_POLICY, "", sandbox)["items"]
    [closing] = [one["spec"] for one in policies if "Ingress" in one["spec"]["policyTypes"]]
    assert closing["podSelector"]["matchExpressions"][0]["key"] == metadata.APP
    assert classroom.replicas(classroom.stop(instance)) == 0

    token = classroom.token_of(classroom.start(make_app(classroom.workspace, "shell", "kubectl")))
    wait_until(lambda: classroom.lets_in(token, sandbox))
    assert not classroom.lets_in(token, classroom.namespace)
