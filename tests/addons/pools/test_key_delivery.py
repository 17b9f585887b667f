import os
import signal
import subprocess

from addons.pools import key_delivery
from tests.servers.waiting import wait_until


def test_the_hook_returns_at_once_and_keeps_the_users_file_equal_to_the_volumes(tmp_path):
    home, source, users = tmp_path / "home", tmp_path / "authorized_keys", tmp_path / "passwd"
    target = home / ".ssh" / "authorized_keys"
    target.parent.mkdir(parents=True)
    for folder in (home, target.parent):
        folder.chmod(0o777)
    target.write_text("the image's own key\n")
    source.write_text("")
    users.write_text(f"other:x:1:1::{tmp_path}/none:/bin/sh\nada:x:{os.getuid()}:{os.getgid()}:Ada L:{home}:/bin/sh\n")
    places = {key_delivery.FOLDER: str(tmp_path), "/etc/passwd": str(users)}
    command = [places.get(word, word) for word in key_delivery.hook("ada", ["echo", "own hook"])["exec"]["command"]]
    hook = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)
    try:
        assert hook.communicate(timeout=60)[0] == "own hook\n"
        for keys in ("", "ssh-ed25519 AAAA ada\nssh-rsa BBBB ada\n"):
            source.write_text(keys)
            wait_until(lambda keys=keys: target.read_text() == keys)
        assert [path.stat().st_mode & 0o777 for path in (home, target.parent, target)] == [0o755, 0o700, 0o600]

        # Links that the user lays are replaced, and what they point to is left alone.
        roots = tmp_path / "roots"
        roots.mkdir()
        (roots / "file").write_text("root's")
        (target.parent / "authorized_keys.new").symlink_to(roots / "file")
        source.write_text("second\n")
        wait_until(lambda: target.read_text() == "second\n")
        target.parent.rename(home / "old")
        target.parent.symlink_to(roots)
        wait_until(lambda: not target.parent.is_symlink() and target.exists())
        assert {path.name: path.read_text() for path in roots.iterdir()} == {"file": "root's"}
    finally:
        os.killpg(hook.pid, signal.SIGKILL)
