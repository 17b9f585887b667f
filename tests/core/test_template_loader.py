from datetime import UTC, datetime

import pytest
from django.template import Context, Engine
from django.utils import translation
from django.utils.safestring import mark_safe

SOURCE = """{% load i18n %}{% translate "Yes" %} {% translate word %} {% translate "No"|add:word %} {{ value }}
{% autoescape off %}{{ value }}{% endautoescape %} {% translate "Yes" as yes %}{{ yes }}"""


def engine(loader):
    sources = [("django.template.loaders.locmem.Loader", {"page": SOURCE})]
    return Engine(loaders=[(loader, sources)], libraries={"i18n": "django.templatetags.i18n"})


@pytest.mark.parametrize(
    "value", ["<b>'\"&", mark_safe("<b>"), translation.gettext_lazy("<"), 1.5, None, datetime(2030, 1, 1, tzinfo=UTC)]
)
def test_a_page_is_drawn_as_by_djangos_loader(value):
    ours, djangos = engine("core.template_loader.Loader"), engine("django.template.loaders.cached.Loader")
    for language, word in (("en", "No"), ("it", "<Yes>"), ("en", "Yes")):
        with translation.override(language):
            pages = {
                one.get_template("page").render(Context({"value": value, "word": word})) for one in (ours, djangos)
            }
            assert len(pages) == 1
