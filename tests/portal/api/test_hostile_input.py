"""Every field, path part and query parameter of the schema gets input that has broken other APIs."""

import json
import re
from urllib.parse import quote

import pytest
from django.db import connection, transaction

from portal.api.views import document
from tests.factories import make_key
from tests.portal.api.lab import operations

SCRIPT = "<script>alert(1)</script>"
NEVER_TEXT = ['"a\\u0000b"', '"\\ud800"', "9" * 30, "9" * 5000, "1e999", "NaN", "[" * 50 + "]" * 50]
MAYBE_TEXT = [json.dumps(SCRIPT), str(2**62), "{}"]
IN_ADDRESS = ["a%00b", "%ED%A0%80", "9" * 30, quote(SCRIPT, safe="").replace("%2F", "")]
MARK = "<<here>>"
PLAUSIBLE = {"name": "physics", "email": "a@example.org", "cpu": "1", "memory": "1Gi", "key": make_key()}


def resolved(schema):
    schema = (schema.get("allOf") or schema.get("oneOf") or [schema])[0]
    if "$ref" in schema:
        return COMPONENTS[schema["$ref"].rpartition("/")[2]]
    return schema


COMPONENTS = json.loads(document())["components"]["schemas"]


def plausible(schema, name=""):
    schema = resolved(schema)
    if schema.get("type") == "object":
        return {field: plausible(schema["properties"][field], field) for field in schema.get("required", ())}
    by_type = {"array": [], "integer": 1, "boolean": True}
    return schema["enum"][0] if "enum" in schema else PLAUSIBLE.get(name, by_type.get(schema.get("type"), "text"))


def marked(schema):
    """A plausible body for each of its fields, with MARK in that field."""
    schema = resolved(schema)
    yield MARK
    if schema.get("type") == "array":
        yield from ([inner] for inner in marked(schema["items"]))
    for field, inner in schema.get("properties", {}).items():
        yield from (plausible(schema) | {field: value} for value in marked(inner))


def address(lab, path, **chosen):
    return re.sub(r"{(\w+)}", lambda match: str(chosen.get(match[1]) or lab.existing(path, match[1])), path)


def send(lab, method, url, body=""):
    def refuse_nul(execute, sql, parameters, many, context):
        assert "\\x00" not in repr(parameters), "SQLite takes a NUL, but PostgreSQL would not"
        return execute(sql, parameters, many, context)

    with transaction.atomic(), connection.execute_wrapper(refuse_nul):
        response = lab.clients["admin"].generic(method.upper(), url, body, "application/json")
        transaction.set_rollback(True)
    assert response.status_code != 500
    assert "html" not in response.get("Content-Type", "") and response["X-Content-Type-Options"] == "nosniff"
    return response


def test_hostile_values_in_any_field_are_refused_or_stay_text(lab):
    seen, kept = set(), 0
    for method, path, operation in operations():
        schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema")
        if not schema or str(schema) in seen:
            continue
        seen.add(str(schema))
        for body in map(json.dumps, marked(schema)):
            if re.search(
                r'"(classifierLabels|kubernetesVersionConstraints|deployedResourceConstraint)": [\[{]+"', body
            ):
                continue  # the inside of a classifier's spec gets these values in its own, quicker test
            for value in NEVER_TEXT + MAYBE_TEXT:
                response = send(lab, method, address(lab, path), body.replace(json.dumps(MARK), value))
                assert value in MAYBE_TEXT or response.status_code in (400, 404), (path, body, value)
                kept += response.status_code < 300 and SCRIPT in response.content.decode()
    assert kept >= 5


def test_hostile_values_in_any_path_or_query_are_refused_or_stay_text(lab):
    for method, path, operation in operations():
        for parameter in operation.get("parameters", ()):
            for value in IN_ADDRESS:
                if parameter["in"] == "path":
                    url = address(lab, path, **{parameter["name"]: value})
                    assert send(lab, method, url).status_code in (400, 404), url
                elif parameter["in"] == "query":
                    status = send(lab, method, f"{address(lab, path)}?{parameter['name']}={value}").status_code
                    assert status == 400 or "%00" not in value, (path, parameter)


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"[" * 500_000, 400, "nested"),
        (b'{"a": ' * 51 + b"1" + b"}" * 51, 400, "nested"),
        (b'{"firstName": "a", "firstName": "b"}', 400, "firstName: This is given twice"),
        (b'{"\\ud800\\u0000": 1}', 400, "not text"),
        (b'{"firstName": "\xe9"}', 400, "UTF-8"),
        (b"{'firstName': 'a'}", 400, "line 1 column 2"),
        (b"null", 400, "JSON object"),
        (b" " * (2 * 1024 * 1024 + 1), 413, "2097152 bytes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_is_refused_with_its_cause(lab, body, status, words):
    response = send(lab, "patch", "tenants/ada/", body)
    assert (response.status_code, words in response.json()["message"]) == (status, True), response.json()
