from tests.factories import make_person
from tests.pages import text_of


def test_someone_without_quota_is_told_that_the_first_pod_needs_a_workspace(ada, client):
    assert "no CPU or memory yet" not in text_of(client.get("/connect/"))
    client.force_login(make_person("bob"))
    assert "no CPU or memory yet" in text_of(client.get("/connect/"))
