from datetime import timedelta

from django.db.models import F

from core.mail import digests
from core.mail.models import Notice
from tests.mail import queued


def post(*names, urgent=False):
    return digests.post("list", [digests.DigestItem("ada@example.org", name, {"name": name}, urgent) for name in names])


def let_pass(minutes):
    Notice.objects.update(created_at=F("created_at") - timedelta(minutes=minutes))


def test_news_waits_for_company_and_then_goes_as_one_mail():
    assert post("a") == 0
    let_pass(59)
    assert post("a", "b") == 0
    let_pass(2)
    assert [post("a", "b", "c"), post("a", "b", "c")] == [1, 0]
    let_pass(120)
    assert post("a", "b", "c") == 0
    assert [mail.body.split()[0] for mail in queued("list")] == ["a;b;c;"]


def test_what_is_settled_in_time_is_never_mailed():
    post("a")
    let_pass(61)
    assert post("b") == 0


def test_urgent_news_does_not_wait():
    assert [post("a", urgent=True), post("a", urgent=True)] == [1, 0]
