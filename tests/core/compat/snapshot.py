"""Prints every public name of the product, with its arguments. Its output in the checkout of 0.1.0 is `0.1.0.txt`."""

import ast
import inspect
from importlib import import_module
from pathlib import Path

PACKAGES = ("core", "workspaces", "tenants", "teaching", "addons", "portal")
SCRIPTS = ("migrations", "__main__.py", "conda_install.py", "production.py")  # importing them does something


def arguments(function):
    """Such as `a,b=,*,c`: the names, the kinds, and which have a default."""
    signature = inspect.signature(function)
    bare = [
        one.replace(annotation=one.empty, default=one.empty if one.default is one.empty else 0)
        for one in signature.parameters.values()
    ]
    return str(inspect.Signature(bare)).replace("=0", "=").replace(" ", "")


def names_in(file):
    for node in ast.parse(file.read_text()).body:
        targets = getattr(node, "targets", [getattr(node, "target", None)])
        found = [one.id for target in targets if target for one in ast.walk(target) if isinstance(one, ast.Name)]
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            yield from ((name, node) for name in found)


def lines_of(file):
    module = ".".join(file.with_suffix("").parts).removesuffix(".__init__")
    yield module
    for name, node in names_in(file):
        if name.startswith("_") or name == "logger":
            continue
        found = getattr(import_module(module), name)
        yield f"  {name}{arguments(found) if isinstance(node, ast.FunctionDef) else ''}"
        if isinstance(node, ast.ClassDef):
            for member in [*(one.name for one in node.body if isinstance(one, ast.FunctionDef)), "__init__"]:
                value = getattr(found, member)
                if member == "__init__" and (member not in vars(found) or not inspect.isfunction(value)):
                    continue
                if member == "__init__" or not member.startswith("_"):
                    yield f"  {name}.{member}{arguments(value) if inspect.isroutine(value) and callable(value) else ''}"


if __name__ == "__main__":
    import django

    django.setup()
    for file in sorted(file for package in PACKAGES for file in Path(package).rglob("*.py")):
        if not set(SCRIPTS) & set(file.parts):
            print(*dict.fromkeys(lines_of(file)), sep="\n")
    for folder in (Path("templates"), *sorted(Path("addons").glob("*/templates"))):
        print(*sorted(file.relative_to(folder) for file in folder.rglob("*.*")), sep="\n")
