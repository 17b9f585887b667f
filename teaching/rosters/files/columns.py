"""Which column holds what: by heading where there is one we know, by content otherwise, else by asking."""

from collections import defaultdict
from collections.abc import Mapping

from django.utils.translation import gettext as _

from teaching.rosters.files.cells import OPAQUE_ID, fold, like_email, like_name, like_username, mostly
from teaching.rosters.files.headers import ASIDE, meaning
from teaching.rosters.files.results import FIELDS, Ambiguous, Table, Unreadable, quoted


def check_columns(table: Table, columns: Mapping[str, int]) -> dict[str, int]:
    """The teacher's own choice, or the question again."""
    offered = {choice.position for choice in table.choices}
    valid = {field: at for field, at in columns.items() if field in FIELDS and type(at) is int and at in offered}
    if len(valid) < len(columns):
        raise Ambiguous(_("One of the chosen columns cannot be used. Pick from those shown."), table, valid)
    if not valid.keys() & {"username", "email"}:
        raise Ambiguous(_("Pick a column for the username or the e-mail address."), table, valid)
    taken = [at for field, at in valid.items() if field != "email" or at != valid.get("username")]
    if len(set(taken)) < len(taken):
        raise Ambiguous(_("One column was picked for two things. Pick a different one for each."), table, valid)
    return valid


def find_columns(table: Table) -> tuple[dict[str, int], list[str]]:
    """The columns, and a note for each guess."""
    search = _Search(table)
    search.by_heading()
    search.by_content()
    search.point_out_names()
    if not search.found.keys() & {"username", "email"}:
        if not table.choices:
            raise Unreadable(_("No usernames or e-mail addresses were found. Each person needs one of the two."))
        search.doubts.append(_("It is not clear which column holds the usernames or e-mail addresses."))
    if search.doubts:
        advice = _("Pick the columns to use.")
        raise Ambiguous(f"{search.doubts[0]} {advice}", table, search.found)
    return search.found, search.notes


class _Search:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.found: dict[str, int] = {}
        self.notes: list[str] = []
        self.doubts: list[str] = []
        self.headed: dict[str | None, list[int]] = defaultdict(list)
        for choice in table.choices:
            self.headed[meaning(table.headers[choice.position])].append(choice.position)
        self.meanings = set(map(meaning, table.headers))

    def take(self, field: str, positions: list[int], *, guess: bool = False) -> None:
        if not positions or field in self.found:
            return
        self.found[field] = positions[0]
        label = self.table.label(positions[0])
        what = {
            "username": _("usernames"),
            "email": _("e-mail addresses"),
            "first_name": _("first names"),
            "last_name": _("last names"),
            "full_name": _("names"),
        }[field]
        if rivals := [
            at for at in positions[1:] if self.table.values(at, None) != self.table.values(positions[0], None)
        ]:
            self.doubts.append(
                _("Both “%(one)s” and “%(other)s” could hold the %(what)s.")
                % {"one": label, "other": self.table.label(rivals[0]), "what": what}
            )
        elif guess:
            self.notes.append(_("“%(column)s” was taken to hold the %(what)s.") % {"column": label, "what": what})

    def by_heading(self) -> None:
        headed = self.headed
        # "User" or "Account" can stand above people's names, and "Student" above their logins.
        for position in headed["username"][:]:
            if mostly(lambda cell: " " in cell and like_name(cell), self.table.values(position)):
                headed["username"].remove(position)
                headed["full_name"].append(position)
            elif headed["email"] and fold(self.table.headers[position]) != "username" and self._has_keys(position):
                headed["username"].remove(position)
        for field in ("username", "email", "first_name", "last_name"):
            self.take(field, headed[field])
        first, last = "first_name" in self.meanings, "last_name" in self.meanings
        if first != last:
            self.take("last_name" if first else "first_name", headed["name"])
        if not {"first_name", "last_name"} <= self.found.keys():
            whole = headed["full_name"] + headed["last_first"] + (headed["name"] if first == last else [])
            self.take("full_name", [at for at in whole if not mostly(like_email, self.table.values(at))][:1])

        if "username" in self.meanings and ("username" in self.found or "email" in self.found):
            return
        if is_crownlabs(self.table):
            self.take("username", headed["matricola"])
        # An ID of digits is the platform's own number as often as a login; one like "s1" is a login.
        self.take("username", [at for at in headed["id"] if self._has_logins(at)], guess=True)

    def by_content(self) -> None:
        unknown = self.headed[None]
        addresses = [at for at in unknown + self.headed["full_name"] if mostly(like_email, self.table.values(at))]
        if self.found.keys() & {"username", "email"}:
            if addresses and "email" not in self.found:
                self.notes.append(
                    _("“%(column)s” holds addresses but was not used. To use it, change its heading to “E-mail”.")
                    % {"column": self.table.label(addresses[0])}
                )
            return
        self.take("email", addresses, guess=True)
        if self.meanings - ASIDE:
            if not addresses and "username" not in self.meanings:
                self.take("username", self.headed["number"] + self.headed["matricola"], guess=True)
            return
        tokens = [at for at in unknown if mostly(like_username, self.table.values(at)) and self._is_unique(at)]
        tokens = [at for at in tokens if not self._has_keys(at)]
        logins = [at for at in tokens if self._has_logins(at)]
        if len(unknown) == 1 and not addresses and not mostly(lambda cell: " " in cell, self.table.values(unknown[0])):
            tokens = unknown
        self.take("username", logins if addresses else logins or tokens, guess=True)
        self._names([at for at in unknown if at not in tokens and mostly(like_name, self.table.values(at))])

    def point_out_names(self) -> None:
        """Names under a heading that we do not know are not guessed at, since they could be a tutor's or a town's."""
        whole = self.table.values(self.found["full_name"]) if "full_name" in self.found else []
        if {"first_name", "last_name"} <= self.found.keys() or mostly(lambda cell: " " in cell, whole):
            return
        unused = [at for at in self.headed[None] if at not in self.found.values()]
        for at in [at for at in unused if mostly(like_name, self.table.values(at)) and self._is_unique(at)][:3]:
            self.notes.append(
                _("“%(column)s” is ignored, but looks like names: %(samples)s. To use it, pick the columns yourself.")
                % {"column": self.table.label(at), "samples": quoted(self.table.values(at, 2))}
            )

    def _has_keys(self, position: int) -> bool:
        return mostly(OPAQUE_ID.fullmatch, self.table.values(position))

    def _has_logins(self, position: int) -> bool:
        lettered = mostly(lambda cell: not cell.removeprefix("#")[:1].isdigit(), self.table.values(position))
        return lettered and not self._has_keys(position)

    def _is_unique(self, position: int) -> bool:
        values = self.table.values(position)
        return 2 * len(set(values)) > len(values)

    def _names(self, positions: list[int]) -> None:
        if len(positions) == 1:
            self.take("full_name", positions, guess=True)
        elif positions:
            pairs = [(one, other) for one in positions[:5] for other in positions[:5] if one != other]
            best, second = sorted(pairs, key=self._agreement, reverse=True)[:2]
            if self._agreement(best) <= 2 * self._agreement(second):
                self.doubts.append(_("It is not clear which column holds the first names and which the last names."))
            self.take("first_name", [best[0]], guess=True)
            self.take("last_name", [best[1]], guess=True)

    def _agreement(self, pair: tuple[int, int]) -> int:
        """How many usernames and addresses are built like `ada.okafor` or `aokafor` from these first and last names."""
        count = 0
        for line in [line for line in self.table.lines if line.cells][:200]:
            first, last = (fold(line.cell(at)) for at in pair)
            logins = [fold(line.cell(at).partition("@")[0]).rstrip("0123456789") for at in self.found.values()]
            count += bool(first and last) and any(login in (first + last, first[0] + last) for login in logins)
        return count


def is_crownlabs(table: Table) -> bool:
    meanings = set(map(meaning, table.headers))
    return {"matricola", "email"} <= meanings and bool({"name", "last_name"} & meanings)
