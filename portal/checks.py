"""System checks: a bad setting stops every command, and is named with its fix."""

import re
from collections.abc import Iterator
from ipaddress import ip_network
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, register
from django.utils.translation import to_locale

from core import names, quantity, quota, support
from portal.install import default_limits, policies, rules, sentinels

_CHOICES = {
    "PORTAL_SANDBOX_FOR": ("anyone", "members", "admins"),
    "PORTAL_WORKSPACE_REQUESTS_FROM": ("anyone", "managers", "nobody"),
    "PORTAL_POD_SECURITY": ("baseline", "restricted", "privileged"),
    "PORTAL_LOG_FORMAT": ("json", "text"),
}
_LIMITS = (
    "PORTAL_SANDBOX_QUOTA",
    "PORTAL_WORKSPACE_QUOTA",
    "PORTAL_ASSIGNMENT_BUDGET",
    "PORTAL_NAMESPACE_LIMITS",
    "PORTAL_CONTAINER_LIMIT",
    "PORTAL_CONTAINER_LIMIT_MAX",
    "PORTAL_CAP_OTHER_RESOURCES",
    "PORTAL_CONTAINER_REQUEST",
    "PORTAL_CONTAINER_MIN",
)
_POSITIVE = (
    "PORTAL_LEASE_SECONDS",
    "PORTAL_MAX_BACKOFF_SECONDS",
    "PORTAL_SWEEP_SECONDS",
    "PORTAL_HOUSEKEEPING_SECONDS",
    "PORTAL_ACCOUNT_CHECK_SECONDS",
    "PORTAL_FULL_PASS_SECONDS",
)
_NOT_NEGATIVE = (
    "PORTAL_GRACE_SECONDS",
    "PORTAL_KEEP_ALIVE_SECONDS",
    "PORTAL_BRAKE",
    "PORTAL_CAP_INSTANCES",
    "PORTAL_OVER_QUOTA_SECONDS",
    "PORTAL_OVER_QUOTA_OTHER_SECONDS",
)
_AMOUNTS = ("PORTAL_CAP_CPU", "PORTAL_CAP_MEMORY", "PORTAL_CAP_DISK", "PORTAL_DRIVE_SIZE")
_NAMESPACE = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"


def _is_label(text: str) -> bool:
    key, _equals, value = text.partition("=")
    return names.is_label_key(key) and bool(value) and names.is_label_value(value)


def _is_amount(text: str) -> bool:
    try:
        return quantity.parse(text) >= 0
    except ValueError:
        return False


def _problems() -> Iterator[tuple[str, str]]:
    for name, choices in _CHOICES.items():
        if getattr(settings, name) not in choices:
            yield name, f"Use one of: {', '.join(choices)}."
    amounts = [(name, getattr(settings, name)) for name in _AMOUNTS]
    amounts += [(name, text) for name in _LIMITS for text in getattr(settings, name).values()]
    for name, text in amounts:
        if not _is_amount(text):
            hint = quantity.suggest(text)
            yield name, f"`{text}` is not a quantity." + (f" Did you mean `{hint}`?" if hint else "")
    yield from ((name, "It must be above 0.") for name in _POSITIVE if getattr(settings, name) <= 0)
    yield from ((name, "It cannot be negative.") for name in _NOT_NEGATIVE if getattr(settings, name) < 0)
    if settings.PORTAL_ASSIGNMENT_BUDGET.keys() - {"cpu", "memory", "instances"}:
        yield "PORTAL_ASSIGNMENT_BUDGET", "Give only cpu, memory and instances. An admin gives a course the rest."
    if settings.PORTAL_ACCOUNT_CHECK_SECONDS > 240:
        yield "PORTAL_ACCOUNT_CHECK_SECONDS", "Use 240 at most: admin rights turn read-only 5 minutes after a check."
    if settings.PORTAL_SELECTOR and not _is_label(settings.PORTAL_SELECTOR):
        yield "PORTAL_SELECTOR", "Give one label as key=value."
    if not all(_is_label(f"{key}={text}") for key, text in settings.PORTAL_NAMESPACE_LABELS.items()):
        yield "PORTAL_NAMESPACE_LABELS", "Give labels as key=value, separated by commas."
    if settings.PORTAL_DRIVE_CLASS and not names.is_object_name(settings.PORTAL_DRIVE_CLASS):
        yield "PORTAL_DRIVE_CLASS", "Give the name of a StorageClass."
    if settings.PORTAL_DRIVE_MIRROR_CLASS and not names.is_object_name(settings.PORTAL_DRIVE_MIRROR_CLASS):
        yield "PORTAL_DRIVE_MIRROR_CLASS", "Give the name of a StorageClass."
    elif settings.PORTAL_DRIVE_MIRROR_CLASS and not (settings.PORTAL_CROWNLABS and settings.PORTAL_DRIVE_CLASS):
        yield "PORTAL_DRIVE_MIRROR_CLASS", "It needs PORTAL_CROWNLABS and PORTAL_DRIVE_CLASS. Set those, or remove it."
    if not re.fullmatch(r"[-.A-Za-z0-9]*|[0-9a-f]*(:[0-9a-f]*){2,7}", settings.PORTAL_DRIVE_SERVER):
        yield "PORTAL_DRIVE_SERVER", "Give a host name or an IP address, with no port or path."
    for name in ("PORTAL_NAMESPACE", "PORTAL_TOKEN_NAMESPACE", "PORTAL_DRIVE_NAMESPACE"):
        if not re.fullmatch(_NAMESPACE, getattr(settings, name)):
            yield name, "Give the name of a namespace."
        elif getattr(settings, name) == policies.PROBE:
            yield name, f"Choose another namespace: `{policies.PROBE}` is for dry runs only."
    for name in ("PORTAL_KEYCLOAK_URL", "PORTAL_KEYCLOAK_ADMIN_URL"):
        if not re.fullmatch(r"(https?://[^\s/?#@]+(?!.*/realms/)(/[^\s?#]*)?)?", getattr(settings, name)):
            yield name, "Give an address such as `https://sso.example.org`, without a user or the realm."
    if settings.PORTAL_SUPPORT_CONTACT and not support.link():
        yield "PORTAL_SUPPORT_CONTACT", "Give one e-mail address or one http(s) URL, of 200 characters at most."
    if (role := settings.PORTAL_SUPPORT_ROLE) == settings.PORTAL_ADMIN_ROLE or role.startswith("workspace-"):
        yield "PORTAL_SUPPORT_ROLE", "Name a role that is neither the admins' nor a workspace's, or leave it empty."
    if sentinels.are_used() and "master_name" not in settings.CELERY_BROKER_TRANSPORT_OPTIONS:
        yield "PORTAL_REDIS_URL", "Write `redis://:password@MASTER-NAME/0`, and set PORTAL_REDIS_SENTINELS."
    if settings.PORTAL_CROWNLABS and not settings.PORTAL_SELF_ACCESS:
        yield "PORTAL_SELF_ACCESS", "Leave it on with PORTAL_CROWNLABS, whose frontend reads each person's Tenant."
    if settings.PORTAL_USERNAME_PREFIX.lower().startswith("system:"):
        yield "PORTAL_USERNAME_PREFIX", "Kubernetes reserves `system:`."
    if not re.fullmatch(r"([a-z0-9]{32,128})?", settings.PORTAL_WEBHOOK_SECRET):
        yield "PORTAL_WEBHOOK_SECRET", "Use 32 to 128 small letters and digits, as from `openssl rand -hex 32`."
    if settings.PORTAL_WEBHOOK_URL and not settings.PORTAL_WEBHOOK_URL.startswith("https://"):
        yield "PORTAL_WEBHOOK_URL", "The API server calls only https:// addresses."
    if settings.PORTAL_WEBHOOK_CA_FILE and not Path(settings.PORTAL_WEBHOOK_CA_FILE).is_file():
        yield "PORTAL_WEBHOOK_CA_FILE", "There is no such file."
    if not re.fullmatch(r"([!-~]{24,})?", settings.PORTAL_METRICS_TOKEN):
        yield "PORTAL_METRICS_TOKEN", "Use at least 24 characters and no space, as from `openssl rand -hex 32`."
    if not 0 <= settings.PORTAL_AUDIT_DAYS <= 36_500:
        yield "PORTAL_AUDIT_DAYS", "Use 1 to 36500 days, or 0 to keep entries for ever."
    if settings.PORTAL_USAGE_DAYS and not 7 <= settings.PORTAL_USAGE_DAYS <= 36_500:
        yield "PORTAL_USAGE_DAYS", "Use 7 to 36500 days, or 0 to keep usage for ever. GPU hours need the whole week."
    for workspace in settings.PORTAL_BASE_WORKSPACES:
        if not names.is_object_name(workspace):
            yield (
                "PORTAL_BASE_WORKSPACES",
                f"`{workspace}` is not a workspace name. Separate names by commas, without spaces.",
            )


def _admission_problems() -> Iterator[tuple[str, str]]:
    if settings.PORTAL_MUTATING_POLICY not in ("", *default_limits.VERSIONS):
        yield "PORTAL_MUTATING_POLICY", f"Use one of: {', '.join(default_limits.VERSIONS)}. Or leave it empty."
    named = {
        "PORTAL_INGRESS_DOMAIN": (
            "a domain, such as `apps.example.org`",
            filter(None, [settings.PORTAL_INGRESS_DOMAIN]),
        ),
        "PORTAL_INGRESS_CLASS": ("the name of an IngressClass", filter(None, [settings.PORTAL_INGRESS_CLASS])),
        "PORTAL_STORAGE_CLASSES": ("the name of a StorageClass", set(settings.PORTAL_STORAGE_CLASSES) - {"*"}),
    }
    for name, (what, texts) in named.items():
        yield from ((name, f"`{text}` is not {what}.") for text in texts if not names.is_object_name(text))
    for text in settings.PORTAL_BLOCKED_NAMESPACES:
        if not re.fullmatch(_NAMESPACE, text):
            yield "PORTAL_BLOCKED_NAMESPACES", f"`{text}` is not the name of a namespace."
    for text in settings.PORTAL_BLOCKED_NETWORKS:
        try:
            ip_network(text)
        except ValueError:
            yield (
                "PORTAL_BLOCKED_NETWORKS",
                f"`{text}` is not a network. Write it as `192.0.2.0/24`, with no host part.",
            )
    for key in settings.PORTAL_CAP_OTHER_RESOURCES:
        if not names.is_label_key(quota.resource_name(key)) or ("/" not in key and "hugepages-" not in key):
            yield "PORTAL_CAP_OTHER_RESOURCES", f"`{key}` is not a resource such as `nvidia.com/gpu`."
    known = [rules.USERS, *(rule.name for rule in rules.everything())]
    for entry in settings.PORTAL_ADMISSION_EXEMPT:
        rule, _equals, value = entry.partition("=")
        if rule not in known or not re.fullmatch(r"[ -~]+", value):
            yield "PORTAL_ADMISSION_EXEMPT", f"`{entry}` is not `rule=value`. The rules are: {', '.join(known)}."


def _language_problems() -> Iterator[tuple[str, str]]:
    if settings.PORTAL_LOCALE_DIR and not Path(settings.PORTAL_LOCALE_DIR).is_dir():
        yield "PORTAL_LOCALE_DIR", f"`{settings.PORTAL_LOCALE_DIR}` is not a folder."
    folders = [Path(__file__).parent / "locale", *map(Path, settings.LOCALE_PATHS)]
    for code in settings.PORTAL_LANGUAGES:
        file = f"{to_locale(code)}/LC_MESSAGES/django.mo"
        if code != "en" and not any((folder / file).is_file() for folder in folders):
            yield "PORTAL_LANGUAGES", f"`{code}` has no catalogue. Leave it out, or put {file} into PORTAL_LOCALE_DIR."


@register("portal")
def check_options(**_: Any) -> list[CheckMessage]:
    problems = [*_problems(), *_admission_problems(), *_language_problems()]
    return [Error(f"{name} is not valid.", hint=fix, id="portal.E001") for name, fix in problems]
