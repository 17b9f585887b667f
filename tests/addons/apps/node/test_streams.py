"""Terminals, logs and volumes' downloads, in a browser, against real containers. Skipped without root."""

import hashlib
import re
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from core.kube import kinds, metadata
from portal.local.node.image import IMAGE
from tenants.streams.volumes import NOTE
from tests.accessibility import assert_accessible
from tests.addons.apps.node.site import PATIENCE
from tests.servers.waiting import wait_until

SLEEP = ["/bin/sleep", "3650d"]


def container(name, command=SLEEP, **more):
    return {"name": name, "image": IMAGE, "command": command, **more}


def start(person, name, *containers, **spec):
    spec = {"containers": containers, "terminationGracePeriodSeconds": 1, **spec}
    person.create(kinds.POD.new(name, spec=spec))
    wait_until(lambda: status(person, name)["phase"] == "Running", PATIENCE)
    return f"{person.site.url}/workloads/{person.namespace}/pods/{name}/"


def status(person, name):
    return person.site.cluster.get(kinds.POD.path(name, person.namespace))["status"]


def downloaded(page, address):
    with page.expect_download() as download:
        page.evaluate("address => { location = address }", address)
    return download.value.path()


def run(page, command, answer):
    expect(page.locator(".stream")).to_have_attribute("data-state", "open")
    page.keyboard.type(f"{command}\n")
    expect(page.locator(".xterm-rows")).to_contain_text(answer)


def ending(page):
    return page.locator(".stream-ending")


@pytest.fixture
def ada(node_site):
    return node_site.person()


@pytest.fixture
def page(ada, new_page):
    """Hers. It may report no error, and no breach of the Content Security Policy."""
    page, errors = ada.browse(new_page, "/keys/", permissions=["clipboard-read", "clipboard-write"]), []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    yield page
    assert not errors


def test_a_terminal_takes_keys_a_paste_and_a_size_and_says_how_it_ends(node_site, ada, page):
    fake_bash = "printf '#!/bin/sh\\necho this is bash; exec sh' >/tmp/bash; chmod +x /tmp/bash; sleep 3650d"
    pod = start(
        ada,
        "shells",
        container("plain"),
        container("with-bash", ["sh", "-c", fake_bash], env=[{"name": "PATH", "value": "/tmp:/bin"}]),
        container("bare", env=[{"name": "PATH", "value": "/nowhere"}]),
    )
    page.goto(f"{pod}terminal/")
    run(page, r"printf '\033[32m%s\033[0m\n' $TERM $((6 * 7))-private", re.compile(r"xterm-256color\s*42-private"))
    assert_accessible(page)

    def size_is_the_pages(mark):
        rows = page.locator(".xterm-rows > div").count()
        run(page, f"clear; echo {mark}$((0)) $(stty size)", f"{mark}0 {rows} ")
        return page.locator(".xterm-rows").inner_text().split()[1:3]

    before = size_is_the_pages("first")
    page.set_viewport_size({"width": 800, "height": 900})
    expect(page.locator(".xterm-rows > div")).not_to_have_count(int(before[0]))
    after = size_is_the_pages("second")
    assert int(after[0]) > int(before[0]) and int(after[1]) < int(before[1])

    text = "".join(f"línea {number} of a long paste\n" for number in range(3000))
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    run(page, "clear; echo $((7 * 8))-ready; head -n 3000 | md5sum", "56-ready")
    page.keyboard.press("Control+v")
    expect(page.locator(".xterm-rows")).to_contain_text(hashlib.md5(text.encode()).hexdigest())
    run(page, "yes flood", "floodflood")
    page.keyboard.press("Control+c")
    run(page, "echo $((8 * 9))-calm", "72-calm")
    page.keyboard.type("exit 3\n")
    expect(ending(page)).to_contain_text("The shell has ended, with exit code 3.")
    assert_accessible(page)

    page.get_by_role("link", name="bare").click()
    expect(ending(page)).to_contain_text("has no shell")
    page.get_by_role("link", name="with-bash").click()
    expect(page.locator(".xterm-rows")).to_contain_text("this is bash")
    ada.kubectl("delete", "pod", "shells", "--wait=false")
    expect(ending(page)).to_contain_text(re.compile("killed|broke off"))
    page.get_by_role("link", name="Open a new shell").click()
    expect(ending(page)).to_contain_text(re.compile("is gone|is not running|could not be started"))

    trail = node_site.api.get("audit/", params={"name": ada.name, "action": "open terminal"})
    assert {entry["after"]["container"] for entry in trail.json()["results"]} == {"plain", "bare", "with-bash"}
    assert "private" not in node_site.api.get("audit/").text + node_site.processes["streams"].output()
    page.goto(f"{node_site.url}/activity/")
    expect(page.locator("main")).to_contain_text("Terminal opened in “shells”")


def test_a_log_is_followed_as_text_and_downloaded_as_it_is_also_that_of_a_crash(ada, page):
    script = r"""
        if [ ! -e /state/crashed ]; then touch /state/crashed; echo last words; exit 1; fi
        printf '<img src=x onerror=alert(1)>\a\033[31m red\n'
        until [ -e /tmp/go ]; do sleep 0.2; done
        head -c 3000000 /dev/zero | tr '\0' x; printf '\nthe end\n'
        until [ -e /tmp/stop ]; do sleep 0.2; done
    """
    main = container("main", ["sh", "-c", script], volumeMounts=[{"name": "state", "mountPath": "/state"}])
    pod = start(ada, "talker", main, volumes=[{"name": "state", "emptyDir": {}}], restartPolicy="OnFailure")
    wait_until(lambda: (now := status(ada, "talker")["containerStatuses"][0])["ready"] and now["restartCount"])
    assert downloaded(page, f"{pod}log/download/?previous=1").read_text() == "last words\n"

    page.goto(f"{pod}log/follow/")
    log = page.locator("pre")
    expect(log).to_have_text(r"<img src=x onerror=alert(1)>\x07 red")
    assert_accessible(page)
    ada.kubectl("exec", "talker", "--", "touch", "/tmp/go")
    page.wait_for_function("() => document.querySelector('pre').textContent.endsWith('the end\\n')")
    assert log.evaluate("log => [log.textContent.length, log.children.length]") == [200_000, 0]
    expect(page.get_by_text("Older lines have left this page.")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    whole = b"<img src=x onerror=alert(1)>\a\033[31m red\n" + b"x" * 3_000_000 + b"\nthe end\n"
    assert download.value.path().read_bytes() == whole
    ada.kubectl("exec", "talker", "--", "touch", "/tmp/stop", check=False)
    expect(ending(page)).to_contain_text("The log ends here.")

    page.evaluate("location = '../download/?container=other'")
    expect(page.locator(".alert-danger:visible")).to_have_text("This pod has no container other.")


def test_a_volume_is_downloaded_at_a_full_quota_and_a_sign_out_ends_the_terminal(node_site, ada, page):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    ada.create(kinds.CLAIM.new("work", spec=spec))
    size = {"limits": {"cpu": "4", "memory": "8Gi"}, "requests": {"cpu": "10m", "memory": "10Mi"}}
    main = container("main", resources=size, volumeMounts=[{"name": "work", "mountPath": "/work"}])
    pod = start(ada, "hog", main, volumes=[{"name": "work", "persistentVolumeClaim": {"claimName": "work"}}])
    long = "ü" * 100
    script = f"""
        cd /work; umask 077; mkdir {long}; echo mine >{long}/secret; echo odd >'..\\up'
        ln -s /etc/passwd out; head -c 5000000 /dev/urandom >noise; sha256sum noise
    """
    checksum = ada.kubectl("exec", "hog", "--", "sh", "-c", script).stdout.split()[0]

    with ZipFile(downloaded(page, f"/workloads/{ada.namespace}/volumes/work/download/")) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert hashlib.sha256(files.pop("work/noise")).hexdigest() == checksum
    assert files == {
        f"work/{long}/secret": b"mine\n",
        "work/..%5Cup": b"odd\n",
        NOTE: b"out is a link to /etc/passwd\n",
    }
    readers = f"{kinds.POD.path(namespace=ada.namespace)}?labelSelector={metadata.VOLUME_READER}"
    wait_until(lambda: not node_site.cluster.get(readers)["items"])
    [quota] = node_site.cluster.get(kinds.RESOURCE_QUOTA.path(namespace=ada.namespace))["items"]
    assert quota["spec"]["hard"]["limits.cpu"] == "4"

    page.goto(f"{pod}terminal/")
    run(page, "cat /work/*/secret", "mine")
    other_tab = page.context.new_page()
    other_tab.goto(f"{node_site.url}/sign-out/")
    other_tab.locator("main").get_by_role("button", name="Sign out").click()
    expect(ending(page)).to_contain_text("Your session has ended.", timeout=60_000)
    ada.kubectl("delete", "pod", "hog", "--wait=false")
