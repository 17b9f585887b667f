from datetime import timedelta

from addons.pools import server_state, status
from tests.pages import text_of


def test_without_a_node_a_pool_soon_says_so_by_itself_and_no_longer_counts_as_starting(course, client, monkeypatch):
    client.force_login(course.person("manager"))
    course.open()
    course.sync()
    first = min(course.pool.servers.values_list("created_at", flat=True))
    assert course.pool.due_at <= first + server_state.UNNOTICED
    assert "more are starting" in status.outlook(course.pool)

    monkeypatch.setattr(server_state, "UNNOTICED", timedelta(0))
    course.sync()
    text = text_of(client.get(f"/workspaces/{course.workspace.name}/pools/"))
    assert "Held back Standing by 0 Starting 0 and 2 stuck" in text and "Does the cluster have one?" in text
    assert "cannot start at the moment" in status.outlook(course.pool)
