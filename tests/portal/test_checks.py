import re
from pathlib import Path

import pytest

from core.kube.manifests import NAMESPACE_LIMITS
from portal.checks import check_options


def test_the_defaults_pass():
    assert check_options() == []


def test_keycloak_may_have_a_port_and_a_path(settings):
    settings.PORTAL_KEYCLOAK_URL, settings.PORTAL_KEYCLOAK_ADMIN_URL = "https://realms/auth", "http://[::1]:8080"
    assert check_options() == []


@pytest.mark.parametrize(
    ("name", "value", "fix"),
    [
        ("PORTAL_CAP_MEMORY", "50gb", "Did you mean `50G`"),
        ("PORTAL_SANDBOX_QUOTA", {"limits.cpu": "-1"}, "not a quantity"),
        ("PORTAL_SANDBOX_FOR", "everyone", "anyone, members, admins"),
        ("PORTAL_SELECTOR", "production", "key=value"),
        ("PORTAL_NAMESPACE", "portal-probe", "dry runs only"),
        ("PORTAL_TOKEN_NAMESPACE", "portal-probe", "dry runs only"),
        ("PORTAL_DRIVE_NAMESPACE", "portal-probe", "dry runs only"),
        ("PORTAL_NAMESPACE", "", "name of a namespace"),
        ("PORTAL_TOKEN_NAMESPACE", "", "name of a namespace"),
        ("PORTAL_KEYCLOAK_ADMIN_URL", "sso.internal:8443", "https://"),
        ("PORTAL_KEYCLOAK_ADMIN_URL", "https://admin:hunter2@sso.internal", "without a user"),
        ("PORTAL_KEYCLOAK_ADMIN_URL", "https://sso.internal/auth/realms/lab", "or the realm"),
        ("PORTAL_KEYCLOAK_URL", "sso.example.org", "https://"),
        ("PORTAL_KEYCLOAK_URL", "https://sso.example.org/realms/lab", "or the realm"),
        ("PORTAL_DRIVE_MIRROR_CLASS", "Mirror", "StorageClass"),
        ("PORTAL_DRIVE_MIRROR_CLASS", "pvc-mirror", "needs PORTAL_CROWNLABS"),
        ("PORTAL_DRIVE_SERVER", "nas:/drives", "no port or path"),
        ("PORTAL_USERNAME_PREFIX", "system:", "reserves"),
        ("PORTAL_BASE_WORKSPACES", [" utilities"], "without spaces"),
        ("PORTAL_ACCOUNT_CHECK_SECONDS", 600, "240 at most"),
        ("PORTAL_CAP_DISK", "50gb", "Did you mean `50G`"),
        ("PORTAL_CAP_OTHER_RESOURCES", {"gpu": "1"}, "such as `nvidia.com/gpu`"),
        ("PORTAL_CAP_OTHER_RESOURCES", {"nvidia.com/gpu": "two"}, "not a quantity"),
        ("PORTAL_CONTAINER_LIMIT_MAX", {"cpu": "half"}, "not a quantity"),
        ("PORTAL_OVER_QUOTA_SECONDS", -1, "negative"),
        ("PORTAL_OVER_QUOTA_OTHER_SECONDS", -1, "negative"),
        ("PORTAL_USAGE_DAYS", 3, "7 to 36500"),
        ("PORTAL_MUTATING_POLICY", "true", "v1, v1beta1"),
        ("PORTAL_INGRESS_DOMAIN", "*.example.org", "not a domain"),
        ("PORTAL_INGRESS_CLASS", "a,b", "IngressClass"),
        ("PORTAL_STORAGE_CLASSES", ["fast", " slow"], "StorageClass"),
        ("PORTAL_BLOCKED_NETWORKS", ["192.0.2.1/24"], "no host part"),
        ("PORTAL_BLOCKED_NAMESPACES", ["rook.ceph"], "name of a namespace"),
        ("PORTAL_ADMISSION_EXEMPT", ["toleration=spot"], "tolerations"),
        ("PORTAL_ADMISSION_EXEMPT", ["tolerations"], "rule=value"),
    ],
)
def test_a_bad_setting_is_named_with_its_fix(settings, name, value, fix):
    setattr(settings, name, value)
    (error,) = check_options()
    assert name in error.msg and fix in error.hint


def test_crownlabs_needs_self_access(settings):
    settings.PORTAL_CROWNLABS, settings.PORTAL_SELF_ACCESS = True, False
    assert any("PORTAL_SELF_ACCESS" in error.msg and "frontend" in error.hint for error in check_options())


def test_celerys_own_form_of_a_sentinels_address_is_pointed_to_ours(settings):
    settings.CELERY_BROKER_URL = "sentinel://one:26379"
    (error,) = check_options()
    assert "PORTAL_REDIS_SENTINELS" in error.hint


def test_the_manual_lists_the_namespace_limits_with_their_defaults():
    manual = (Path(__file__).parents[2] / "docs/operators/quotas.md").read_text()
    table = manual.partition("## Default namespace limits")[2].partition("\n#")[0]
    assert dict(re.findall(r"^\| `(\S+)` \| `(\S+)` \|", table, re.MULTILINE)) == NAMESPACE_LIMITS


def test_the_manual_lists_exactly_the_settings_there_are():
    root = Path(__file__).parents[2]
    source = "".join(path.read_text() for path in (root / "portal/settings").glob("*.py"))
    manual = (root / "docs/operators/configuration.md").read_text()
    assert set(re.findall(r"`(PORTAL_\w+)`", manual)) == set(re.findall(r'"(PORTAL_\w+)"', source))
