import socket

import pytest

from portal.local.errors import StackError
from portal.local.state import HOST, StackFolder


def test_a_port_is_kept_across_starts_until_something_else_takes_it(tmp_path):
    port = StackFolder(tmp_path).port("redis")
    assert StackFolder(tmp_path).port("redis") == port
    with socket.create_server((HOST, port)):
        assert StackFolder(tmp_path).port("redis") != port


def test_secrets_are_kept_and_only_their_owner_can_read_them(tmp_path):
    assert (
        StackFolder(tmp_path).secret("redis")
        == StackFolder(tmp_path).secret("redis")
        != StackFolder(tmp_path).secret("django")
    )
    assert (tmp_path / "state.json").stat().st_mode & 0o777 == 0o600


def test_a_damaged_state_file_is_named_and_left_alone(tmp_path):
    (tmp_path / "state.json").write_text("{oops")
    with pytest.raises(StackError, match=r"state\.json is damaged"):
        StackFolder(tmp_path).secret("redis")
    assert (tmp_path / "state.json").read_text() == "{oops"
