"""Runs a pod's command on this machine, from the wheel, with what a kubelet would give it.

No image and no container is involved. Volumes are folders, and paths in the command and environment are led to them.
The service account's token arrives as a kubeconfig, since its usual path is not ours to write.
"""

import base64
import re

from portal.local.cluster import write_kubeconfig
from portal.local.process import Process
from portal.local.state import HOST
from portal.local.tls import loopback_session
from tests.servers.waiting import wait_until


class Pods:
    def __init__(self, cluster, namespace, wheel, state):
        self.cluster, self.namespace, self.wheel, self.state = cluster, namespace, wheel, state
        self.api = f"/api/v1/namespaces/{namespace}"
        self.processes = {}

    def admitted(self, part):
        selector = f"labelSelector=app.kubernetes.io/component={part}&fieldSelector=status.phase=Pending"
        return self.cluster.get(f"{self.api}/pods?{selector}")["items"]

    def prepare(self, part):
        """The process of one of this part's pods, not yet started."""
        pod = wait_until(lambda: self.admitted(part), timeout=180, what=f"a pod of {part}")[0]
        [container] = pod["spec"]["containers"]
        folder = self.state.folder(pod["metadata"]["name"])
        paths, account = self._mount(pod["spec"], container, folder)
        env = {"POD_IP": HOST}

        def resolve(text):
            text = re.sub(rf"({'|'.join(paths)})(?=/)", lambda found: paths[found[1]], text)
            return re.sub(r"\$\$|\$\((\w+)\)", lambda found: env[found[1]] if found[1] else "$", text)

        for source in container.get("envFrom", ()):
            env |= self._secret(source["secretRef"]["name"])
        for entry in container["env"]:
            if reference := entry.get("valueFrom", {}).get("secretKeyRef"):
                env[entry["name"]] = self._secret(reference["name"])[reference["key"]]
            elif "valueFrom" not in entry:
                env[entry["name"]] = resolve(entry.get("value", ""))
        command = [resolve(word) for word in container["command"]]
        process = Process(part, command, folder, self.state.log(part), env=self.wheel.env | env | account)
        process.pod = pod
        self.processes[part] = process
        return process

    def finish_job(self, part):
        process = self.prepare(part)
        process.run()
        self.cluster.patch(
            f"{self.api}/pods/{process.pod['metadata']['name']}/status", {"status": {"phase": "Succeeded"}}
        )

    def probes_pass(self, part, authority=None):
        process = self.processes[part]
        process.check()
        [container] = process.pod["spec"]["containers"]
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        host = "localhost" if authority else HOST
        with loopback_session(authority) as session:
            for kind in ("startup", "liveness", "readiness"):
                probe = container[f"{kind}Probe"]["httpGet"]
                url = f"{probe['scheme'].lower()}://{host}:{ports[probe['port']]}{probe['path']}"
                try:
                    assert session.get(url, allow_redirects=False, timeout=60).status_code == 200
                except OSError:
                    return False
        return True

    def _mount(self, spec, container, folder):
        volumes, paths, account = {volume["name"]: volume for volume in spec["volumes"]}, {}, {}
        for mount in container["volumeMounts"]:
            volume, place, files = volumes[mount["name"]], folder / mount["name"], {}
            place.mkdir(exist_ok=True)
            paths[mount["mountPath"]] = str(place)
            if "secret" in volume:
                files = self._secret(volume["secret"]["secretName"])
            elif "configMap" in volume:
                files = self.cluster.get(f"{self.api}/configmaps/{volume['configMap']['name']}")["data"]
            elif "projected" in volume:  # the API server has added the service account's
                granted = self.cluster.post(f"{self.api}/serviceaccounts/{spec['serviceAccountName']}/token", {})
                login = write_kubeconfig(place / "kubeconfig", self.cluster.entry, granted["status"]["token"])
                account = {"PORTAL_KUBECONFIG": str(login)}
            for name, text in files.items():
                (place / name).write_text(text)
        return paths, account

    def _secret(self, name):
        data = self.cluster.get(f"{self.api}/secrets/{name}")["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}
