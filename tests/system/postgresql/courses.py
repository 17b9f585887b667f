"""Making courses and people through the API, and reading back what was stored."""

from tests.factories import quota, unique

BLOCKER = "LOCK TABLE enrolment_invitation IN SHARE MODE"  # a roster stores its invitations last


def ok(response):
    assert response.status_code < 400, response.text
    return response.json() if response.content and "json" in response.headers["Content-Type"] else None


def course(site, **roles):
    name = unique("course")
    ok(
        site.api().post(
            "workspaces/", json={"name": name, "prettyName": name, "quota": quota(), "autoEnroll": "immediate"}
        )
    )
    for who, role in roles.items():
        ok(site.api().put(f"workspaces/{name}/members/{who}/", json={"role": role}))
    return name


def person(name):
    return {"name": name, "firstName": "Test", "lastName": name, "email": f"{name}@example.org"}


def roles(site, name):
    return sorted(site.sql("SELECT role FROM enrolment_membership WHERE workspace_id = %s", name))


def actions(site, name):
    return site.sql("SELECT action FROM core_auditentry WHERE name = %s OR workspace = %s ORDER BY id", name, name)


def statuses(answers):
    return sorted(answer.status_code for answer in answers)


def import_roster(site, name, *lines):
    text = "\n".join(["Username,Email,First name,Last name", *lines])
    return site.api().post(f"workspaces/{name}/roster/", files={"file": ("roster.csv", text)})


def line(name):
    return f"{name},{name}@example.org,Test,Person"
