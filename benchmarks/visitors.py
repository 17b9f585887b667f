"""Run inside a site's environment: signs people in, and prints for each page their headers and its query count."""

import json

import django

django.setup()

from django.db import connection  # noqa: E402
from django.test import Client  # noqa: E402
from django.test.utils import CaptureQueriesContext  # noqa: E402

from benchmarks.pages import PAGES  # noqa: E402
from core.actor import SHELL  # noqa: E402
from portal.tokens import services as tokens  # noqa: E402
from tenants.accounts.services import Identity  # noqa: E402
from tenants.accounts.sign_in import sign_in  # noqa: E402

visits = {}
for page, (path, username) in PAGES.items():
    identity = Identity(username, username, f"{username}@example.org", True, "Test", username, username == "admin")
    account, client = sign_in(identity), Client(SERVER_NAME="127.0.0.1")
    client.force_login(account)
    headers = {"Cookie": f"sessionid={client.session.session_key}"}
    if path.startswith("/api/"):
        headers = {"Authorization": f"Bearer {tokens.issue(actor=SHELL, account=account, name=page, days=1)[1]}"}
    client.get(path, headers=headers)
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path, headers=headers).status_code == 200, path
    visits[page] = {"headers": headers, "queries": len(queries)}
print(json.dumps(visits))
