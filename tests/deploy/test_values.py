"""What the chart and `chart_values` make of an operator's values, without a cluster."""

import base64
import json
import os
import re
import subprocess
import time

import pytest
import yaml
from celery import signals
from cryptography import x509

from core.errors import Refused
from portal.celery import app
from portal.install import chart
from tests.deploy.site import CHART

VALUES = b"""
image: {repository: tenant-portal}
settings:
  PORTAL_URL: https://lab.example.org
  PORTAL_KEYCLOAK_URL: https://sso.example.org
  PORTAL_API_MAX_BYTES: 2097152
  PORTAL_OPEN_SIGN_UP: no
  PORTAL_BASE_WORKSPACES: [utilities, library]
  PORTAL_SANDBOX_QUOTA: {limits.cpu: 2}
  PORTAL_TENANT_ROLE: edit
leaveOut: [tenants.crownlabs.polito.it]
ingress: {enabled: true}
monitoring: {enabled: true, labels: {release: prometheus}}
"""


@pytest.fixture(scope="module")
def values():
    return yaml.safe_load(VALUES)


@pytest.fixture
def render(helm, tmp_path):
    def run(values, *flags):
        command = [helm, "template", "tenant-portal", CHART, "-n", "portal-system", "-f", "-", *flags]
        return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, env={"HOME": tmp_path})

    return run


def objects(done):
    assert done.returncode == 0, done.stderr
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(done.stdout) if item}


def test_a_background_process_passes_its_probes_only_while_it_works(values, render, settings, tmp_path):
    found, file = objects(render(values)), tmp_path / "pulse"
    settings.PORTAL_PULSE_FILE = str(file)
    probes = []
    for part in ("worker", "beat", "watcher"):
        [container] = found["Deployment", f"tenant-portal-{part}"]["spec"]["template"]["spec"]["containers"]
        assert {"name": "PORTAL_PULSE_FILE", "value": "/tmp/pulse"} in container["env"]
        probes += [container[kind]["exec"]["command"] for kind in ("startupProbe", "livenessProbe")]

    def verdicts():
        env = os.environ | {"PORTAL_PULSE_FILE": str(file)}
        return {subprocess.run(probe, env=env, capture_output=True).returncode == 0 for probe in probes}

    assert verdicts() == {False}
    signals.after_task_publish.send(sender=app)
    assert verdicts() == {True}
    os.utime(file, (time.time() - 11 * 60,) * 2)
    assert verdicts() == {False}


def test_the_ingress_leads_to_the_streams_also_with_an_older_releases_values(values, render):
    for given in (values, values | {"streams": None}):
        found = objects(render(given))
        paths = found["Ingress", "tenant-portal-web"]["spec"]["rules"][0]["http"]["paths"]
        leads = {path["path"]: path["backend"]["service"]["name"] for path in paths}
        assert leads == {"/": "tenant-portal-web", "/streams/": "tenant-portal-streams"}
        pods = found["Deployment", "tenant-portal-streams"]["spec"]
        assert found["Service", "tenant-portal-streams"]["spec"]["selector"] == pods["selector"]["matchLabels"]
        [container] = pods["template"]["spec"]["containers"]
        assert (pods["replicas"], container["command"][-1]) == (2, "--bind=0.0.0.0:8001")
        assert container["resources"]["limits"]["memory"]


def test_the_gateway_comes_with_its_add_on_and_domain_and_gets_every_host_below_that(values, render):
    def gateway(**settings):
        own = {"ingress": {"annotations": {"nginx.ingress.kubernetes.io/proxy-body-size": "5g"}}}
        found = objects(render(values | {"settings": values["settings"] | settings, "gateway": own}))
        return {kind: item for (kind, name), item in found.items() if name == "tenant-portal-gateway"}

    assert gateway(PORTAL_APPS_DOMAIN="example-apps.org") == {}
    found = gateway(PORTAL_APPS_DOMAIN="example-apps.org:8443", PORTAL_ADDONS=["pools", "apps"])
    [rule], annotations = found["Ingress"]["spec"]["rules"], found["Ingress"]["metadata"]["annotations"]
    assert rule["host"] == "*.example-apps.org" and found["Ingress"]["spec"]["tls"][0]["hosts"] == [rule["host"]]
    assert [annotations[f"nginx.ingress.kubernetes.io/proxy-{key}"] for key in ("body-size", "buffering")] == [
        "5g",
        "off",
    ]
    pod = found["Deployment"]["spec"]["template"]["spec"]
    [container] = pod["containers"]
    assert pod["automountServiceAccountToken"] is False and "envFrom" not in container
    assert {entry["name"] for entry in container["env"]} == {"PORTAL_URL", "PORTAL_ADDONS", "PORTAL_APPS_DOMAIN"}


def test_the_webhook_is_open_to_other_pods_only_if_the_operator_says_so(values, render):
    values = values | {"settings": values["settings"] | {"PORTAL_CROWNLABS": True}}
    assert "Set webhook.allowFrom" in render(values).stderr
    assert render(values, "--set=webhook.allowAnyone=true").returncode == 0

    callers = [{"ipBlock": {"cidr": "192.0.2.0/28"}}]
    found = objects(render(values | {"webhook": {"allowFrom": callers}}))
    policy, pods = (found[kind, "tenant-portal-webhook"]["spec"] for kind in ("NetworkPolicy", "Deployment"))
    assert policy["podSelector"] == pods["selector"]
    assert policy["ingress"] == [{"from": callers, "ports": [{"port": "https"}]}]


def test_with_a_bearer_token_the_webhooks_addresses_hold_no_secret(values, render):
    values = values | {"settings": values["settings"] | {"PORTAL_CROWNLABS": True}}

    def secret_and_paths(flag):
        found = objects(render(values, flag))
        hooks = (hook for item in found.values() for hook in item.get("webhooks", ()))
        secret = base64.b64decode(found["Secret", "tenant-portal-webhook"]["data"]["secret"]).decode()
        return secret, {hook["clientConfig"]["service"]["path"] for hook in hooks}

    assert secret_and_paths("--set=webhook.bearerToken=true")[1] == {"/label", "/mutate", "/validate"}
    secret, paths = secret_and_paths("--set=webhook.allowAnyone=true")
    assert paths == {f"/label/{secret}", f"/mutate/{secret}", f"/validate/{secret}"}


@pytest.mark.parametrize(
    ("host", "kind"),
    [("hook.example.org", x509.DNSName), ("192.0.2.5", x509.IPAddress), ("[2001:db8::5]", x509.IPAddress)],
)
def test_the_webhooks_certificate_is_good_for_its_address(values, render, host, kind):
    settings = values["settings"] | {"PORTAL_CROWNLABS": True, "PORTAL_WEBHOOK_URL": f"https://{host}:9443"}
    found = objects(render(values | {"settings": settings, "webhook": {"allowAnyone": True}}))
    pem = base64.b64decode(found["Secret", "tenant-portal-webhook"]["data"]["tls.crt"])
    names = x509.load_pem_x509_certificate(pem).extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert {(type(name), str(name.value)) for name in names} == {
        (x509.DNSName, "tenant-portal-webhook.portal-system.svc"),
        (kind, host.strip("[]")),
    }


def test_it_takes_a_parent_charts_values_and_a_registry_with_a_port(values, render):
    more = {"enabled": True, "global": {"a": 1}, "image": {"repository": "registry.example.org:5000/portal", "tag": 7}}
    [web] = objects(render(values | more))["Deployment", "tenant-portal-web"]["spec"]["template"]["spec"]["containers"]
    assert web["image"] == "registry.example.org:5000/portal:7"


def test_settings_reach_the_pods_as_text_and_shape_the_rights(values, render):
    found = objects(render(values))
    [web] = found["Deployment", "tenant-portal-web"]["spec"]["template"]["spec"]["containers"]
    assert {entry["name"]: entry.get("value") for entry in web["env"]}.items() >= {
        ("PORTAL_API_MAX_BYTES", "2097152"),
        ("PORTAL_OPEN_SIGN_UP", "false"),
        ("PORTAL_BASE_WORKSPACES", "utilities,library"),
        ("PORTAL_SANDBOX_QUOTA", "limits.cpu=2"),
    }
    assert any("edit" in rule.get("resourceNames", []) for rule in found["ClusterRole", "tenant-portal"]["rules"])
    crds = {name for kind, name in found if kind == "CustomResourceDefinition"}
    assert crds == {"workspaces.crownlabs.polito.it"}
    assert found["Ingress", "tenant-portal-web"]["spec"]["rules"][0]["host"] == "lab.example.org"
    assert found["ServiceMonitor", "tenant-portal"]["metadata"]["labels"]["release"] == "prometheus"
    assert found["PrometheusRule", "tenant-portal"]["spec"] == yaml.safe_load((CHART / "alerts.yaml").read_text())


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--set=worker.replicas=1,worker.processes=3", "Make it 4 at least"),
        ("--set=settings.PORTAL_BULK_BATCHES=7", "Make it 9 at least"),
        ("--set-string=settings.PORTAL_BULK_BATCHES=7", "Make it 9 at least"),
        ("--set=image.repository=", "Set image.repository"),
        ("--set=image.repository=registry.example.org/portal:0.2.0", "into image.tag"),
        ("--set=existingSecret=", "/existingSecret"),
        ("--set=settings.PORTAL_KEYCLOAK_URL=", "Set settings.PORTAL_KEYCLOAK_URL"),
        ("--set=settings.PORTAL_SECRET_KEY=a", "into the Secret"),
        ("--set=settings.PORTAL_REDIS_SENTINEL_PASSWORD=a", "into the Secret"),
        ("--namespace=portal-probe", "for dry runs only"),
        ("--set=settings.PORTAL_NAMESPACE=a", "the chart sets it"),
        ("--set=settings.PORTAL_TOKEN_NAMESPACE=default", "PORTAL_TOKEN_NAMESPACE a namespace of its own"),
        ("--set=settings.PORTAL_DRIVE_CLASS=a,settings.PORTAL_DRIVE_NAMESPACE=portal-tokens", "a namespace of its own"),
    ],
)
def test_the_chart_refuses_values_that_cannot_work(values, render, flag, cause):
    done = render(values, flag)
    assert done.returncode and cause in done.stderr


def test_the_schema_names_each_mistake(values, render):
    settings = {
        "PORTAL_ADONS": "pools",
        "PORTAL_ADDONS": ["pool"],
        "PORTAL_URL": "http://lab.example.org",
        "PORTAL_CROWNLABS": "maybe",
        "PORTAL_BRAKE": "many",
        "PORTAL_POD_SECURITY": "strict",
        "PORTAL_TOKEN_NAMESPACE": "Tokens",
        "PORTAL_TENANT_ROLE": "it's",
        "PORTAL_ADMISSION_EXEMPT": "nodes=a,node=b",
        "PORTAL_WEBHOOK_URL": "hook.example.org",
    }
    wrong = {
        "ingres": {},
        "web": {"replicas": "two", "resources": {"limit": {}}},
        "image": {"tag": 1.1},
        "webhook": {"allowFrom": ["192.0.2.0/28"]},
    }
    done = render(values | wrong | {"settings": settings})
    named = [*settings, "'ingres'", "/web/replicas", "'limit'", "/image/tag", "/webhook/allowFrom/0"]
    assert done.returncode and [name for name in named if name not in done.stderr] == []


def test_the_manuals_values_pass_lint_and_render(helm, render, tmp_path):
    manual = (CHART.parents[1] / "docs/operators/install.md").read_text()
    text = re.search(r"# values.yaml\n(.*?)```", manual, re.DOTALL)[1]
    command = [helm, "lint", "--strict", CHART, "-f", "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, env={"HOME": tmp_path})
    assert done.returncode == 0, done.stdout
    assert ("CustomResourceDefinition", "gameservers.mps.playfab.com") in objects(render(yaml.safe_load(text)))


def test_what_chart_values_prints_installs_the_same_even_with_an_older_releases_manifests(values, render):
    completed, expected = chart.complete(VALUES, "portal-system"), objects(render(values))
    assert objects(render(completed)) == expected
    older = [item for item in completed["manifests"]["objects"] if "-guard-" not in item["metadata"]["name"]]
    completed["manifests"] |= {"version": "0.1.0", "objects": older}
    assert objects(render(completed)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"settings: [", "not YAML"),
        (b"settings: [a]", "PORTAL_NAME: value"),
        (b"settings: {URL: a}", "`URL` is no setting"),
        (b"settings: {PORTAL_CAP_MEMORY: 50gb}", "Did you mean `50G`"),
    ],
)
def test_bad_values_are_refused_with_the_cause(text, cause):
    with pytest.raises(Refused, match=cause):
        chart.complete(text, "portal-system")


def test_a_sites_own_catalogues_reach_every_pod_the_gateway_too(values, render):
    settings = {"PORTAL_ADDONS": "apps", "PORTAL_APPS_DOMAIN": "apps.example.net", "PORTAL_LANGUAGES": ["fr", "de"]}
    own = {"settings": values["settings"] | settings, "catalogues": {"configMap": "texts", "locales": ["fr"]}}
    found = objects(render(values | own))
    pods = {
        name: item["spec"]["template"]["spec"] for (kind, name), item in found.items() if kind in ("Deployment", "Job")
    }
    assert "tenant-portal-gateway" in pods
    for pod in pods.values():
        [container] = pod["containers"]
        env = {one["name"]: one.get("value") for one in container["env"]}
        assert env["PORTAL_LANGUAGES"] == "fr,de"
        assert {"name": "catalogues", "mountPath": env["PORTAL_LOCALE_DIR"], "readOnly": True} in container[
            "volumeMounts"
        ]
        source = {"name": "texts", "items": [{"key": "fr.mo", "path": "fr/LC_MESSAGES/django.mo"}]}
        assert {"name": "catalogues", "configMap": source} in pod["volumes"]
