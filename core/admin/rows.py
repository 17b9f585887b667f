"""The rows of a list in the Django admin. They are Django's own HTML, which it works out anew for every cell."""

from collections.abc import Callable
from html import escape
from inspect import ismethod
from typing import Any

from django.contrib.admin.templatetags import admin_list
from django.contrib.admin.templatetags.admin_urls import add_preserved_filters
from django.contrib.admin.utils import display_for_field, display_for_value
from django.core.exceptions import ObjectDoesNotExist
from django.db import models
from django.utils.html import conditional_escape
from django.utils.safestring import SafeString

Cell = Callable[[Any], str]
_PLAIN_FIELDS = (models.CharField, models.TextField, models.DateTimeField, models.BooleanField)
_ANY_ID = 10**18


def table(changelist: Any) -> dict[str, Any]:
    """The context of `admin/change_list_results.html`. A list with an unusual column or link is left to Django."""
    cells = [_cell(changelist.model_admin, name) for name in changelist.list_display]
    usual = isinstance(changelist.opts.pk, models.AutoField) and not (changelist.is_popup or changelist.formset)
    links = changelist.list_display_links or []
    if not (usual and all(cells) and len(links) <= 1):
        return admin_list.result_list(changelist)
    columns = [
        _column(changelist, name, cell, is_link=name in links)
        for name, cell in zip(changelist.list_display, filter(None, cells), strict=True)
    ]
    headers = list(admin_list.result_headers(changelist))
    return {
        "cl": changelist,
        "result_headers": headers,
        "num_sorted_fields": sum(bool(header["sortable"] and header["sorted"]) for header in headers),
        "results": [
            admin_list.ResultList(None, [SafeString("".join([column(row) for column in columns]))])
            for row in changelist.result_list
        ],
    }


def _field(admin: Any, name: str) -> Any:
    return next((field for field in admin.opts.concrete_fields if field.name == name), None)


def _cell(admin: Any, name: Any) -> Cell | None:
    """For a plain field, or a method of the admin."""
    if callable(name) or name == "__str__":  # which means the row's, though the admin has one too
        return None
    field, method, empty = _field(admin, name), getattr(admin, name, None), admin.get_empty_value_display()
    if type(field) in _PLAIN_FIELDS:
        is_text = isinstance(field, models.CharField | models.TextField) and not field.choices

        def of_field(row: Any) -> str:
            value = getattr(row, name)
            if is_text:
                return _html(value if value and value.strip() else empty)
            return _html(display_for_field(value, field, empty))

        return of_field
    if field or not ismethod(method) or hasattr(method, "boolean") or hasattr(method, "empty_value_display"):
        return None

    def of_method(row: Any) -> str:
        try:
            value = method(row)
        except ObjectDoesNotExist:
            return _html(empty)
        if isinstance(value, str):
            return _html(value if value.strip() else empty)
        return _html(display_for_value(value, empty))

    return of_method


def _html(text: Any) -> str:
    return escape(text) if type(text) is str else text if type(text) is SafeString else conditional_escape(text)


def _column(changelist: Any, name: str, cell: Cell, *, is_link: bool) -> Cell:
    classes = "action-checkbox" if name == "action_checkbox" else f"field-{name}"
    if isinstance(_field(changelist.model_admin, name), models.DateField):
        classes += " nowrap"
    if not is_link:
        return lambda row: f'<td class="{classes}">{cell(row)}</td>'
    filters = {"preserved_filters": changelist.preserved_filters, "opts": changelist.opts}
    url = add_preserved_filters(filters, changelist.url_for_result(changelist.model(pk=_ANY_ID)))
    before, _id, after = escape(url).partition(str(_ANY_ID))
    return lambda row: f'<th class="{classes}"><a href="{before}{row.pk}{after}">{cell(row)}</a></th>'
