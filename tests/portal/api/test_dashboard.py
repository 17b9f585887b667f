from django.utils import timezone

from core.sync import brake
from tenants.models import Tenant
from tests.factories import make_tenant, quota


def sandbox():
    return Tenant.objects.get(name="ada").sandbox


def test_the_quota_shows_its_shares_caps_and_override(lab, settings):
    settings.PORTAL_CAP_CPU = "3"
    ada = lab.clients["student"]
    ada.post("workspaces/art/join/")
    shown = ada.get("tenants/ada/quota/").json()
    assert shown["shares"] == [quota() | {"workspace": "physics"}, quota() | {"workspace": "art"}]
    assert (shown["total"], shown["granted"]) == (quota("4", "8Gi", 2), quota("3", "8Gi", 2))
    lab.clients["admin"].patch("tenants/ada/", json={"quota": quota("9")})
    assert ada.get("tenants/ada/quota/").json()["granted"] == quota("9")


def test_namespaces_show_their_usage(lab):
    personal, spare = lab.clients["student"].get("tenants/ada/namespaces/").json()["results"]
    assert (personal["name"], personal["used"], personal["overQuota"]) == ("tenant-ada", {"pods": "2"}, ["pods"])
    assert spare["purpose"] == "sandbox"


def test_a_sandbox_is_destroyed_only_with_its_owners_confirmation(lab):
    ada, admin = lab.clients["student"], lab.clients["admin"]
    assert ada.post("tenants/ada/sandbox/reset/").status_code == 400
    assert ada.post("tenants/ada/sandbox/reset/", json={"confirm": False}).status_code == 400
    assert admin.post("tenants/ada/sandbox/reset/", json={"confirm": True}).status_code == 403
    off = ada.put("tenants/ada/sandbox/", json={"enabled": False}).json()
    assert not off["enabled"] and off["namespace"]["purgeAfter"] and not sandbox().discarded
    assert ada.put("tenants/ada/sandbox/", json=off | {"enabled": True}).json()["ready"]
    assert not ada.post("tenants/ada/sandbox/reset/", json={"confirm": True}).json()["ready"]
    assert sandbox().discarded


def test_activity_names_nobody_else_while_the_audit_trail_does(lab):
    lab.clients["manager"].put("workspaces/physics/members/ada/", json={"role": "manager"})
    latest = lab.clients["student"].get("me/activity/?limit=1").json()["results"][0]
    assert "Physics" in latest["text"] and "tom" not in str(latest)
    assert lab.clients["manager"].get("audit/").status_code == 404
    (entry,) = lab.clients["admin"].get("audit/?actor=tom&workspace=physics&door=api").json()["results"]
    assert (entry["name"], entry["before"], entry["after"]) == ("ada", {"role": "user"}, {"role": "manager"})
    assert lab.clients["admin"].get(f"audit/?ordering=id&afterId={entry['id'] - 1}").json()["results"][0] == entry


def test_a_hold_is_released_only_as_it_was_seen(admin, settings):
    settings.PORTAL_BRAKE = 1
    for name in "ab":
        make_tenant(name)
        admin.delete(f"tenants/{name}/")
    Tenant.objects.update(purge_after=timezone.now())
    brake.review_purges()
    (hold,) = admin.get("holds/").json()["results"]
    assert hold["subjects"] == ["tenant/a", "tenant/b"]
    assert admin.post(f"holds/{hold['id']}/release/", json={"expectSubjects": 1}).status_code == 400
    assert admin.post(f"holds/{hold['id']}/release/", json={"expectSubjects": 2}).json()["releasedBy"] == "operator"
    assert all(tenant.purging for tenant in Tenant.objects.all())
    assert admin.get("holds/").json()["results"] == []
