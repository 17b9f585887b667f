"""How a claim's keys reach a server that is already running.

They go into an annotation of the pod, which a downward-API volume shows as a file; the kubelet refreshes that as soon
as the pod changes. The volume's folder is world-writable, so neither sshd nor dropbear would trust the file there. A
shell loop in the SSH container therefore keeps a copy in the user's `~/.ssh`, with the owner and modes that they want.
"""

import json

from addons.pools import kinds, pod_template
from core.kube.kinds import Object

FOLDER = "/etc/tenant-portal"
FILES = {"authorized_keys": kinds.AUTHORIZED_KEYS, "session": kinds.SESSION, "metadata": kinds.METADATA}

# Arguments: the user, the folder of the files, the passwd file, then the template's own hook, if any. The user may be
# made by the image's entry point later on, and that may overwrite the file, so every round starts afresh.
# The loop may be root in a home that its user controls, so it writes through no link: that would make them root too.
SCRIPT = """\
user=$1 source=$2/authorized_keys users=$3
shift 3
deliver() {
  while IFS=: read -r name x uid gid x home x; do [ "$name" = "$user" ] && break; done < "$users"
  [ "$name" = "$user" ] && [ -d "$home" ] && keys=$(cat "$source") || return
  file=authorized_keys
  [ -f "$home/.ssh/$file" ] && [ "$keys" = "$(cat "$home/.ssh/$file")" ] && return
  cd -P "$home" && home=${PWD%/} || return
  [ -L .ssh ] && rm -f .ssh
  mkdir -p .ssh && cd -P .ssh && [ "$PWD" = "$home/.ssh" ] || return
  rm -f "$file.new" && cat "$source" > "$file.new" || return
  chown -h "$uid:$gid" . "$file.new"
  chmod go-w "$home/"
  chmod 700 .
  [ -L "$file" ] && rm -f "$file"
  mv -f "$file.new" "$file"
}
(trap '' HUP; umask 077; set -C; while :; do deliver; sleep 1 || exit; done) < /dev/null > /dev/null 2>&1 &
[ $# -eq 0 ] || exec "$@"
"""


def speaks(port_name: str, scheme: str) -> bool:
    """A port says what it is by its name: `ssh`, or `http-notebook`."""
    return port_name.partition("-")[0] == scheme


def volume() -> Object:
    items = [{"path": path, "fieldRef": {"fieldPath": f"metadata.annotations['{key}']"}} for path, key in FILES.items()]
    return {"name": pod_template.VOLUME, "downwardAPI": {"items": items, "defaultMode": 0o444}}


def mount() -> Object:
    return {"name": pod_template.VOLUME, "mountPath": FOLDER, "readOnly": True}


def hook(user: str, own: list[str]) -> Object:
    return {"exec": {"command": ["/bin/sh", "-c", SCRIPT, "deliver-keys", user, FOLDER, "/etc/passwd", *own]}}


def pod_metadata(session: Object | None, keys: str, *, closed: bool = False) -> Object:
    """The labels and annotations that differ between a warm pod and a claimed one, as a merge patch.

    A `closed` one keeps running, but its Service and its network policy let nobody in.
    """
    return {
        "labels": {kinds.CLAIMED: "true" if session and not closed else None},
        "annotations": {
            kinds.AUTHORIZED_KEYS: keys or None,
            kinds.SESSION: json.dumps(session, sort_keys=True) if session else None,
            kinds.SAFE_TO_EVICT: "false" if session else "true",
            **({kinds.DO_NOT_DISRUPT: "true"} if session else {}),  # on a warm pod that is the template's to say
        },
    }
