"""Text from a cluster, made safe to show: a program chooses its own output, and a pod's owner its messages."""

import re

_COLOURS = re.compile(r"\x1b\[[0-9;:]{0,64}[mK]")
# Controls but tab and line feed, and what reorders or breaks the text around it.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Colours are dropped, a carriage return starts a line, and any other control character is spelled out."""
    text = _COLOURS.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return _UNSEEN.sub(lambda found: ascii(found[0]).strip("'"), text)


def one_line(text: object, limit: int = 300) -> str:
    """For use within a sentence, where a backtick would start a piece of code."""
    line = " ".join(visible(str(text)[: limit + 1]).replace("`", "'").split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"
