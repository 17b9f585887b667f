"""Adding, changing and deleting a course's apps."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _

from addons.apps import specs
from addons.apps.models import App, AppEnding
from addons.apps.presets import KUBECTL, PRESETS
from addons.apps.services import instances
from core import names
from core.actor import Actor
from core.audit.models import record
from core.errors import Refused
from core.fields import as_attributes, clean_fields
from core.querysets import first_or_404
from core.sync import edits
from core.text import clean_choice
from core.transactions import editing
from tenants.enrolment.access import require_active, require_manager
from workspaces.models import Workspace

MAX_APPS = 20  # in a workspace


def create(
    *, actor: Actor, workspace: Workspace, name: str | None, fields: Mapping[str, Any], preset: str | None = None
) -> App:
    """A `preset` gives the fields that are left out. Without a `name`, one is made from the title."""
    with editing(workspace):
        require_manager(actor, workspace.name)
        edits.refresh(workspace)
        require_active(workspace)
        taken = set(workspace.apps.values_list("name", flat=True))
        if len(taken) >= MAX_APPS:
            raise Refused("", _("A workspace can have %d apps at most. Delete one first.") % MAX_APPS)
        if name is not None and (name := specs.clean_name(name)) in taken:
            raise Refused("name", _("This workspace already has an app called `%s`.") % name)
        usual = {} if preset is None else PRESETS[clean_choice("preset", preset, PRESETS)].fields
        given = clean_fields(specs.CLEANERS, {"title": name, **specs.DEFAULTS, **usual, **fields}, required=("image",))
        if "port" not in given:
            raise Refused("port", _("Give the port on which it serves HTTP, or null to open it in a terminal."))
        app = App(workspace=workspace, name=name or _free_name(given["title"], taken), **as_attributes(given))
        _check_kubectl(actor, app)
        app.save()
        _audit(actor, "add app", app, after=specs.of(app))
        return app


def update(*, actor: Actor, app: App, changes: Mapping[str, Any]) -> App:
    """What runs is left alone, and gets the change at its next start."""
    with editing(app.workspace):
        app = _to_change(actor, app)
        present = specs.of(app)
        after = {name: new for name, new in clean_fields(specs.CLEANERS, changes).items() if new != present[name]}
        if "kubectl" in after:
            raise Refused("kubectl", _("This cannot be changed. Add another app."))
        for attribute, value in as_attributes(after).items():
            setattr(app, attribute, value)
        if after.keys() & {"image", "command", "port", "home"}:
            _check_kubectl(actor, app, present)
        if after:
            app.save()
            _audit(actor, "change app", app, before={name: present[name] for name in after}, after=after)
        return app


def delete(*, actor: Actor, app: App) -> None:
    """It is stopped for everyone. Their home folders stay theirs."""
    with editing(app.workspace):
        app = _to_change(actor, app)
        instances.end(actor, app.instances.all(), AppEnding.DELETED)
        _audit(actor, "delete app", app, before=specs.of(app))
        app.delete()


def _to_change(actor: Actor, app: App) -> App:
    require_manager(actor, app.workspace.name)
    return first_or_404(App.objects.select_related("workspace").filter(pk=app.pk), _("There is no such app."))


def _free_name(title: str, taken: set[str]) -> str:
    stem = names.slug(title)[:50].rstrip("-") or "app"
    return next(name for name in (stem, *(f"{stem}-{n}" for n in range(2, MAX_APPS + 2))) if name not in taken)


def _check_kubectl(actor: Actor, app: App, present: Mapping[str, Any] | None = None) -> None:
    """It holds a student's rights in their private namespace, so what it runs is the site's choice."""
    if not app.kubectl or actor.is_admin:
        return
    usual, wanted = PRESETS[KUBECTL].fields, specs.of(app)
    allowed = [usual, present] if present else [usual]
    if not any(_program(wanted) == _program(one) for one in allowed):
        raise actor.refusal(
            _("A kubectl shell acts with a student’s rights, so only an admin can choose what it runs.")
        )


def _program(spec: Mapping[str, Any]) -> tuple[object, ...]:
    return spec["image"], spec["command"], spec["port"], (spec["home"] or {}).get("path")


def _audit(actor: Actor, action: str, app: App, **details: Any) -> None:
    record(actor, action, App.kind, str(app), workspace=app.workspace.name, **details)
