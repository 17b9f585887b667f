"""The rules of docs/developers/architecture.md that import-linter cannot state."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

from tests.core.compat.snapshot import PACKAGES

ROOT = Path(__file__).parents[1]


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)


def test_a_class_name_is_unique():
    files = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py")]
    nodes = [node for file in files for node in ast.parse(file.read_text()).body]
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    # Django fixes the first two. Two add-ons have a model `Claim`, and a model's name is in the database.
    assert {name for name, count in counts.items() if count > 1} == {"Command", "Migration", "Claim"}
