"""Tags and filters of the page frame and of templates/parts."""

import re
from datetime import date, datetime
from functools import cache, lru_cache
from pathlib import Path

from django import forms, template
from django.conf import settings
from django.contrib.staticfiles import finders
from django.core.paginator import Page
from django.utils import formats, timezone
from django.utils.html import conditional_escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import Truncator
from django.utils.translation import get_language

from core import stored_texts, support
from core.private_keys import holds_private_key

register = template.Library()


@register.simple_tag
def site_name() -> str:
    """A tag as well as a variable: the 500 page has no context, and Django's sign-in view replaces the variable."""
    return settings.PORTAL_SITE_NAME


@register.inclusion_tag("parts/support.html", takes_context=True)
def support_contact(context: template.Context) -> dict[str, str]:
    """For a page's frame. A page whose context has a `support_reference` shows that, even without a contact."""
    given = context.get("support_reference") or ""
    details = support.details(given or support.reference_for(context.get("request")))
    return {"reference": given, "link": support.link(), **details}


@register.simple_tag
@cache
def icon(name: str, classes: str = "") -> SafeString:
    """A Tabler icon, hidden from screen readers: put the meaning in text beside it."""
    return format_html(
        '<svg class="{}" aria-hidden="true" width="24" height="24" viewBox="0 0 24 24" fill="none" '
        'stroke="currentColor" stroke-width="2" stroke-linecap="round" stroke-linejoin="round">{}</svg>',
        f"icon {classes}".strip(),
        _shapes(name),
    )


def _shapes(name: str) -> SafeString:
    path = finders.find(f"vendor/icons/{name}.svg") if re.fullmatch(r"[a-z0-9-]+", name) else None
    if not path:
        raise template.TemplateSyntaxError(f"There is no icon {name!r}. See static/vendor/README.md to add one.")
    inside = Path(path).read_text(encoding="utf-8").partition(">")[2].rpartition("</svg>")[0]
    return mark_safe(" ".join(inside.split()))


@register.filter
def control(field: forms.BoundField) -> SafeString:
    """The field's widget with Tabler's classes added to its own. A private key that was typed into it is left out."""
    widget = field.field.widget
    classes = ["form-select" if isinstance(widget, forms.Select) else "form-control", widget.attrs.get("class")]
    if field.errors:
        classes.append("is-invalid")
    attributes = {"class": " ".join(filter(None, classes))}
    if holds_private_key(str(field.value())):
        return widget.render(field.html_name, "", field.build_widget_attrs({**attributes, "id": field.auto_id}))
    return field.as_widget(attrs={**attributes})


@register.filter
def backticks(text: object) -> SafeString:
    """Escape a message and show its `literal values` as code. One that was stored in English is translated."""
    escaped = conditional_escape(stored_texts.translated(text) if type(text) is str else str(text))
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", escaped) if "`" in escaped else escaped)


@register.filter
def translated(text: object) -> str:
    """For a message that was stored in English, where `backticks` does not show it."""
    return stored_texts.translated(str(text))


@register.filter
def shortened(text: object, limit: int) -> SafeString:
    """`backticks` for the start of a message. It is cut afterwards, since a cut would leave half of a pair."""
    return mark_safe(Truncator(backticks(text)).chars(limit, html=True))


@register.filter
def short_date(moment: datetime) -> str:
    """`date:"j M Y"` for a long list, where most rows have one of a few days."""
    return _short_date(moment.astimezone(timezone.get_current_timezone()).date(), get_language())


@lru_cache(1024)
def _short_date(day: date, language: str) -> str:
    return formats.date_format(day, "j M Y")


@register.filter
def nearby_pages(page: Page) -> list[int | str]:
    """The first, the last and the neighbouring page numbers, with an ellipsis for each gap."""
    return list(page.paginator.get_elided_page_range(page.number, on_each_side=1, on_ends=1))


@register.filter
def within(path: str, section: str) -> bool:
    """Whether a page belongs to a navigation item. The home page has none below it."""
    return path == section or (section != "/" and path.startswith(section.rstrip("/") + "/"))
