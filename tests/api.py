"""Calling the REST API inside the test process, with a real token."""

import json

from django.test import Client

from core.actor import SHELL
from portal.tokens import services as tokens


class ApiClient(Client):
    """`api_as(account).post("tenants/", json={...})`. Paths are below /api/v1/; `data=` is sent as a form."""

    def generic(self, method, path, data="", content_type="application/octet-stream", *args, **extra):
        if "json" in extra:
            data, content_type = json.dumps(extra.pop("json")), "application/json"
        path = path if path.startswith(("/", "http:")) else f"/api/v1/{path}"
        if method == "POST" and data == b"--BoUnDaRyStRiNg--\r\n":  # Django's form with nothing in it
            data = ""
        return super().generic(method, path, data, content_type, *args, **extra)


def api_as(account=None, **options):
    """A client with a new token of this account, or of the operator, who is an admin without a tenant."""
    account = account or tokens.operator_account()
    _, secret = tokens.issue(actor=SHELL, account=account, **{"name": "test", "days": 30} | options)
    return ApiClient(headers={"Authorization": f"Bearer {secret}"})
