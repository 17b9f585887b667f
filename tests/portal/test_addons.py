import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAM = """
import sys, django
django.setup()
from django.conf import settings
from django.contrib import admin
from drf_spectacular.generators import SchemaGenerator
from addons import hooks
from portal.celery import app
app.loader.import_default_modules()
print(*sys.modules, *app.tasks, settings.CELERY_BEAT_SCHEDULE, admin.site._registry, sep="\\n")
print(*SchemaGenerator().get_schema(public=True)["paths"], sep="\\n")
print([value for name, value in vars(hooks).items() if isinstance(value, list)])
"""


def test_an_add_on_that_is_off_is_not_imported_scheduled_routed_or_linked():
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "portal.settings.local", "PORTAL_ADDONS": ""}
    seen = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, cwd=ROOT, text=True)
    assert "/api/v1/tenants/" in seen
    traces = (
        "addons.pools",
        "addons.apps",
        "/apps/",
        "/pools/",
        "classifier",
        "capacity",
        "lupa",
        "lti1p3",
        "lms",
        "Link(",
    )
    assert [line for line in seen.splitlines() if any(trace in line for trace in traces)] == []
