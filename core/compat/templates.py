from collections.abc import Iterator

from django.template import Origin
from django.template.loaders import filesystem

from core.compat import MOVED, warn


class Loader(filesystem.Loader):
    """Loads a template by the name that it had in an earlier release."""

    def get_template_sources(self, template_name: str) -> Iterator[Origin]:
        if template_name.endswith(".html") and template_name in MOVED:
            warn(template_name)
            yield from super().get_template_sources(MOVED[template_name])
