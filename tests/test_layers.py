"""Imports point one way, and the parts that need no network import without one."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from support import ROOT, run

# Each may import those after it, but not those beside it.
LAYERS = [
    {"cli"},
    {"api"},
    {"distillation", "analysis"},
    {"training", "annotate", "exporting"},
    {"evaluation"},
    {"pipeline"},
    {"models", "data"},
    {"weights"},
    {"nn", "preprocess"},
    {"core", "util"},
]
WITHOUT_TORCH = """
import importlib, pkgutil, sys

sys.modules.update(dict.fromkeys(["torch", "transformers", "scipy", "spacy_transformers"]))
names = ["pipeline.promptner", "pipeline.splitner", "models.onnx", "annotate.job"]
for package in ("core", "preprocess"):
    folder = importlib.import_module(f"spacy_promptner.{package}").__path__
    names += [f"{package}.{module.name}" for module in pkgutil.iter_modules(folder)]
for name in names:
    print(importlib.import_module(f"spacy_promptner.{name}").__name__)
"""


def imports():
    """Yield each module of the package's folders, with each of its modules that it imports."""
    paths = {}
    for path in (ROOT / "spacy_promptner").glob("*/**/*.py"):
        paths[".".join(path.relative_to(ROOT).with_suffix("").parts).replace(".__init__", "")] = (
            path
        )
    for name, path in paths.items():
        package = ".".join(path.parent.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                source = resolve_name("." * node.level + (node.module or ""), package)
                for imported in (f"{source}.{alias.name}" for alias in node.names):
                    target = imported if imported in paths else source
                    yield tuple(name.split(".")[1:]), tuple(target.split(".")[1:])


def test_imports_point_one_way():
    depth = {part: i for i, layer in enumerate(LAYERS) for part in layer}
    pairs = [(module, target) for module, target in imports() if module[0] != target[0]]
    assert pairs
    assert [(m, target) for m, target in pairs if depth[m[0]] >= depth[target[0]]] == []


def test_no_import_runs_in_a_circle():
    modules = TopologicalSorter()
    for module, target in imports():
        modules.add(module, target)
    modules.prepare()  # whose error names the modules of a circle


def test_no_shared_part_imports_the_papers_systems():
    assert [m for m, target in imports() if "papers" in target and "papers" not in m] == []


def test_what_an_export_runs_on_imports_without_torch():
    imported = run("-c", WITHOUT_TORCH).split()
    assert {"spacy_promptner.core.calibration", "spacy_promptner.preprocess.targets"} < {*imported}
