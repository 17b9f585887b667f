from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core.sync.models import ManagedNamespace
from teaching.requests import services
from tenants.enrolment.models import Membership
from tenants.models import Tenant
from tests.api import api_as
from tests.factories import actor_of, make_person, make_workspace, quota


def add_people(stem, numbers, **fields):
    names = [f"{stem}{number}" for number in numbers]
    spaces = iter(
        ManagedNamespace.objects.bulk_create(
            ManagedNamespace(name=f"{prefix}-{name}") for name in names for prefix in ("tenant", "sandbox")
        )
    )
    return Tenant.objects.bulk_create(
        Tenant(name=name, username=name, username_key=name, personal=next(spaces), sandbox=next(spaces), **fields)
        for name in names
    )


def test_previews_take_as_many_queries_for_400_people_as_for_10(db, client):
    make_workspace("physics")
    fields = {"workspace": "physics", "quota": quota("4"), "reason": "More"}
    asked = services.ask(actor=actor_of(make_person("tom", {"physics": "manager"})), kind="quota", fields=fields)
    client.force_login(make_person("root", is_admin=True))
    api = api_as()
    previews = [
        (client.get, "/workspaces/physics/term/archive/"),
        (client.get, "/workspaces/physics/term/new/"),
        (client.get, asked.get_absolute_url()),
        (client.get, "/cleanup/"),
        (api.get, "workspaces/physics/archive/"),
        (api.get, "workspaces/physics/new-term/"),
        (api.post, f"requests/{asked.pk}/preview/"),
        (api.get, "cleanup/?limit=1000"),
    ]
    client.get("/cleanup/"), api.get("cleanup/")  # a first call also notes the visit

    def counts(numbers):
        members = add_people("member", numbers)
        Membership.objects.bulk_create(Membership(tenant=each, workspace_id="physics", role="user") for each in members)
        add_people("leaver", numbers, last_login=timezone.now() - timedelta(days=999))
        found = {}
        for call, url in previews:
            with CaptureQueriesContext(connection) as queries:
                assert f"er{numbers[-1]}" in call(url).text
            found[url] = len(queries)
        return found

    assert counts(range(10)) == counts(range(10, 400))
