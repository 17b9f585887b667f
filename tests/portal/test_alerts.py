"""The alert rules, judged by Prometheus' own promtool."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from core.sync.models import Heartbeat, ManagedNamespace
from tests.factories import make_person
from tests.portal.test_metrics import TOKEN, scrape

ROOT = Path(__file__).parents[2]
FILE = ROOT / "deploy/chart/alerts.yaml"
RULES = yaml.safe_load(FILE.read_text())["groups"][0]["rules"]

HEALTHY = {
    'portal_queue_depth{kind="tenant"}': "0x60",
    'portal_heartbeat_age_seconds{part="sweep"}': "1+0x60",
    'portal_heartbeat_ok{part="watcher"}': "1+0x60",
    'portal_passes_total{kind="tenant",outcome="done"}': "0+5x60",
    'portal_passes_total{kind="tenant",outcome="failed"}': "0+1x60",
    'portal_failing_objects{kind="tenant"}': "9+0x60",
}
TROUBLE = [
    ("PortalDown", dict.fromkeys(HEALTHY)),
    ("PortalWorkersSilent", {'portal_heartbeat_age_seconds{part="sweep"}': "0+60x60"}),
    ("PortalWorkersSilent", {'portal_heartbeat_age_seconds{part="sweep"}': None}),
    ("PortalAccountCheckFailing", {'portal_heartbeat_ok{part="account check"}': "0x60"}),
    ("PortalQueueOld", {'portal_queue_age_seconds{kind="tenant"}': "0+60x60"}),
    ("PortalPassesFailing", {'portal_passes_total{kind="tenant",outcome="failed"}': "0+9x60"}),
    (
        "PortalSyncSlow",
        {
            f'portal_sync_seconds_bucket{{kind="tenant",le="{bound}"}}': f"0+{rate}x60"
            for bound, rate in (("60", 1), ("300", 9), ("+Inf", 9))
        },
    ),
    ("PortalDriftKeepsComing", {'portal_drift_repairs_total{kind="tenant"}': "0+5x60"}),
    ("PortalBrakeHolds", {'portal_held_objects{action="purge"}': "21+0x60"}),
    ("PortalStopOverdue", {"portal_stop_overdue_seconds": "0+60x60"}),
    ("PortalNamespaceStuck", {'portal_namespace_deleting_seconds{type="sandbox"}': "0+60x60"}),
    ("PortalWatcherBehind", {"portal_watcher_lag_seconds{}": "0+60x60"}),
    ("PortalWatcherBehind", {'portal_heartbeat_ok{part="watcher"}': None}),
    ("PortalFullPassFailing", {'portal_heartbeat_ok{part="full pass"}': "0x60"}),
    ("PortalMailStuck", {"portal_mail_age_seconds{}": "4000+0x60"}),
]


def promtool(*arguments, text=""):
    program = shutil.which("promtool") or pytest.skip("promtool is not on the PATH. Debian has it in `prometheus`.")
    done = subprocess.run([program, *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def scenario(alert, changes):
    """Two web pods serve the same values, and exactly this alert fires, once."""
    series = [
        {"series": name.replace("{", f'{{pod="{pod}",'), "values": values}
        for name, values in (HEALTHY | changes).items()
        for pod in "ab"
        if values
    ]
    firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
    check = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "55m", "exp_samples": firing}
    return {"interval": "1m", "input_series": series, "promql_expr_test": [check]}


def test_each_alert_fires_on_its_trouble_and_none_otherwise(tmp_path):
    assert {alert for alert, _changes in TROUBLE} == {rule["alert"] for rule in RULES}
    tests = [scenario("", {}), *(scenario(*trouble) for trouble in TROUBLE)]
    (tmp_path / "test.yaml").write_text(
        yaml.safe_dump({"rule_files": [str(FILE)], "evaluation_interval": "5m", "tests": tests})
    )
    promtool("check", "rules", FILE)
    promtool("test", "rules", tmp_path / "test.yaml")


def test_every_metric_that_a_rule_or_the_manual_names_is_served(db, client, settings):
    settings.PORTAL_METRICS_TOKEN = TOKEN
    make_person("ada")
    ManagedNamespace.objects.update(deleting_since="2020-01-01T00:00:00Z")
    Heartbeat.beat("sweep")
    text = scrape(client, TOKEN).text
    families = list(text_string_to_metric_families(text))
    served = {name for family in families for sample in family.samples for name in (sample.name, family.name)}
    manual = (ROOT / "docs/operators/monitoring.md").read_text()
    assert set(re.findall(r"\bportal_\w+", FILE.read_text() + manual)) <= served
    assert [rule["alert"] for rule in RULES if rule["alert"] not in manual] == []
    promtool("check", "metrics", text=text)
