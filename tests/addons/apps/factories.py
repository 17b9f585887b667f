"""Apps and their instances for tests."""

from addons.apps.models import AppInstance, StartStep
from addons.apps.services import apps, instances
from core.actor import SHELL
from tests.factories import actor_of

DOMAIN = "apps.invalid"


def make_app(workspace, name="notebook", preset="jupyterlab", **fields):
    return apps.create(actor=SHELL, workspace=workspace, name=name, preset=preset, fields=fields)


def start(account, app, **options):
    return instances.start(actor=actor_of(account), app=app, **options)


def make_running(account, app, **columns):
    """The row that reconciles leave for an app that is ready. For pages and rules, where there is no cluster."""
    instance = start(account, app)
    ready = {"applied": True, "step": StartStep.READY, "pod": f"{instance.name}-0", "has_home": bool(app.home)}
    AppInstance.objects.filter(pk=instance.pk).update(**ready | columns)
    return stored(instance)


def stored(instance):
    return AppInstance.objects.get(pk=instance.pk)
