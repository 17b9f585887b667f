"""German dates. Pages spell their formats out, as in `j F Y`, and Django looks each of those up here first."""

import re


def __getattr__(spelled: str) -> str:
    """As in: Donnerstag, 31. Dezember 2026."""
    if not re.search(r"\bj [FM]\b", spelled):
        raise AttributeError(spelled)
    return re.sub(r"\b([Dl]) j", r"\1, j", spelled).replace("j ", "j. ")
