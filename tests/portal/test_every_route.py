"""What holds for every route of the permission matrix, though only PostgreSQL would show a breach."""

import re
from copy import deepcopy
from urllib.parse import urlsplit

import pytest
from django.db import connection
from django.urls import resolve

from core import transactions
from portal.tokens.models import ApiToken
from tenants.models import Tenant
from tests.portal.permissions.campus import undone
from tests.portal.test_permissions import ROWS, campus

__all__ = ["campus"]
PAGES = [row for row in ROWS if not row.takes_token]  # the API's own tests go by its schema


def allowed(row):
    return next((who for who in ("member", "manager", "admin") if row.expected(who) in ("yes", "done")), "admin")


def test_no_get_gets_in_line_for_the_lock(campus, monkeypatch):
    Tenant.objects.update(active_at="2001-01-01T00:00:00Z", idle=True)
    ApiToken.objects.update(last_used_at=None)
    for row in (row for row in ROWS if row.method == "GET"):
        with undone(), monkeypatch.context() as patch:
            row.given()
            patch.setattr(transactions._Line, "place", lambda *_, row=row: pytest.fail(f"{row.request} would wait"))
            response = campus.send(allowed(row), "GET", row.address.format(**campus.ids), by_token=row.takes_token)
            assert response.status_code != 500


def with_nul(address, body):
    """The request, with a NUL in one place after another."""
    path = urlsplit(address).path
    for value in resolve(path).kwargs.values():
        yield address.replace(f"/{value}/", f"/{value}%00/"), body
    yield f"{path}?q=a%00", body
    for name, value in (body or {}).items():
        if not hasattr(value, "read") and not re.search(r"_FORMS$|__prefix__|-[1-9]-", name):
            yield address, body | {name: f"{value[0] if value and isinstance(value, list) else value}\0"}


def test_no_nul_in_a_path_query_or_form_reaches_the_database(campus):
    reached, tried = set(), 0

    def note(execute, sql, parameters, many, context):
        if re.search(r"\\x00|\\u0000", repr(parameters)):
            reached.add(f"{row.request}: {sql[:60]}")
        return execute(sql, parameters, many, context)

    for row in PAGES:
        with undone():
            row.given()
            usual = row.address.format(**campus.ids)
            for address, body in with_nul(usual, row.body(campus, usual) if callable(row.body) else row.body):
                with undone(), connection.execute_wrapper(note):
                    assert campus.send(allowed(row), row.method, address, deepcopy(body)).status_code != 500
                tried += 1
    assert not reached and tried > 300
