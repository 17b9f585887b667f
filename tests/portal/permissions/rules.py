"""The columns of the permission matrix, and the rows that many routes share.

What someone may not see is 404; what they may see but not change is 403. A cell holds such a status, or:

    yes    it is answered, and nothing changes
    done   it is answered, and the database changes
    in     they are sent to sign in
    told   a page says why not
    503    they are let through to the cluster, of which there is none here
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tests.portal.permissions import support

# The course is `physics`, which takes requests to join. `rival` manages another one. `suspended` was a manager of
# physics and an admin, and holds a session and a token from then. A person in an address is `member`, unless it says.
# `assistant` is one in physics. Unless a row names them, they get what `member` gets, and are asked only about physics.
ACTORS = ("anonymous", "outsider", "candidate", "member", "assistant", "manager", "rival", "suspended", "admin")
# `support` is the outsider with the support role. Unless a row or `support.ANSWERS` names them, they get what the
# outsider gets, and are asked in the outsider's place: what they are refused, the outsider is refused too.


def rule(everyone_else, **exceptions):
    """One answer for each actor. Where it is not given, the signed-out get what their door gives them."""
    assert exceptions.keys() <= {*ACTORS, "support"}
    unsaid = ("anonymous", "suspended", "assistant")
    return {actor: everyone_else for actor in ACTORS if actor not in unsaid} | exceptions


def public(answer):
    return {actor: answer for actor in ACTORS if actor != "assistant"}


ANYONE_READS = rule("yes")
ANYONE_WRITES = rule("done")
OWNER_READS = rule(404, member="yes", admin="yes")
OWNER_WRITES = rule(404, member="done", admin="done")
MANAGER_READS = rule(404, manager="yes", admin="yes")
MANAGER_WRITES = rule(403, manager="done", admin="done")
MANAGER_WRITES_UNSEEN = rule(404, manager="done", admin="done")
STAFF_READ = MANAGER_READS | {"assistant": "yes"}
MANAGER_WRITES_STAFF_SEE = MANAGER_WRITES_UNSEEN | {"assistant": 403}
ADMIN_READS = rule(404, admin="yes")
ADMIN_WRITES = rule(403, admin="done")
ADMIN_WRITES_UNSEEN = rule(404, admin="done")
ADMIN_WRITES_OWNER_SEES = rule(404, member=403, admin="done")


@dataclass(frozen=True)
class Row:
    request: str  # a method and an address, with `{names}` from `Campus.ids`
    answers: dict[str, Any]
    body: Any = None  # valid, so that a refusal is about rights; or a function of the campus and the address
    given: Callable[[], object] = lambda: None

    @property
    def method(self):
        return self.request.split()[0]

    @property
    def address(self):
        return self.request.split()[1]

    @property
    def takes_token(self):
        return self.address.startswith(("/api/", "/metrics"))

    @property
    def actors(self):
        concerned = "assistant" in self.answers or "/physics/" in self.address
        differs = self.expected("support") != self.expected("outsider")
        left_out = ("" if concerned else "assistant", "" if differs else "outsider")
        return [actor for actor in (*ACTORS, "support") if actor not in left_out]

    def expected(self, actor):
        if actor == "support" and actor not in self.answers:
            return str(support.ANSWERS.get(self.request) or self.expected("outsider"))
        actor = "member" if actor == "assistant" and actor not in self.answers else actor
        return str(self.answers.get(actor, 401 if self.takes_token else "in"))
