import json
import re

import pytest
import schemathesis
import yaml
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, transaction
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from portal.api import urls
from portal.api.views import document
from tests.portal.api.lab import operations
from tests.thoroughness import THOROUGH

CHECKS = [status_code_conformance, content_type_conformance, response_headers_conformance, response_schema_conformance]
EXAMPLES = 6 if THOROUGH else 2


def test_the_schema_is_valid_public_and_made_without_guessing(client):
    document.cache_clear()
    GENERATOR_STATS.reset()
    schema = client.get("/api/v1/schema/").json()
    assert not GENERATOR_STATS
    validate_schema(schema)
    assert yaml.safe_load(client.get("/api/v1/schema/?format=yaml").content) == schema


def routes(patterns, prefix="/api/"):
    for pattern in patterns:
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        elif pattern.name not in ("schema", "docs", "index", "no-route"):
            path = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", prefix + str(pattern.pattern))
            view = pattern.callback.cls()
            yield from ((method.lower(), path) for method in view.allowed_methods if method != "HEAD")


def test_every_route_is_in_the_schema_with_a_summary():
    assert {(method, path) for method, path, found in operations() if found.get("summary")} == set(
        routes(urls.urlpatterns)
    )


def closed_schema():
    """The published schema leaves room for new fields. Here an answer may have none that it does not name."""
    schema = json.loads(document())
    for name, component in schema["components"]["schemas"].items():
        if not name.endswith("Request") and "properties" in component:
            component["additionalProperties"] = False
        elif name.endswith("Request"):
            component.get("properties", {}).pop("deployedResourceConstraint", None)  # too slow to generate
    return schema


@pytest.fixture
def application():
    """Django as a WSGI application that keeps the test's database connection."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield WSGIHandler()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def test_generated_requests_get_no_500_and_only_answers_that_the_schema_describes(lab, application):
    schema = schemathesis.openapi.from_dict(closed_schema())
    schema.app = application
    failures, succeeded = {}, set()

    def call(case, who):
        with transaction.atomic():
            headers = {"Authorization": lab.clients[who].defaults["HTTP_AUTHORIZATION"]}
            response = case.call(headers=headers)
            transaction.set_rollback(True)
        try:
            case.validate_response(response, checks=CHECKS)  # 500 is in no operation's answers
        except BaseException as failure:
            failures[case.operation.label] = f"{response.status_code} {case.body!r}: {failure.exceptions[0]}"[:1500]
        if response.status_code < 300:
            succeeded.add(case.operation.label)

    for operation in (result.ok() for result in schema.get_all_operations()):
        real = {name: lab.existing(operation.path, name) for name in re.findall(r"{(\w+)}", operation.path)}
        for mode in schemathesis.GenerationMode:
            if mode.is_negative and not (operation.body or operation.query):
                continue

            @settings(
                derandomize=True,
                max_examples=EXAMPLES,
                deadline=None,
                database=None,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(operation.as_strategy(mode, path_parameters=real, headers={}))
            def explore(case):
                for who in ("admin", "student"):
                    call(case, who)

            explore()

    assert not failures, "\n\n".join(f"{label}: {failure}" for label, failure in failures.items())
    assert len(succeeded) > len(operations()) / 2
