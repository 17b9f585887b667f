"""Django and Celery settings that production and the local stack share."""

import gc
from pathlib import Path
from urllib.parse import urlsplit

from django.conf.locale import LANG_INFO

from portal.settings import broker, options
from portal.settings.api import *  # noqa: F403
from portal.settings.logs import *  # noqa: F403
from portal.settings.options import *  # noqa: F403
from portal.settings.options import env

# A wheel carries templates and static files inside the package; a checkout has them beside it.
_package = Path(__file__).resolve().parent.parent
_assets = _package if (_package / "templates").is_dir() else _package.parent

gc.set_threshold(50_000)  # at the default, imports, long lists and batches spend much of their time finding no garbage

DEBUG = False
ALLOWED_HOSTS = [urlsplit(options.PORTAL_URL).hostname, *env.list("PORTAL_EXTRA_HOSTS", default=[])]
CSRF_TRUSTED_ORIGINS = [options.PORTAL_URL]
ROOT_URLCONF = "portal.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "tenants.Account"
AUTHENTICATION_BACKENDS = ["portal.signin.backend.KeycloakBackend"]
LOGIN_URL = "sign-in"
SESSION_ENGINE = "portal.signin.session_store"
SESSION_COOKIE_AGE = 8 * 3600
LANGUAGE_CODE = "en"  # of workers and commands, whatever the site's default
LANGUAGES = list(
    {code: LANG_INFO.get(code, {}).get("name_local", code) for code in (*options.PORTAL_LANGUAGES, "en")}.items()
)
LOCALE_PATHS = [options.PORTAL_LOCALE_DIR] if options.PORTAL_LOCALE_DIR else []
FORMAT_MODULE_PATH = "portal.formats"
TIME_ZONE = env.str("PORTAL_TIME_ZONE", "UTC")

INSTALLED_APPS = [
    "portal",
    "core",
    "core.mail",
    "core.metrics",
    "core.submissions",
    "portal.admin.apps.PortalAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "django_htmx",
    "drf_spectacular_sidecar",
    "workspaces",
    "tenants",
    "tenants.enrolment",
    "teaching",
    "teaching.requests",
    "teaching.assignments",
    "teaching.usage",
    "teaching.notices",
    "portal.tokens",
    "portal.signin",
    "portal.privacy",
    *(f"addons.{name}" for name in dict.fromkeys(options.PORTAL_ADDONS)),
    *(["addons.apps.gateway"] if "apps" in options.PORTAL_ADDONS else []),
]

MIDDLEWARE = [
    "portal.middleware.RequestLogMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "portal.languages.LanguageMiddleware",
    "portal.middleware.NulMiddleware",
    "core.submissions.middleware.SubmissionMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "portal.signin.middleware.SignInMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

_SOURCES = ("filesystem", "app_directories")
TEMPLATES = [
    {
        "BACKEND": "core.compat.templates.DjangoTemplates",
        "NAME": "django",
        "DIRS": [_assets / "templates"],
        "OPTIONS": {
            "loaders": [
                ("core.template_loader.Loader", [f"django.template.loaders.{name}.Loader" for name in _SOURCES])
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "portal.context_processors.site",
            ],
        },
    }
]

FORM_RENDERER = "core.form_renderer.FormRenderer"

STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True  # no collectstatic step to forget

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
        # Signing in and out are forms that redirect to Keycloak.
        "form-action": ["'self'", *filter(None, [urlsplit(options.PORTAL_KEYCLOAK_URL)._replace(path="").geturl()])],
    }
}

if options.PORTAL_APPS_DOMAIN:  # so is signing in on the way to an app, and a browser checks each redirect of a form
    CONTENT_SECURITY_POLICY["DIRECTIVES"]["form-action"].append(f"*.{options.PORTAL_APPS_DOMAIN}")
if options.PORTAL_STREAMS_PORT:  # a form may start a download
    CONTENT_SECURITY_POLICY["DIRECTIVES"]["form-action"].append(f"{ALLOWED_HOSTS[0]}:{options.PORTAL_STREAMS_PORT}")

DATABASES = {"default": env.db("PORTAL_DATABASE_URL", default="sqlite://:memory:")}
DATABASES["default"] |= {"CONN_MAX_AGE": 300, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"] == "django.db.backends.postgresql":
    DATABASES["default"]["ENGINE"] = "core.postgresql"
    # Such a cursor outlasts its transaction, and a pooler may give the next one to another session.
    DATABASES["default"].setdefault("DISABLE_SERVER_SIDE_CURSORS", True)
elif DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A deferred transaction that reads and then writes fails at once when another has committed meanwhile.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": "PRAGMA journal_mode=WAL",
    }

vars().update(env.email("PORTAL_EMAIL_URL", default="consolemail://"))
if vars()["EMAIL_BACKEND"].endswith("filebased.EmailBackend"):
    EMAIL_BACKEND = "core.mail.folder.FolderBackend"
DEFAULT_FROM_EMAIL = env.str("PORTAL_EMAIL_FROM", f"portal@{ALLOWED_HOSTS[0]}")
EMAIL_TIMEOUT = 10

# Redis only wakes workers. What is due is in the database, so no task is retried, delayed or acknowledged late.
CELERY_BROKER_URL, _tls, _to_master = broker.read()
if _tls:
    CELERY_BROKER_USE_SSL = _tls
CELERY_BROKER_TRANSPORT_OPTIONS = {
    **_to_master,
    "socket_timeout": 5,
    "socket_connect_timeout": 5,
    "queue_order_strategy": "priority",
    # An acknowledgement that fails in an outage keeps its prefetch slot, and a busy worker then never consumes again.
    "ack_emulation": False,
}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_DEFAULT_QUEUE = "bulk"
CELERY_TASK_QUEUES: dict[str, dict[str, str]] = {"now": {"routing_key": "now"}, "bulk": {"routing_key": "bulk"}}
CELERY_DB_REUSE_MAX = 1000  # else each task pays for a new database connection
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
# In KiB. A large site's drift check leaves a process large, and it would do so to each of them in turn.
CELERY_WORKER_MAX_MEMORY_PER_CHILD = 300_000
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False


def _every(seconds: float, task: str, queue: str = "now") -> dict[str, dict[str, object]]:
    return {task: {"task": task, "schedule": seconds, "options": {"queue": queue, "expires": max(seconds, 5)}}}


# A task keeps its name when its function moves, since messages that name it may be in flight during an upgrade.
CELERY_BEAT_SCHEDULE = {
    **_every(options.PORTAL_SWEEP_SECONDS, "core.tasks.sweep"),
    **_every(options.PORTAL_FULL_PASS_SECONDS, "core.tasks.full_pass", "bulk"),
    **_every(options.PORTAL_HOUSEKEEPING_SECONDS, "core.tasks.review_purges"),
    **_every(options.PORTAL_HOUSEKEEPING_SECONDS, "core.tasks.review_over_quota", "bulk"),
    **_every(options.PORTAL_HOUSEKEEPING_SECONDS, "core.tasks.review_refusals", "bulk"),
    **_every(options.PORTAL_HOUSEKEEPING_SECONDS, "tenants.tasks.keep_house"),
    **_every(options.PORTAL_HOUSEKEEPING_SECONDS, "tenants.enrolment.tasks.settle_invitations"),
    **_every(options.PORTAL_FULL_PASS_SECONDS, "tenants.enrolment.tasks.forget_roster_drafts"),
    **_every(options.PORTAL_HOUSEKEEPING_SECONDS, "tenants.tasks.send_password_links", "bulk"),
    **_every(options.PORTAL_HOUSEKEEPING_SECONDS, "core.mail.tasks.deliver"),
    **_every(options.PORTAL_HOUSEKEEPING_SECONDS, "tenants.notices.tasks.post_digests"),
    **_every(options.PORTAL_HOUSEKEEPING_SECONDS, "teaching.assignments.tasks.review_exams"),
    **_every(options.PORTAL_HOUSEKEEPING_SECONDS, "teaching.tasks.review_gpu_hours"),
    **_every(options.PORTAL_FULL_PASS_SECONDS, "core.mail.tasks.prune", "bulk"),
    **_every(options.PORTAL_ACCOUNT_CHECK_SECONDS, "tenants.tasks.check_accounts"),
    **_every(3600, "portal.signin.tasks.forget_expired", "bulk"),
    **_every(options.PORTAL_HOUSEKEEPING_SECONDS, "portal.signin.tasks.renew_sessions", "bulk"),
    **_every(options.PORTAL_HOUSEKEEPING_SECONDS, "portal.tokens.tasks.review_lapses", "bulk"),
    **_every(3600, "portal.privacy.tasks.forget_old_entries", "bulk"),
    **_every(3600, "teaching.usage.tasks.forget_old_usage", "bulk"),
}
if "capacity" in options.PORTAL_ADDONS:
    CELERY_BEAT_SCHEDULE |= _every(options.PORTAL_HOUSEKEEPING_SECONDS, "addons.capacity.tasks.take_census", "bulk")
if "lms" in options.PORTAL_ADDONS:
    CELERY_BEAT_SCHEDULE |= _every(options.PORTAL_HOUSEKEEPING_SECONDS, "addons.lms.tasks.sync_due", "bulk")
    CELERY_BEAT_SCHEDULE |= _every(3600, "addons.lms.tasks.forget_expired", "bulk")
