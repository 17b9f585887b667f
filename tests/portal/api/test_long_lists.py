"""A huge list is refused by its length, before any entry is looked at."""

import json

import pytest

from tests.portal.api.lab import operations
from tests.portal.api.test_hostile_input import address, plausible, resolved, send

HUGE = [{}] * 20_001


def with_huge_lists(schema, path=""):
    """A plausible body for each list in it, and that list's path."""
    schema = resolved(schema)
    if schema.get("type") == "array":
        yield HUGE, path
        yield from (([body], where) for body, where in with_huge_lists(schema["items"], f"{path}[0]"))
    for field, inner in schema.get("properties", {}).items():
        for value, where in with_huge_lists(inner, f"{path}.{field}".lstrip(".")):
            yield plausible(schema) | {field: value}, where


def test_every_list_has_a_limit(lab):
    lists = set()
    for method, path, operation in operations():
        schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema")
        for body, where in with_huge_lists(schema) if schema else ():
            [cause] = send(lab, method, address(lab, path), json.dumps(body)).json()["errors"]
            assert cause["field"] == where and "20001 entries" in cause["message"]
            lists.add(where)
    assert {"workspaces", "publicKeys", "members", "tenants[0].workspaces", "permissions.tolerations"} < lists


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"workspaces": [{}] * 500_000}, 400, "500000 entries"),
        ({"workspaces": [{}] * 501}, 400, "no more than 500"),
        ({"quota": {"otherResources": dict.fromkeys(range(100_000))}}, 400, "100000 entries"),
        ({"workspaces": [[0] * 1000] * 500}, 413, "104857 values"),
    ],
    ids=["empty entries", "a few too many", "an object", "many short lists"],
)
def test_too_many_values_get_one_refusal(lab, body, status, words):
    response = send(lab, "patch", "tenants/ada/", json.dumps(body, separators=",:"))
    assert response.status_code == status and words in response.json()["message"]
    assert len(response.json()["errors"]) <= 1
