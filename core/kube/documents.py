"""Writing objects as the YAML that `kubectl apply` reads, and reading them from YAML or JSON."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import Any

import webencodings
import yaml
from django.utils.translation import gettext as _

from core.errors import Refused
from core.kube.kinds import Object
from core.text import printable


class Dumper(yaml.SafeDumper):
    pass


def represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    """Quote what Kubernetes' YAML reader would take for a number or a flag although Python's would not.

    Only double quotes keep every kind of line break as it is.
    """
    ambiguous = text.lower() in ("y", "n") or text[:1] in tuple("+-.0123456789") or not text.isprintable()
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"' if ambiguous else None)


Dumper.add_representer(str, represent_text)


def dump(objects: Iterable[Object]) -> str:
    plain = (json.loads(json.dumps(item)) for item in objects)  # no anchors for shared parts, no enums
    return yaml.dump_all(plain, Dumper=Dumper, sort_keys=False, allow_unicode=True, explicit_start=True, width=10_000)


MAX_BYTES = 64 * 1024 * 1024
MAX_TYPED = 300_000  # characters in a form
MAX_DEPTH = 50
MAX_REPEATED = 1_000_000  # values that anchors add to a file

_Base: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class Document:
    place: str
    content: Any

    def __str__(self) -> str:
        """Such as `labs.yaml, document 3 (Tenant ada)`."""
        try:
            return f"{self.place} ({printable(self.content['kind'], 60)} {printable(self.content['metadata']['name'])})"
        except (KeyError, TypeError):
            return self.place


class _Loader(_Base):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """A key that occurs twice is mostly a forgotten `---`, which would drop an object without a word."""
        seen, pairs = set(), node.value if isinstance(node, yaml.MappingNode) else ()
        for key in (key for key, _value in pairs if isinstance(key, yaml.ScalarNode)):
            if key.value in seen and key.value != "<<":
                problem = _("`%s` is given twice.") % key.value
                if key.value in ("apiVersion", "kind", "metadata"):
                    problem += " " + _("Is a `---` missing?")
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        """To Kubernetes `10:30` is text, and no number in base 60. Some of PyYAML's constructors check nothing."""
        if node.tag.endswith((":int", ":float")) and ":" in node.value:
            return self.construct_scalar(node)
        try:
            return super().construct_object(node, deep)
        except (LookupError, TypeError):
            raise yaml.MarkedYAMLError(problem="a value does not fit its tag", problem_mark=node.start_mark) from None


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_scalar)  # Kubernetes knows only text


def read(source: str, data: bytes, most: int | None = None) -> list[Document]:
    """It stops after `most`, since aliases can repeat a list. Raises `Refused`, whose `field` is the place."""
    if len(data) > MAX_BYTES:
        raise Refused(source, f"A file can have {MAX_BYTES // 2**20} MiB at most. Split it.")
    contents = [content for content in _parse(source, _decode(source, data)) if content is not None]
    whole = (Document(f"{source}, document {number}", content) for number, content in enumerate(contents, 1))
    return list(islice((found for document in whole for found in _unpack(document)), most))


def read_typed(text: str) -> list[Any]:
    """The contents of what was typed into a form, if JSON can hold them."""
    if len(text) > MAX_TYPED:
        raise Refused("", _("This is longer than %d characters.") % MAX_TYPED)
    contents = [document.content for document in read("YAML", text.encode(errors="replace"))]
    try:
        lengths = accumulate(map(len, json.JSONEncoder(allow_nan=False).iterencode(contents)))
        is_long = any(length > 10 * MAX_TYPED for length in lengths)
    except (TypeError, ValueError):
        raise Refused("", _("This holds a value that JSON cannot, such as binary data.")) from None
    if is_long:
        raise Refused("", _("With its aliases written out, this is longer than %d characters.") % (10 * MAX_TYPED))
    return contents


def _decode(source: str, data: bytes) -> str:
    """PowerShell's `>` writes UTF-16."""
    try:
        text = webencodings.decode(data, "utf-8", "strict")[0]
        return text.replace("\n\ufeff", "\n").rstrip("\x1a")  # joined files have byte-order marks inside
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise Refused(f"{source}, line {line}", _("This is not UTF-8. Save the file as UTF-8.")) from None


def _parse(source: str, text: str) -> list[Any]:
    try:
        if text.lstrip().startswith(("{", "[")):
            with suppress(json.JSONDecodeError):  # YAML's flow style starts in the same way
                text = json.dumps(json.loads(text), ensure_ascii=False)  # YAML knows no surrogate pairs
        _require_modest(text)
        return list(yaml.load_all(text, _Loader))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        indent = text.splitlines()[line - 1 : line]
        hint = " " + _("Indent with spaces, not tabs.") if indent and indent[0].lstrip(" ").startswith("\t") else ""
        message = _("Not valid YAML: %s.") % str(error.problem).rstrip(".")
        raise Refused(f"{source}, line {line}", message + hint) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Refused(source, _("Not valid YAML: %s.") % printable(str(error).splitlines()[0])) from None


def _require_modest(text: str) -> None:
    """Refuse deep nesting and anchors that multiply, before anything is built from them."""
    total, repeated = 0, 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Base):
        total += 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        elif isinstance(event, yaml.AliasEvent):
            inside_itself = any(anchor == event.anchor for anchor, _start in opened)
            size = MAX_REPEATED + 1 if inside_itself else sizes.get(event.anchor, 1)
            total, repeated = total + size, repeated + size
        if len(opened) > MAX_DEPTH or repeated > MAX_REPEATED:
            problem = _("it nests more than %(levels)d levels, or its anchors repeat more than %(values)d values")
            problem %= {"levels": MAX_DEPTH, "values": MAX_REPEATED}
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)  # type: ignore[arg-type]


def _unpack(document: Document) -> Iterator[Document]:
    """`kubectl get` wraps several objects in a List."""
    items = document.content
    if isinstance(items, dict) and items.get("kind") in ("List", "TenantList", "WorkspaceList"):
        items = items.get("items") or []
    if not isinstance(items, list):
        yield document
        return
    for number, item in enumerate(items, 1):
        yield from _unpack(Document(f"{document.place}, item {number}", item))
