"""Run inside a site's environment: signs so many tenants in, and prints their cookies."""

import json
import sys

import django

django.setup()

from django.test import Client  # noqa: E402

from tenants.accounts.services import Identity  # noqa: E402
from tenants.accounts.sign_in import sign_in  # noqa: E402
from tenants.models import Tenant  # noqa: E402

cookies = []
for one in Tenant.objects.exclude(sub=None)[: int(sys.argv[1])]:
    client = Client()
    client.force_login(sign_in(Identity(str(one.sub), one.username, one.email, False, one.first_name, one.last_name)))
    cookies.append(f"sessionid={client.session.session_key}")
print(json.dumps(cookies))
