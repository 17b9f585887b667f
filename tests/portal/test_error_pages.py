"""These tests have no database, as an error page may have none."""

import pytest
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import BadRequest, PermissionDenied
from django.test import Client
from django.urls import path

pytestmark = pytest.mark.urls(__name__)


@login_not_required
def fail(request, error):
    raise error("an internal detail")


urlpatterns = [
    path("bad", fail, {"error": BadRequest}),
    path("forbidden", fail, {"error": PermissionDenied}),
    path("broken", fail, {"error": RuntimeError}),
]


@pytest.mark.parametrize(
    ("method", "address", "status", "heading"),
    [
        ("GET", "/bad", 400, "We could not read that request"),
        ("GET", "/forbidden", 403, "You are not allowed to do this"),
        ("POST", "/broken", 403, "This form has expired"),
        ("GET", "/missing", 404, "We could not find that page"),
        ("GET", "/broken", 500, "Something went wrong on our side"),
    ],
)
def test_an_error_gets_our_own_page_without_internal_details(settings, method, address, status, heading):
    settings.PORTAL_SITE_NAME = "Physics lab"
    response = Client(enforce_csrf_checks=True, raise_request_exception=False).generic(method, address)
    assert response.status_code == status
    assert f"<h1>{heading}</h1>" in response.text
    assert "· Physics lab</title>" in response.text
    assert "an internal detail" not in response.text
