import pytest
import redis

from portal.local.state import HOST


def test_the_demo_student_reaches_the_cluster_and_gets_a_namespace(portal, wait_until):
    token = portal.realm.k8s_token("student")
    wait_until(lambda: portal.cluster.request("GET", "/api/v1/namespaces/tenant-student/pods", token=token).ok, 120)


def test_redis_wants_its_password(portal):
    assert portal.redis.ping()
    with pytest.raises(redis.AuthenticationError):
        redis.Redis(HOST, portal.stack.redis.port).ping()


def test_no_folder_of_the_stack_is_open_to_other_users(portal):
    folders = [path for path in portal.stack.state.root.iterdir() if path.is_dir()]
    assert {path.stat().st_mode & 0o777 for path in folders} == {0o700}


def test_the_printed_api_token_is_the_demo_admins(portal):
    assert portal.api.get("me/").json()["name"] == "admin"
