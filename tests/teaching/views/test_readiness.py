import pytest
from django.urls import reverse
from django.utils import timezone

from core.mail.models import Mail
from core.sync.models import ManagedNamespace
from teaching.services import readiness
from tenants.models import Tenant
from tests.addons.pools.factories import make_pool
from tests.pages import text_of


@pytest.mark.parametrize("state", [{"generation": 1001}, {"last_error": "No."}, {"suspended_at": timezone.now()}])
def test_the_board_says_that_nothing_is_left_only_when_all_are_ready(course, client, state):
    course.join("ada")
    ManagedNamespace.objects.update(state="ready")
    Tenant.objects.update(generation=1000, synced_generation=1000)
    client.force_login(course.teacher)
    address = reverse("board", args=["physics"])
    text = text_of(client.get(address))
    assert "1 of 1 are ready" in text and "Nobody has anything left to do" in text

    Tenant.objects.filter(name="ada").update(**state)
    text = text_of(client.get(address))
    assert "0 of 1 are ready" in text and "A reminder would not help" in text and "left to do" not in text


@pytest.mark.parametrize("uses_keys", [True, False])
def test_the_days_one_reminder_names_the_key_where_one_is_used(course, uses_keys):
    if uses_keys:
        make_pool(course.workspace)
    course.load("new@example.org", notify=False)
    course.fill(1)
    readiness.remind(**course.as_teacher, lacks=["invited", "neverSignedIn"])
    bodies = Mail.objects.filter(template="lab_reminder").values_list("body", flat=True)
    assert [("Sign in for the first time" in body, "Add an SSH key" in body) for body in bodies] == [
        (True, uses_keys)
    ] * 2
