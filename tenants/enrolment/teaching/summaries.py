"""The sentences that ask before a change to the members, and that report one."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from core.actor import Actor
from tenants.enrolment.members import Action, Outcome
from tenants.enrolment.roster import plans


def _who(outcome: Outcome) -> str:
    count = len(outcome.effects)
    if count == 1:
        return outcome.effects[0].profile.full_name or outcome.effects[0].profile.username
    return ngettext("%d person", "%d people", count) % count


def question(actor: Actor, action: Action, outcome: Outcome) -> dict[str, object]:
    titles = {
        Action.REJECT: _("Reject %s?"),
        Action.PROMOTE: _("Give a manager's rights to %s?"),
        Action.DEMOTE: _("Take a manager's rights from %s?"),
        Action.REMOVE: _("Remove %s?"),
    }
    yourself = any(effect.profile.username == actor.name for effect in outcome.effects)
    return {"title": titles[action] % _who(outcome), "label": action.label, "yourself": yourself}


def of_change(action: Action, outcome: Outcome) -> str:
    done = {
        Action.APPROVE: _("Approved %s."),
        Action.REJECT: _("Rejected %s."),
        Action.PROMOTE: _("Gave a manager's rights to %s."),
        Action.DEMOTE: _("Took a manager's rights from %s."),
        Action.REMOVE: _("Removed %s."),
    }
    sentences = [done[action] % _who(outcome) if outcome.effects else _("Nothing was changed.")]
    if count := len(outcome.passed_over):
        left = ngettext(
            "This does not apply to %d person you chose.", "This does not apply to %d people you chose.", count
        )
        sentences.append(left % count)
    return " ".join(sentences)


def of_import(plan: plans.Plan) -> str:
    words = {
        plans.Action.CREATE: _("%d created and enrolled"),
        plans.Action.ENROL: _("%d enrolled"),
        plans.Action.INVITE: _("%d invited"),
        plans.Action.REMOVE: _("%d removed"),
        plans.Action.UNCHANGED: _("%d already here and left as they were"),
        plans.Action.ERROR: _("%d left out because of a problem"),
    }
    parts = [text % plan.counts[action] for action, text in words.items() if plan.counts[action]]
    return ", ".join(parts) + "." if parts else _("Nothing was changed.")
