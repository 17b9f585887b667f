"""The cluster's refusal of an object, as its cause and what to do about it. Pure."""

import re

from django.utils.translation import gettext as _

from tenants.views import pod_errors
from tenants.workloads.text import one_line, visible

_UNKNOWN_FIELD = re.compile(r'\.?(\S+): field not declared in schema|unknown field "([^"]+)"')
_WRONG_TYPE = re.compile(r"\.(\S+): expected (\w+)")
_NOT_ALLOWED = re.compile(r'is forbidden: User ".*?" cannot \w+ resource "([^"]+)"')
_INVALID = re.compile(r'" is invalid: (.+)', re.DOTALL)
_FIXED = re.compile(r"is immutable|may not change fields|updates to statefulset spec")


def explain(said: str) -> str:
    """`said` is the API server's message."""
    said = said[:10_000]
    if found := _UNKNOWN_FIELD.search(said):
        field = one_line(found[1] or found[2])
        return _("There is no field `%s`. Check its spelling and its indentation.") % field
    if found := _WRONG_TYPE.search(said):
        if found[2] == "string":
            return _("`%s` must be text. Put its value in quotes.") % one_line(found[1])
        message = _("`%(field)s` must be of the type `%(type)s`. Check its quotes, dashes and indentation.")
        return message % {"field": one_line(found[1]), "type": found[2]}
    if found := _NOT_ALLOWED.search(said):
        return _("You may not make or change `%s` in this space. Leave it out.") % one_line(found[1])
    if _FIXED.search(said):
        return _("This part of it cannot change once it exists. Delete it first, or give the new one another name.")
    if known := pod_errors.explain(said):
        return visible(known)
    if found := _INVALID.search(said):
        return _("The cluster finds it invalid. Correct this: %s") % one_line(found[1], 600)
    return _("The cluster refused it: %s") % one_line(said, 600)
