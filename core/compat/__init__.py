"""Keeps the names of earlier releases working, with a warning. `moved.txt` is the table, and explains its format.

It is installed by importing `core`, before Django is set up, so it imports nothing of ours until a name is asked for.
"""

import functools
import inspect
import sys
import warnings
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

_LINES = Path(__file__).with_name("moved.txt").read_text(encoding="utf-8").splitlines()
MOVED = dict(line.split() for line in _LINES if line and not line.startswith("#"))
_WITH_MOVED_NAMES = {old.partition(":")[0] for old in MOVED if ":" in old}


def warn(old: str, stacklevel: int = 3) -> None:
    warnings.warn(f"{old} has moved to {MOVED[old]}.", DeprecationWarning, stacklevel)


def _listed(prefix: str) -> list[str]:
    """The table's names in a module (`module:`), or its members of a class (`module:Class.`)."""
    return [name for old in MOVED if old.startswith(prefix) and "." not in (name := old.removeprefix(prefix))]


def _new_name(old: str) -> str:
    return MOVED[old].partition("(")[0]


def _with_old_arguments(old: str, function: Any) -> Any:
    renamed = dict(pair.split("=") for pair in MOVED[old].partition("(")[2].rstrip(")").split(",") if pair)
    if not renamed or hasattr(function, "old_arguments"):
        return function

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **{renamed.get(name, name): value for name, value in kwargs.items()})

    signature, former = inspect.signature(function), {new: name for name, new in renamed.items()}
    parameters = [one.replace(name=former.get(name, name)) for name, one in signature.parameters.items()]
    vars(wrapper).update(old_arguments=renamed, __signature__=signature.replace(parameters=parameters))
    return wrapper


class _OldMember:
    """A method or attribute under its former name."""

    def __init__(self, old: str) -> None:
        self.old = old

    def __get__(self, instance: object, owner: type) -> Any:
        found = getattr(owner if instance is None else instance, _new_name(self.old), self)
        if instance is not None:  # whatever merely looks through a class is not using the name
            warn(self.old)
        return _with_old_arguments(self.old, found)

    def __set__(self, instance: object, value: object) -> None:
        setattr(instance, _new_name(self.old), value)


def _add_old_members(old_class: str, found: Any) -> None:
    for name in _listed(f"{old_class}."):
        old = f"{old_class}.{name}"
        kept = _new_name(old) == name
        setattr(found, name, _with_old_arguments(old, getattr(found, name)) if kept else _OldMember(old))


def _locate(module: str, name: str) -> tuple[ModuleType, str]:
    if f"{module}:{name}" in MOVED:
        module, _, name = _new_name(f"{module}:{name}").partition(":")
        return import_module(module), name
    if module in MOVED and not name.startswith("__"):
        return import_module(MOVED[module]), name
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def _look_up(module: str, name: str) -> Any:
    old, found = f"{module}:{name}", getattr(*_locate(module, name))
    _add_old_members(old, found)
    if old not in MOVED:
        return found
    warn(old, 4)
    return _with_old_arguments(old, found)


class _OldModule(ModuleType):
    """Stands in for a module that is gone. Reading and setting its names reaches their new homes."""

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [one for one in dir(self) if not one.startswith("_")]
        if f"{self.__name__}.{name}" in MOVED:
            return import_module(f"{self.__name__}.{name}")
        return _look_up(self.__name__, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name.startswith("__") or isinstance(value, _OldModule):
            super().__setattr__(name, value)
        else:
            vars(self).setdefault(f"__before_{name}", getattr(*_locate(self.__name__, name)))
            setattr(*_locate(self.__name__, name), value)

    def __delattr__(self, name: str) -> None:
        """This is how `mock.patch` and pytest undo the setting of a name that is not the module's own."""
        setattr(*_locate(self.__name__, name), vars(self).pop(f"__before_{name}"))

    def __dir__(self) -> list[str]:
        return [*vars(import_module(MOVED[self.__name__])), *_listed(f"{self.__name__}:")]


class _Finder:
    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        if name in MOVED:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        spec: Any = PathFinder.find_spec(name, path) if name in _WITH_MOVED_NAMES else None
        if spec:
            spec.loader.exec_module = functools.partial(_execute_and_extend, spec.loader.exec_module)
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _OldModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        warn(module.__name__)


def _execute_and_extend(execute: Any, module: ModuleType) -> None:
    """For a module that is still there, but has lost or renamed something."""
    execute(module)
    public = [name for name in vars(module) if not name.startswith("_")]
    vars(module)["__all__"] = [*vars(module).get("__all__", public), *_listed(f"{module.__name__}:")]
    vars(module)["__getattr__"] = lambda name: _look_up(module.__name__, name)
    for name, found in list(vars(module).items()):
        if issubclass(type(found), type) and found.__module__ == module.__name__:  # isinstance wakes lazy objects
            _add_old_members(f"{module.__name__}:{name}", found)


def install() -> None:
    sys.meta_path.insert(0, _Finder())
