from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from core import losses
from core.admin import display
from core.admin.actions import AdminAction
from core.admin.base import ReadOnlyAdmin
from core.sync import brake
from core.sync.models import Hold


def released(hold: Hold) -> list[str]:
    if hold.action == Hold.Action.PURGE:
        told = [_("%s is destroyed with its volumes.") % subject for subject in hold.subjects]
    elif hold.action == Hold.Action.STOP:
        text = _("In %s the newest pods are stopped until it fits its quota. Its volumes are kept.")
        told = [text % subject.partition("/")[2] for subject in hold.subjects]
    else:
        names = [subject.partition(" ")[0] for subject in hold.subjects]
        told = [*(_("%s is suspended.") % name for name in names), *losses.of(tenants=names)]
    return told or [str(_("Nothing is waiting now. Later purges go ahead on their dates."))]


@admin.register(Hold)
class HoldAdmin(ReadOnlyAdmin):
    section = _("Brake")
    list_display = ["reason", "action", "count", "created_at", "state"]
    fields = ["state", "action", "reason", "created_at", "released_at", "held"]
    ordering = ["-id"]
    operations = (
        AdminAction(
            "release",
            _("Release the brake"),
            _("Lets through exactly what is listed here. To save something, cancel and restore it first."),
            lambda actor, row: brake.release(actor=actor, action=row.action),
            released,
            lambda row: not row.released_at,
            danger=True,
        ),
    )

    def name_of(self, row: Hold) -> str:
        names = {"purge": _("Held purges"), "suspend": _("Held suspensions"), "stop": _("Held stops of pods")}
        return str(names[row.action])

    @admin.display(description=_("Held"))
    def count(self, hold: Hold) -> int:
        return len(hold.subjects)

    @admin.display(description=_("Held"))
    def held(self, hold: Hold) -> str:
        return display.lines(subject.partition(" ")[0] for subject in hold.subjects)

    @admin.display(description=_("State"))
    def state(self, hold: Hold) -> str:
        if hold.released_at:
            return display.pill("quiet", _("Released by %s") % hold.released_by)
        return display.pill("bad", _("Waits for you"))
