from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from core.actor import SHELL
from core.errors import Forbidden, NotFound, Refused
from core.quota import Quota
from core.sync import lifecycle
from teaching.requests import access, preview, services
from teaching.requests.models import Request
from tenants import services as tenants
from tenants import tasks
from tenants.models import Tenant
from tenants.quota import Breakdown
from tests.factories import actor_of, fresh, make_person, make_workspace, quota
from tests.mail import queued
from workspaces.models import Workspace


def in_days(days):
    return (timezone.now() + timedelta(days=days)).replace(microsecond=0)


def ask(account, kind, **fields):
    own = {
        "workspace": {"prettyName": "Réseaux 2"},
        "quota": {"workspace": "physics"},
        "override": {"endsAt": in_days(30)},
    }
    fields = {"quota": quota("8", "16Gi", 2), "reason": "Bigger labs", **own[kind], **fields}
    return services.ask(actor=actor_of(account), kind=kind, fields=fields)


def test_an_approved_workspace_starts_closed_and_is_managed_by_whoever_asked(student, admin):
    request = ask(student, "workspace", endsAt=in_days(100))
    services.approve(actor=actor_of(admin), request=request)
    made = Workspace.objects.get(name="reseaux-2")
    assert (made.pretty_name, made.auto_enroll, made.quota, made.ends_at) == (
        "Réseaux 2",
        "",
        request.quota,
        request.ends_at,
    )
    assert made.memberships.get(role="manager").tenant == student.tenant
    [mail] = queued("request_decided", "ada")
    assert mail.subject == "Approved: New workspace: Réseaux 2" and "/workspaces/reseaux-2/" in mail.body


def test_asking_for_a_taken_name_reveals_nothing_and_takes_over_nothing(student):
    secret = make_workspace("secret", mode="")
    request = ask(student, "workspace", prettyName="Secret")
    assert "is taken" in preview.of(actor=SHELL, request=request).warnings[0]
    with pytest.raises(Refused, match="already exists"):
        services.approve(actor=SHELL, request=request)
    services.approve(actor=SHELL, request=request, amendments={"workspace": "secret-2"})
    assert not secret.memberships.exists() and request.workspace.name == "secret-2"


@pytest.mark.parametrize(("setting", "allowed"), [("anyone", {"tom", "ada"}), ("managers", {"tom"}), ("nobody", set())])
def test_a_setting_says_who_may_ask_for_a_workspace(settings, teacher, student, setting, allowed):
    settings.PORTAL_WORKSPACE_REQUESTS_FROM = setting
    for account in (teacher, student):
        if account.username in allowed:
            assert ask(account, "workspace").is_open
        else:
            with pytest.raises(Forbidden):
                ask(account, "workspace")


def test_an_amended_quota_reaches_the_members_and_the_mail_says_so(teacher, student):
    request = ask(teacher, "quota")
    services.approve(actor=SHELL, request=request, amendments={"quota": quota("4", "8Gi")}, answer="Half <for> now")
    assert Breakdown.of(fresh(student.tenant)).granted == Quota.of(quota("4", "8Gi"))
    [mail] = queued("request_decided", "tom")
    assert mail.subject == "Approved with changes: More quota for Physics"
    assert all(words in mail.body for words in ("8 cores, 16 GiB", "4 cores, 8 GiB", "Half <for> now"))


def test_only_a_manager_asks_for_a_workspaces_quota(student):
    make_workspace("secret", mode="")
    with pytest.raises(Forbidden):
        ask(student, "quota")
    for name in ("secret", "missing"):
        with pytest.raises(NotFound):
            ask(student, "quota", workspace=name)


def test_an_approved_override_lapses_by_itself(student, monkeypatch):
    services.approve(actor=SHELL, request=ask(student, "override"))
    assert Breakdown.of(fresh(student.tenant)).granted.cpu == 8
    later = in_days(31)
    monkeypatch.setattr(timezone, "now", lambda: later)
    tasks.lapse_overrides()
    assert Breakdown.of(fresh(student.tenant)).granted.cpu == 2


def test_a_running_override_can_be_asked_for_again_to_extend_it(student):
    services.approve(actor=SHELL, request=ask(student, "override"))
    services.approve(actor=SHELL, request=ask(student, "override", endsAt=(end := in_days(60))))
    assert fresh(student.tenant).quota_expires_at == end


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"endsAt": None}, "required"),
        ({"endsAt": ""}, "needs an end date"),
        ({"endsAt": in_days(-1)}, "has passed"),
        ({"endsAt": in_days(200)}, "180 days at most"),
        ({"quota": quota()}, "no more than there is now"),
        ({"quota": quota(memory="20gi")}, "Did you mean `20Gi`"),
        ({"reason": " "}, "cannot be empty"),
        ({"workspace": "physics"}, "no such field"),
    ],
)
def test_a_bad_override_is_refused_with_its_cause(student, fields, cause):
    with pytest.raises(Refused, match=cause):
        ask(student, "override", **fields)


def test_an_override_is_never_approved_without_an_end_to_come(student):
    request = ask(student, "override")
    with pytest.raises(Refused, match="needs an end date"):
        services.approve(actor=SHELL, request=request, amendments={"endsAt": None})
    Request.objects.update(ends_at=in_days(-1))
    with pytest.raises(Refused, match="has passed"):
        services.approve(actor=SHELL, request=request)
    assert fresh(student.tenant).quota is None


def test_what_a_gitops_file_owns_cannot_be_asked_for(teacher):
    Workspace.objects.update(gitops=["quota"])
    Tenant.objects.update(gitops=["quota"])
    for kind in ("quota", "override"):
        with pytest.raises(Forbidden, match="GitOps"):
            ask(teacher, kind)


def test_open_requests_are_limited_and_withdrawing_makes_room(teacher):
    for kind in ("quota", "override", "workspace"):
        request = ask(teacher, kind)
        with pytest.raises(Refused, match=r"already|still waiting"):
            ask(teacher, kind)
    ask(teacher, "workspace", prettyName="B"), ask(teacher, "workspace", prettyName="C")
    with pytest.raises(Refused, match="5 requests waiting"):
        ask(teacher, "workspace", prettyName="D")
    for _ in range(services.MAX_A_DAY - 5):
        services.withdraw(actor=actor_of(teacher), request=request)
        request = ask(teacher, "workspace")
    services.withdraw(actor=actor_of(teacher), request=request)
    with pytest.raises(Refused, match="in a day"):
        ask(teacher, "workspace")


def test_fellow_managers_share_a_quota_request_and_nothing_else(teacher, student):
    una = actor_of(make_person("una", {"physics": "manager"}))
    shared, private = ask(teacher, "quota"), ask(teacher, "override")
    assert list(access.visible_requests(una)) == [shared]
    assert not access.visible_requests(actor_of(student)).exists()
    with pytest.raises(NotFound):
        services.withdraw(actor=una, request=private)
    services.withdraw(actor=una, request=shared)
    assert (shared.state, shared.closed_by) == ("withdrawn", "una")


def test_only_a_confirmed_admin_decides_and_only_once(teacher, student, admin):
    request = ask(teacher, "quota")
    stale = Request.objects.get()
    unconfirmed = replace(actor_of(admin), is_admin=False)
    for actor, error in ((actor_of(teacher), Forbidden), (actor_of(student), NotFound), (unconfirmed, Forbidden)):
        with pytest.raises(error):
            services.approve(actor=actor, request=request)
        with pytest.raises(error):
            services.decline(actor=actor, request=request, answer="No")
    with pytest.raises(Refused, match="Say why"):
        services.decline(actor=actor_of(admin), request=request, answer=" ")
    services.decline(actor=actor_of(admin), request=request, answer="The cluster is full")
    with pytest.raises(Refused, match="already declined by `root`"):
        services.approve(actor=SHELL, request=stale)
    assert Workspace.objects.get().quota == quota()
    assert ["The cluster is full" in mail.body for mail in queued("request_decided")] == [True]


def test_a_deletion_withdraws_the_requests_that_depend_on_it(physics, teacher, student):
    ask(teacher, "quota"), ask(student, "override")
    kept = ask(teacher, "override")
    lifecycle.delete(actor=SHELL, row=physics)
    lifecycle.delete(actor=SHELL, row=student.tenant)
    assert list(Request.objects.filter(state="open")) == [kept]


def test_the_effect_shown_is_what_approving_does(teacher, student):
    make_workspace("big", quota=quota("20"))
    make_person("bob", {"physics": "user", "big": "user"})
    make_person("cy", {"physics": "candidate"})
    tenants.update(actor=SHELL, tenant=student.tenant, changes={"quota": quota("1")})
    request = ask(teacher, "quota")
    with pytest.raises(Forbidden):
        preview.of(actor=actor_of(teacher), request=request)
    effect = preview.of(actor=SHELL, request=request)
    assert [(c.tenant.name, c.before.cpu, c.after.cpu, c.capped, c.overridden) for c in effect.changes] == [
        ("ada", 1, 1, False, True),
        ("bob", 22, 25, True, False),
        ("tom", 2, 8, False, False),
    ]
    assert (effect.before.cpu, effect.after.cpu) == (25, 34)
    services.approve(actor=SHELL, request=request)
    assert all(Breakdown.of(fresh(change.tenant)).granted == change.after for change in effect.changes)


def test_the_effect_counts_expected_students_and_warns_of_losses(student):
    assert preview.of(actor=SHELL, request=ask(student, "workspace", expectedMembers=100)).after.cpu == 810
    warnings = preview.of(actor=SHELL, request=ask(student, "override", quota=quota("30", "1Gi"))).warnings
    assert ["above the caps" in warnings[0], "less of something" in warnings[1]] == [True, True]
