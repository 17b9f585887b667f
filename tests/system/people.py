"""People and courses made through the API of a running portal."""

from tests.factories import quota, unique
from tests.servers.waiting import wait_until


def accepted(response):
    assert response.ok, f"{response.request.method} {response.url}: {response.status_code} {response.text[:500]}"
    return response.json() if response.content else None


def synced(portal, path):
    return wait_until(lambda: not (item := accepted(portal.api.get(path)))["sync"]["pending"] and item)


def add_workspace(portal, **fields):
    name = unique("system-course")
    accepted(portal.api.post("workspaces/", json={"name": name, "prettyName": name, "quota": quota(), **fields}))
    return name


def profile(name):
    return {"firstName": "Test", "lastName": "Person", "email": f"{name}@example.org"}


def add_tenant(portal, name, **fields):
    return accepted(portal.api.post("tenants/", json={"name": name, **profile(name), **fields}))


def add_student(portal):
    """Someone with a Keycloak password, a course of 2 CPUs and a sandbox, all ready."""
    name = portal.realm.create_user(unique("system-student")).username
    add_tenant(portal, name, workspaces=[{"name": add_workspace(portal), "role": "user"}], createSandbox=True)
    assert synced(portal, f"tenants/{name}/")["status"]["ready"]
    return name


def query(portal, expression):
    """The value of a Django expression on the portal's database, as text."""
    return portal.manage("shell", "--verbosity=0", "-c", f"print({expression})").stdout.strip()
