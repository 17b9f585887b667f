from functools import partial
from typing import Any

from django.template import TemplateDoesNotExist
from django.template.backends import django

from core.compat import MOVED, warn

_OLD_NAMES = {name: old for old, new in MOVED.items() if old.endswith(".html") for name in (old, new)}


class DjangoTemplates(django.DjangoTemplates):
    """A template loads by the name of an earlier release too, and a site's own file of that name overrides it."""

    def __init__(self, params: dict[str, Any]) -> None:
        super().__init__(params)
        vars(self.engine)["find_template"] = partial(_find, self.engine.find_template)


def _find(find: Any, name: str, *args: Any, **kwargs: Any) -> Any:
    try:
        return find(_OLD_NAMES.get(name, name), *args, **kwargs)
    except TemplateDoesNotExist:
        if name not in _OLD_NAMES:
            raise
    if name in MOVED:
        warn(name)
    return find(MOVED.get(name, name), *args, **kwargs)
