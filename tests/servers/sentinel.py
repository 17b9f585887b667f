"""Redis servers under three Sentinels. The two kinds have different passwords."""

from contextlib import contextmanager
from urllib.parse import quote

import redis

from portal.local import tls, tools
from portal.local.process import Process
from portal.local.state import HOST, StackFolder
from tests.servers.folders import skip_if_unavailable
from tests.servers.waiting import wait_until

MASTER = "LabQueue"
PASSWORD, SENTINEL_PASSWORD = "data;p@ss/word", "watchers-password"


class SentinelGroup:
    """`servers` and `sentinels` are processes by port."""

    def __init__(self, folder, secure):
        self.state, self.servers, self.sentinels = StackFolder(folder), {}, {}
        self.certificate = tls.issue(self.state, "redis") if secure else None

    def start(self, replicas):
        first, *others = (self.state.port(f"redis-{number}") for number in range(1 + replicas))
        common = [f"requirepass {PASSWORD}", f"masterauth {PASSWORD}", 'save ""', "repl-diskless-sync-delay 0"]
        self._start(self.servers, first, common)
        for port in others:
            self._start(self.servers, port, [*common, f"replicaof {HOST} {first}"])
            wait_until(lambda port=port: self.client(port).info("replication")["master_link_status"] == "up")
        watching = [
            f"requirepass {SENTINEL_PASSWORD}",
            f"sentinel monitor {MASTER} {HOST} {first} 2",
            f"sentinel auth-pass {MASTER} {PASSWORD}",
            f"sentinel down-after-milliseconds {MASTER} 2000",
            f"sentinel failover-timeout {MASTER} 5000",
        ]
        for number in range(3):
            self._start(self.sentinels, self.state.port(f"sentinel-{number}"), watching, "--sentinel")

    def settings(self):
        scheme, query = ("rediss", f"?ssl_ca_certs={self.certificate.ca_file}") if self.certificate else ("redis", "")
        return {
            "PORTAL_REDIS_URL": f"{scheme}://:{quote(PASSWORD, safe=';')}@{MASTER}/2{query}",
            "PORTAL_REDIS_SENTINELS": ",".join(f"{HOST}:{port}" for port in self.sentinels),
            "PORTAL_REDIS_SENTINEL_PASSWORD": SENTINEL_PASSWORD,
        }

    def client(self, port):
        login = {"password": SENTINEL_PASSWORD} if port in self.sentinels else {"password": PASSWORD, "db": 2}
        secure = {"ssl": True, "ssl_ca_certs": str(self.certificate.ca_file)} if self.certificate else {}
        return redis.Redis(HOST, port, socket_timeout=30, **login, **secure)

    def master(self):
        """Its port, once the Sentinels agree on it and know each other."""

        def agreed():
            views = [self.client(port).sentinel_masters()[MASTER] for port in self.sentinels]
            assert all(view["flags"] == "master" and view["num-other-sentinels"] == 2 for view in views)
            assert len({view["port"] for view in views}) == 1
            return views[0]["port"]

        return wait_until(agreed)

    def _start(self, kind, port, lines, *flags):
        folder, listening = self.state.folder(str(port)), [f"bind {HOST}", f"port {port}"]
        if files := self.certificate:
            listening = [f"bind {HOST}", "port 0", f"tls-port {port}", "tls-replication yes", "tls-auth-clients no"]
            listening += [f"tls-cert-file {files.file}", f"tls-key-file {files.key_file}"]
            listening += [f"tls-ca-cert-file {files.ca_file}"]
        (folder / "redis.conf").write_text("\n".join([*listening, *lines, ""]))
        command = [tools.REDIS.program("redis-server"), folder / "redis.conf", *flags]
        process = kind[port] = Process("redis", command, folder, self.state.log(f"redis-{port}"))
        process.is_ready = lambda: "Ready to accept" in process.output() or "+monitor" in process.output()
        process.start()


@contextmanager
def sentinel_group(folder, *, replicas, secure=False):
    with skip_if_unavailable():
        tools.REDIS.fetch()
    group = SentinelGroup(folder, secure)
    try:
        group.start(replicas)
        yield group
    finally:
        for process in (group.servers | group.sentinels).values():
            process.kill()
