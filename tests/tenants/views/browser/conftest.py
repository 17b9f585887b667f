import os
import subprocess

import pytest

from tests.browser import sign_in
from tests.factories import quota, unique


@pytest.fixture
def course(portal):
    """`course()` makes a workspace, and returns its name, which is also its title."""

    def make(mode="immediate", **share):
        name = unique("course") + "x"  # so that no name is the start of another
        body = {"name": name, "prettyName": name, "autoEnroll": mode, "quota": quota(**share)}
        portal.api.post("workspaces/", json=body).raise_for_status()
        return name

    return make


@pytest.fixture
def newcomer(portal):
    """`newcomer(page)` signs a new person in through Keycloak, and returns their name. No page may report an error."""
    errors = []

    def arrive(page):
        name = portal.realm.create_user(unique("newcomer")).username
        sign_in(page, portal, name)
        page.on("pageerror", lambda error: errors.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.on("request", lambda request: request.url.startswith(portal.url) or errors.append(request.url))
        return name

    yield arrive
    assert not errors


@pytest.fixture
def download_kubectl(portal, tmp_path):
    """Press the download button on show, and get the real kubectl with that file and nothing else."""

    def download(page):
        with page.expect_download() as started:
            page.get_by_role("button", name="Download kubeconfig").click()
        started.value.save_as(config := tmp_path / unique("kubeconfig"))
        program = portal.cluster.kubectl_path
        env = {"HOME": tmp_path, "KUBECONFIG": config, "PATH": f"{tmp_path}:{program.parent}:{os.environ['PATH']}"}

        def kubectl(command, input=""):
            """All that it prints."""
            done = subprocess.run(
                [program, *command.split()], env=env, input=input, capture_output=True, text=True, timeout=120
            )
            return (done.stdout + done.stderr).strip()

        return kubectl

    return download
