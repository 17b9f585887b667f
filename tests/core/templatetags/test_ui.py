import inspect
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.template import TemplateSyntaxError
from django.template.loader import render_to_string
from django.urls import path
from django.utils import translation

from core.templatetags.ui import icon
from portal.signin import errors
from tenants.views import activity

pytestmark = pytest.mark.urls(__name__)
urlpatterns = [
    path("", HttpResponse, name="dashboard"),
    path("keys/", HttpResponse, name="keys"),
    path("admin/", ([path("", HttpResponse, name="index")], "admin", "admin")),
]


def test_an_icon_is_inline_and_hidden_from_screen_readers():
    assert re.fullmatch(r'<svg class="icon me-1" aria-hidden="true"[^>]*>(<path [^>]*/> ?)+</svg>', icon("key", "me-1"))


@pytest.mark.parametrize("name", ["no-such-icon", "../../logo", ""])
def test_an_unknown_icon_is_an_error(name):
    with pytest.raises(TemplateSyntaxError, match="There is no icon"):
        icon(name)


def test_every_icon_that_a_template_or_the_code_names_is_vendored(settings):
    sources = "".join(file.read_text("utf-8") for file in Path(settings.TEMPLATES[0]["DIRS"][0]).rglob("*.html"))
    names = set(re.findall(r"""\b(?:icon|symbol)(?:[ =]|\|default:)["']([a-z0-9-]+)["']""", sources))
    names |= {error.icon for error in errors.ERROR_PAGES.values()} | {name for name, _ in errors.REFUSALS.values()}
    names |= set(re.findall(r'(?:return |text = |": \(\s*)"([a-z0-9-]+)",\s', inspect.getsource(activity)))
    assert {"key", "pencil", "login"} <= names
    assert all("<path" in icon(name) for name in names)


def test_a_refused_field_keeps_its_text_and_is_tied_to_its_error_and_help():
    class Form(forms.Form):
        name = forms.CharField(max_length=2, help_text="<i>", widget=forms.TextInput({"class": "font-monospace"}))

    html = render_to_string("parts/field.html", {"field": Form({"name": "<b>"})["name"]})
    assert 'value="&lt;b&gt;"' in html
    assert "<i>" not in html
    assert 'class="form-control font-monospace is-invalid"' in html
    described_by = re.search(r'aria-describedby="(.+?)"', html)[1].split()
    assert [f'id="{name}"' in html for name in described_by] == [True, True]


def test_page_links_keep_the_query_string(rf):
    page = Paginator(range(400), 10).page(20)
    html = render_to_string("parts/pagination.html", {"page": page}, rf.get("/?q=a%26b&page=20"))
    assert re.findall(r'href="\?q=a%26b&amp;page=(\d+)"', html) == ["19", "1", "19", "20", "21", "40", "21"]


def test_a_usage_bar_has_a_valid_value_in_a_language_with_decimal_commas():
    with translation.override("it"):
        assert 'value="12.5"' in render_to_string("parts/usage.html", {"label": "CPU", "percent": 12.5})


@pytest.mark.parametrize(
    ("tenant", "is_admin", "links", "current"),
    [("ada", False, {"/", "/keys/"}, ["/keys/"]), (None, True, {"/", "/admin/"}, [])],
)
def test_navigation_offers_only_the_pages_that_a_person_has(rf, tenant, is_admin, links, current):
    user = SimpleNamespace(is_authenticated=True, display_name="Ada", tenant=tenant, is_admin=is_admin)
    html = render_to_string("base.html", {"user": user}, rf.get("/keys/new/"))
    assert set(re.findall(r'<a href="(.*?)"', html)) == links
    assert re.findall(r'href="([^"]*)" aria-current', html) == current
