"""The secret as a bearer token, from a real API server that is configured as docs/operators/security.md says."""

import re
from pathlib import Path

import yaml

from portal.local import tls
from portal.local.state import HOST
from portal.webhook import configuration
from tenants.manifests import TENANT
from tests.factories import make_person
from tests.portal.webhook.conftest import SECRET
from tests.portal.webhook.test_api_server import let_write_tenants

MANUAL = Path(__file__).parents[3] / "docs/operators/security.md"


def documented_flag(folder, address):
    section = MANUAL.read_text().partition("### Keep the secret out of the webhook's address")[2]
    for name, text in re.findall(r"```yaml\n *# /etc/kubernetes/(\S+)\n(.*?)```", section, re.DOTALL):
        text = text.replace("/etc/kubernetes", str(folder)).replace("THE-SECRET", SECRET)
        text = text.replace("tenant-portal-webhook.portal-system.svc", address)
        (folder / name).write_text(yaml.safe_dump(yaml.safe_load(text)))
    return f"--admission-control-config-file={folder}/admission.yaml"


def test_the_webhook_judges_and_an_outage_shows_no_secret(start_cluster, programs, settings, tmp_path, wait_until):
    make_person("ada")
    certificate, address = tls.issue(programs.state, "webhook"), f"{HOST}:{programs.state.port('webhook')}"
    flags = (f"--bind={address}", f"--cert={certificate.file}", f"--key={certificate.key_file}")
    webhook = programs.launch("webhook", "portal", "webhook", *flags, PORTAL_WEBHOOK_SECRET=SECRET)
    webhook.is_ready = lambda: tls.loopback_session(certificate.ca_file).get(f"https://{address}/healthz").ok
    settings.PORTAL_WEBHOOK_URL, settings.PORTAL_WEBHOOK_CA_FILE = f"https://{address}", str(certificate.ca_file)

    with start_cluster() as cluster:
        apiserver = cluster.processes["apiserver"]
        apiserver.command = [*apiserver.command, documented_flag(tmp_path, address)]
        apiserver.restart()
        webhook.wait_ready()
        kinds = (configuration.MUTATING, configuration.VALIDATING)
        for kind, item in zip(kinds, configuration.configurations(), strict=True):
            cluster.post(kind.path(), item)
        let_write_tenants(lambda kind, item: cluster.post(kind.path(), item), "ada")

        def create_as_ada():
            body = TENANT.new("bob", spec={"firstName": "Bob", "lastName": "New", "email": "bob@example.org"})
            url = f"{cluster.url}{TENANT.path()}?dryRun=All"
            return cluster.session.post(url, json=body, headers={"Impersonate-User": "ada"}, timeout=60).text

        wait_until(lambda: "denied the request" in create_as_ada())
        wait_until(lambda: "CREATE of Tenant bob by ada: refused" in create_as_ada() + webhook.output())
        assert programs.end(webhook) == 0
        refusal = create_as_ada()
    assert "failed calling webhook" in refusal and address in refusal
    assert SECRET not in refusal + webhook.output()
