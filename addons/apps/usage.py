"""Which pods and home folders count for a course. Once a course no longer offers an app, its folders are personal."""

from collections.abc import Collection, Iterable

from django.db.models import BigIntegerField, Case, When

from addons.apps.models import AppInstance
from teaching.usage.attribution import StartedApp


def started(namespaces: Collection[int]) -> Iterable[StartedApp]:
    instances = AppInstance.objects.filter(namespace__in=namespaces).exclude(app=None)
    size = Case(When(has_home=True, then="home_size"), default=0, output_field=BigIntegerField())
    columns = ("namespace", "name", "app__workspace", "started_at", "stopped_at", "pod")
    return map(StartedApp._make, instances.values_list(*columns, size))
