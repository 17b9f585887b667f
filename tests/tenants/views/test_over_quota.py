import pytest

from tests.factories import make_person
from tests.pages import text_of
from workspaces.models import Workspace

GPU = "requests.nvidia.com/gpu"
OVER = {
    "state": "ready",
    "hard": {"limits.cpu": "2", "limits.memory": "4Gi", GPU: "0"},
    "used": {"limits.cpu": "3", "limits.memory": "1Gi", GPU: "8"},
    "quota_warnings": {
        "limits.cpu": {"limit": "2", "stopping": True, "stop_at": "2040-01-02T09:00:00Z", "approved": False},
        GPU: {"limit": "0", "stopping": True, "stop_at": "2040-01-01T09:15:00Z", "approved": False},
    },
}


def test_the_overview_gives_each_resources_time_until_it_fits(ada, client, observe):
    observe(ada.personal, **OVER)
    text = text_of(client.get("/"))
    assert "Pods will be stopped" in text and "GPUs by 1 Jan 2040, 09:15 UTC; CPU by 2 Jan 2040, 09:00 UTC" in text
    observe(ada.personal, used=OVER["used"] | {GPU: "0"})
    text = text_of(client.get("/"))
    assert "Free some by 2 Jan 2040" in text and "1 Jan 2040" not in text


@pytest.mark.parametrize(("setting", "enforced"), [(False, True), (True, False)])
def test_it_promises_no_stop_where_none_follows(ada, client, observe, settings, setting, enforced):
    settings.PORTAL_STOP_OVER_QUOTA = setting
    observe(ada.personal, **OVER, enforced=enforced)
    text = text_of(client.get("/"))
    assert "Free some to start more." in text and "be stopped" not in text


def test_only_managers_see_a_workspaces_warning(ada, client, observe):
    namespace = Workspace.objects.get().namespace
    observe(namespace, **OVER)
    assert "workspace-physics" not in text_of(client.get("/"))
    client.force_login(make_person("grace", {"physics": "manager"}))
    assert "Pods will be stopped workspace-physics is over its quota" in text_of(client.get("/"))
    observe(namespace, enforced=False)
    assert "A workspace is over its quota" in text_of(client.get("/"))
