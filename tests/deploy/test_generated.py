"""The chart's generated files agree with the code. If these fail after a change to the code, run `make chart`."""

import hashlib
import json
import shutil
import subprocess
from itertools import product

import pytest
import yaml

from deploy import generate, schema
from portal.install import chart, rules
from portal.settings.options import ALL_ADDONS
from tests.deploy.site import CHART

EXEMPT = [f"{rule.name}={rule.name}-value" for rule in rules.everything()]
CROWNLABS, DRIVE = {"PORTAL_CROWNLABS": True}, {"PORTAL_DRIVE_CLASS": "nfs"}
CHOICES = [
    [{}, CROWNLABS, DRIVE, CROWNLABS | DRIVE, CROWNLABS | DRIVE | {"PORTAL_DRIVE_MIRROR_CLASS": "pvc-mirror"}],
    [{}, {"PORTAL_POD_SECURITY": "privileged"}],
    [{}, {"PORTAL_MUTATING_POLICY": "v1beta1"}],
    [{}, {"PORTAL_BLOCKED_NETWORKS": []}],
    [{}, {"PORTAL_WEBHOOK_URL": "https://hook.example.org"}],
    [{}, {"PORTAL_ADMISSION_EXEMPT": [*EXEMPT, "users=backup"]}],
]
# Starting Helm a thousand times would take minutes.
DIGESTS = """
digests:
{{- range .Values.cases }}
  - {{ include "portal.manifests" (dict "Values" (dict "settings" .) "Release" $.Release) | sha256sum | quote }}
{{- end }}
"""


@pytest.fixture
def render(helm, tmp_path):
    """Runs one template, with the chart's helpers."""

    def run(template, values, namespace="portal-system"):
        (tmp_path / "chart/templates").mkdir(parents=True)
        for file in (CHART / "Chart.yaml", *CHART.glob("templates/*.tpl")):
            shutil.copy(file, tmp_path / "chart" / file.relative_to(CHART))
        (tmp_path / "chart/templates/asked.yaml").write_text(template)
        command = [helm, "template", tmp_path / "chart", "-n", namespace, "-f", "-"]
        done = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, env={"HOME": tmp_path})
        assert done.returncode == 0, done.stderr
        return yaml.safe_load(done.stdout)

    return run


def digest(printed):
    objects = {key: json.loads(text) for key, text in printed.items()}
    text = json.dumps(objects, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()


def test_the_chart_has_the_manifests_of_every_combination_of_settings(render):
    addons = [",".join(filter(None, names)) for names in product(*(["", name] for name in ALL_ADDONS))]
    cases = [{name: value for one in chosen for name, value in one.items()} for chosen in product(*CHOICES)]
    printed = generate.printed(addons, [case | {"PORTAL_WEBHOOK_SECRET": chart.WEBHOOK_SECRET} for case in cases])
    cases = [case | {"PORTAL_ADDONS": names} for names in addons for case in cases]
    rendered = render(DIGESTS, {"cases": cases})["digests"]
    wrong = [case for case, ours, theirs in zip(cases, printed, rendered, strict=True) if digest(ours) != theirs]
    assert wrong[:1] == [], f"{len(wrong)} of {len(cases)} combinations differ. Run `make chart`."


@pytest.mark.parametrize(
    ("namespace", "settings"),
    [
        (
            "123",
            {
                "PORTAL_CROWNLABS": "Yes",
                "PORTAL_ADDONS": "pools,,classifiers,pools",
                "PORTAL_TOKEN_NAMESPACE": "true",
                "PORTAL_DRIVE_CLASS": "nfs",
                "PORTAL_DRIVE_NAMESPACE": "null",
                "PORTAL_DRIVE_MIRROR_CLASS": "pvc.mirror",
                "PORTAL_TENANT_ROLE": "system:aggregate-to-edit",
                "PORTAL_MANAGER_ROLE": "admin",
                "PORTAL_POD_SECURITY": "restricted",
                "PORTAL_MUTATING_POLICY": "v1",
                "PORTAL_BLOCKED_NETWORKS": None,
                "PORTAL_BLOCKED_NAMESPACES": ["kube-system"],
                "PORTAL_WEBHOOK_URL": "https://hook.example.org:8443/portal/",
                "PORTAL_ADMISSION_EXEMPT": [
                    "nfs=files:/courses/*",
                    r"""nfs=it's "a" <b> & \c: #d={{ e }}""",
                    "pod-annotations=k8s.v1.cni.cncf.io/*",
                    "users=system:serviceaccount:velero:*",
                    "users=backup",
                ],
            },
        ),
        (
            "tenant-portal",
            {
                "PORTAL_CROWNLABS": "off",
                "PORTAL_TOKEN_NAMESPACE": "tenant-portal",
                "PORTAL_TENANT_ROLE": "edit",
                "PORTAL_MANAGER_ROLE": "edit",
                "PORTAL_ADMISSION_EXEMPT": "nodes=users=a,schedulers=*",
            },
        ),
    ],
)
def test_the_chart_reads_awkward_settings_as_the_command_does(render, namespace, settings):
    printed = chart.complete(json.dumps({"settings": settings}).encode(), namespace)["manifests"]["objects"]
    rendered = render('all: {{ include "portal.manifests" . }}', {"settings": settings}, namespace)["all"]
    assert rendered == {generate.key_of(item): item for item in printed}


def test_a_namespace_with_two_uses_gets_the_rights_of_both(render):
    values = {"settings": {"PORTAL_ADDONS": "classifiers"}}
    printed = chart.complete(json.dumps(values).encode(), "default")["manifests"]["objects"]
    rendered = render('all: {{ include "portal.manifests" . }}', values, "default")["all"]
    key = "Role/default/tenant-portal"
    assert [rendered[key]] == [item for item in printed if generate.key_of(item) == key]


def test_the_schema_is_that_of_the_values_and_settings_there_are():
    assert (CHART / "values.schema.json").read_text() == schema.text(), "Run `make chart`."
