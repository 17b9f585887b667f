from addons.pools import spec_formats
from addons.pools.models import Pool
from addons.pools.services import pools
from core.actor import SHELL
from tests.addons.pools.factories import make_claim, make_pool, make_server, template
from tests.pages import text_of
from tests.portal.admin.conftest import Fields

POOLS = "/workspaces/physics/pools/"


def send(client, address, page=None, **typed):
    return client.post(address, Fields((page or client.get(address)).text).values | typed, follow=True)


def test_the_form_makes_a_pool_and_a_refusal_keeps_what_was_typed(client, teacher):
    client.force_login(teacher)
    typed = {"titleID": "1. Shell <b>", "image": "lab:1", "ports": "22, 8888; dns: 53/UDP", "command": "sh -c 'a b'"}
    for wrong, said in (
        ({"memory": "512m"}, "Did you mean 512Mi?"),
        ({"cpu": "0"}, "more than nothing"),
        ({"ports": "ssh"}, "ssh is not a port"),
        ({"ports": " ".join(map(str, range(1, 10)))}, "8 ports at most"),
        ({"image": "a b"}, "cannot contain spaces"),
        ({"standingBy": 31}, "at most 30"),
        ({"requiredLabels": "gpu"}, "key=value"),
    ):
        page = send(client, POOLS + "new/form/", **typed | wrong)
        assert said in text_of(page) and list(page.context["form"].errors) == list(wrong)
        assert Fields(page.text).values["titleID"] == [typed["titleID"]]
    assert "1. Shell <b>" in text_of(send(client, POOLS + "new/form/", **typed, passwordVariable="TOKEN"))
    pool = Pool.objects.get(name="pool-1-shell-b")
    container = pool.spec["template"]["spec"]["containers"][0]
    assert [(port.name, port.protocol) for port in pool.plan.ports] == [("ssh", "TCP"), ("http", "TCP"), ("dns", "UDP")]
    assert (container["command"], container["readinessProbe"]["tcpSocket"]) == (["sh", "-c", "a b"], {"port": 22})
    assert container["env"] == [{"name": "TOKEN", "value": "$(SERVER_PASSWORD)"}]


def test_the_form_changes_only_what_was_changed_in_it(client, physics, teacher):
    client.force_login(teacher)
    pool = make_pool(physics, template=template(workingDir="/lab", args=["-v"]))
    page = client.get(POOLS + "shell/edit/")
    pools.update(actor=SHELL, pool=pool, changes={"max": 9})
    send(client, POOLS + "shell/edit/", page, image="lab:2")
    assert Pool.objects.get().spec == pool.spec | {"template": template(workingDir="/lab", args=["-v"], image="lab:2")}


def test_yaml_round_trips_and_its_faults_are_placed(client, pool, teacher):
    client.force_login(teacher)
    pools.update(actor=SHELL, pool=pool, changes={"sessionMinutes": 45, "requiredLabels": {"gpu": "true"}})
    address, text, before = POOLS + "shell/edit/yaml/", spec_formats.to_yaml(pool), pool.cr
    for wrong, said in (
        (text.replace("max:", "maximum:"), "maximum: There is no such field"),
        (text.replace("  max:", "\tmax:"), "not tabs"),
        (text.replace("name: shell", "name: other"), "name: This cannot be changed"),
        (text + "---\n" + text, "exactly one"),
        (text.replace('"45"', "soon"), "cannot be read"),
    ):
        assert said in text_of(send(client, address, yaml=wrong))
    assert "Saved." in text_of(send(client, address, yaml="\ufeff" + text.replace("\n", "\r\n")))
    assert Pool.objects.get().cr == before


def test_a_student_is_told_what_to_expect_and_how_to_get_in(client, pool, student, teacher):
    client.force_login(student)
    assert "more are starting" in text_of(client.post("/servers/start/physics/shell/", follow=True))
    make_server(pool, state="", ready=False, note="ErrImagePull: no such image")
    assert "Please tell your teacher" in text_of(client.get("/servers/"))
    claim = make_claim(pool, student)
    page = text_of(client.get("/servers/"))
    assert f"-p {claim.server.ports[0]['port']} root@192.0.2.7" in page and "You need an SSH key" in page
    student.tenant.personal.state = "ready"
    student.tenant.personal.save()
    overview = text_of(client.get("/"))
    assert "Your lab servers Week 1" in overview and "Instances 1 of 2" in overview

    client.force_login(teacher)
    page = text_of(client.get(POOLS + "shell/"))
    assert "Test ada" in page and "no such image" in page
    client.post(f"/servers/{claim.pk}/release/", {"confirm": "yes"})
    client.force_login(student)
    assert "Stopped by a teacher" in text_of(client.get("/servers/"))
