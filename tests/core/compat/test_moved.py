"""What a release offered is still there under its old names, and the project itself uses none of them."""

import ast
import inspect
import re
import subprocess
import sys
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import pytest
from django.template.loader import get_template

from core.compat import MOVED
from core.kube.cache import ClusterCache
from portal.celery import app
from tests.core.compat.snapshot import PACKAGES, arguments

ROOT = Path(__file__).parents[3]
RELEASES = sorted(Path(__file__).parent.glob("*.txt"))
old_names = pytest.mark.filterwarnings("ignore:.* has moved to :DeprecationWarning")


def is_compatible(old, new):
    """Arguments were only added at the end, and each with a default."""
    old, new = (text.strip("()").split(",") for text in (old, new))
    old = list(filter(None, old))
    return new[: len(old)] == old and all(one in ("", "*") or one.endswith("=") for one in new[len(old) :])


@old_names
@pytest.mark.parametrize("release", RELEASES, ids=lambda file: file.stem)
def test_every_released_name_works_with_its_arguments(release):
    changed = []
    for line in release.read_text().splitlines():
        if line.endswith((".html", ".txt")):
            get_template(line)
        elif not line.startswith(" "):
            module = import_module(line)
        else:
            name, parenthesis, rest = line.strip().partition("(")
            found = attrgetter(name)(module)
            if parenthesis and not is_compatible(rest, arguments(found)):
                changed.append(f"{module.__name__}:{name}({rest} is now {arguments(found)}")
    assert changed == []


@old_names
def test_every_line_of_the_table_leads_somewhere():
    for old, new in MOVED.items():
        module, _, name = old.partition(":")
        if old.endswith(".html"):
            assert get_template(old).template.source == get_template(new).template.source
        elif not name:
            assert set(dir(import_module(old))) >= set(dir(import_module(new)))
        elif "." in name:
            attrgetter(name)(import_module(module))
        else:
            home, _, new_name = new.partition("(")[0].partition(":")
            found, wanted = getattr(import_module(module), name), getattr(import_module(home), new_name)
            assert found is wanted or found.__wrapped__ is wanted, old


@pytest.mark.parametrize(
    ("statement", "told"),
    [
        ("import tenants.enrolment.roster.plans", "tenants.enrolment.roster.plans has moved to teaching.rosters"),
        ("from tenants import housekeeping", "tenants.housekeeping has moved to tenants.tasks"),
        ("from core.sync.namespaces import Plan", "has moved to core.sync.namespaces:NamespacePlan"),
    ],
)
def test_a_program_is_warned_at_its_own_line(statement, told):
    program = f"import django; django.setup()\n{statement}"
    run = subprocess.run(
        [sys.executable, "-c", program],
        env={"DJANGO_SETTINGS_MODULE": "portal.settings.unconfigured"},
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    assert re.search(rf"<string>:2: DeprecationWarning: .*{re.escape(told)}", run.stderr)


def test_the_hook_reads_no_setting_so_a_process_can_still_choose_its_own():
    started = subprocess.run([sys.executable, "-c", "import core.kube.connection"], env={}, capture_output=True)
    assert (started.returncode, started.stderr) == (0, b"")


@old_names
def test_old_arguments_and_members_reach_the_new_ones(db):
    survey, cache = import_module("core.sync.survey"), ClusterCache()
    assert survey.everyone(mirror=cache) == set()
    rehearsal = import_module("core.kube.mirror").Rehearsal(mirror=cache)
    assert rehearsal.mirror is rehearsal.cache is cache
    assert list(inspect.signature(survey.everyone).parameters) == ["mirror"]


@old_names
def test_setting_a_name_of_an_old_module_sets_the_new_one(monkeypatch):
    monkeypatch.setattr(import_module("core.sync.survey"), "FEW", 1)
    assert import_module("core.sync.drift").FEW == 1
    monkeypatch.undo()
    assert import_module("core.sync.drift").FEW > 1


@old_names
def test_a_star_import_brings_the_names_that_have_moved_away():
    names = {}
    exec("from core.kube.client import *; from addons.pools.services import *", names)
    assert {"KubeError", "Cluster", "Client", "create"} <= names.keys()


@old_names
def test_a_sites_template_under_the_old_name_overrides_and_can_extend_ours(settings, tmp_path, client, db):
    (tmp_path / "signin").mkdir()
    (tmp_path / "signin/sign_in.html").write_text(
        '{% extends "signin/sign_in.html" %}{% block title %}Our own{% endblock %}'
    )
    [engine] = settings.TEMPLATES
    settings.TEMPLATES = [engine | {"DIRS": [tmp_path, *engine["DIRS"]]}]
    page = client.get("/sign-in/").text
    assert "Our own" in page and "emergency_sign_in" in page


def test_a_name_that_never_was_is_still_an_error():
    with pytest.raises(ImportError):
        import_module("tenants.no_such_module")
    assert not hasattr(import_module("core.sync.namespaces"), "NoSuchName")


def test_tasks_keep_the_names_that_messages_in_flight_have(settings):
    app.loader.import_default_modules()
    released = {
        "addons.capacity.tasks": "take_census",
        "addons.pools.tasks": "find_pools",
        "core.mail.tasks": "deliver prune",
        "core.tasks": "full_pass reconcile reconcile_batch review_purges sweep",
        "portal.privacy.tasks": "forget_old_entries",
        "portal.signin.tasks": "forget_expired",
        "tenants.enrolment.tasks": "forget_roster_drafts settle_invitations",
        "tenants.notices.tasks": "post_digests",
        "tenants.tasks": "check_accounts keep_house send_password_links",
    }
    assert {f"{module}.{name}" for module, names in released.items() for name in names.split()} <= app.tasks.keys()
    assert settings.CELERY_BEAT_SCHEDULE.keys() <= app.tasks.keys()


def used_in(file):
    """Imports, attributes of imported modules, and texts that could name a module or a template."""
    nodes, modules = list(ast.walk(ast.parse(file.read_text()))), {}
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (one.name for one in node.names)
        elif isinstance(node, ast.ImportFrom):
            for one in node.names:
                modules[one.asname or one.name] = f"{node.module}.{one.name}"
                yield from (node.module, f"{node.module}.{one.name}", f"{node.module}:{one.name}")
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            yield f"{modules.get(node.value.id)}:{node.attr}"
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def test_the_project_uses_no_old_name():
    """Any use that this misses, such as an old method, fails its own test: pytest makes the warning an error."""
    sources = [file for folder in (*PACKAGES, "benchmarks", "tests") for file in (ROOT / folder).rglob("*.py")]
    uses = [(file, name) for file in sources if file != Path(__file__) for name in used_in(file)]
    for file in (ROOT / "templates").rglob("*.html"):
        uses += [(file, name) for name in re.findall(r'"([\w/]+\.html)"', file.read_text())]
    assert [(file, name) for file, name in uses if name in MOVED] == []


def test_no_stub_is_left_where_a_module_was():
    paths = [ROOT / old.replace(".", "/") for old in MOVED if ":" not in old and "/" not in old]
    assert [path for path in paths if path.with_suffix(".py").exists() or (path / "__init__.py").exists()] == []
