import runpy
import traceback

import pytest
from django.core.exceptions import ImproperlyConfigured

from portal.settings import base
from portal.settings.options import env

READERS = {
    "switch": lambda: env.bool("PORTAL_TRIAL", True),
    "count": lambda: env.int("PORTAL_TRIAL", 7),
    "seconds": lambda: env.float("PORTAL_TRIAL", 0.5),
    "days": lambda: env.list("PORTAL_TRIAL", cast=int, default=[]),
    "pairs": lambda: env.dict("PORTAL_TRIAL", default={}),
}


@pytest.mark.parametrize(
    ("kind", "text"),
    [("switch", "ture"), ("count", "7d"), ("seconds", "5m"), ("seconds", "nan"), ("days", "14;2"), ("pairs", "cpu:2")],
)
def test_a_value_of_the_wrong_kind_is_refused_by_name(monkeypatch, kind, text):
    monkeypatch.setenv("PORTAL_TRIAL", text)
    with pytest.raises(ImproperlyConfigured, match=f"PORTAL_TRIAL is `{text}`. Give "):
        READERS[kind]()


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("switch", "False\n", False),
        ("switch", "", True),
        ("count", "", 7),
        ("count", "0", 0),
        ("seconds", "1e-1", 0.1),
        ("days", "14,2", [14, 2]),
        ("pairs", "cpu=2", {"cpu": "2"}),
    ],
)
def test_ordinary_spellings_are_read_and_an_empty_one_is_the_default(monkeypatch, kind, text, value):
    monkeypatch.setenv("PORTAL_TRIAL", text)
    assert READERS[kind]() == value


@pytest.mark.parametrize(("name", "scheme"), [("REDIS", "redis"), ("DATABASE", "postgres"), ("EMAIL", "smtp")])
def test_no_address_with_a_slash_in_its_password_is_quoted(monkeypatch, name, scheme):
    monkeypatch.setenv(f"PORTAL_{name}_URL", f"{scheme}://portal:hunter2/x@host.invalid/0")
    with pytest.raises(ImproperlyConfigured, match=f"PORTAL_{name}_URL.*percent-encode") as refusal:
        runpy.run_path(base.__file__)
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value))
