"""The layering of docs/architecture.md. Imports in functions and for type checking count too."""

import ast
import subprocess
import sys
from collections import defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Lowest first. Each subpackage or module imports only from those before it.
LAYERS = {
    "summarizer": """
        errors settings batching token_counter display io runtime text summary options conversion
        labels models evaluation corpus api output stages training report __init__
        """.split(),
    "ray_jobs": """
        terminal startup execution training commands dataset __init__ pipeline submission cli
        __main__
        """.split(),
}
FORBIDDEN_IMPORTS = [
    ("summarizer", "ray"),
    ("summarizer", "ray_jobs"),
    ("summarizer", "tests"),
    ("ray_jobs", "tests"),
    ("summarizer.corpus", "summarizer.models"),
    ("summarizer.output", "summarizer.models"),
    ("summarizer.models.facts", "summarizer.models.fusion"),
]


def get_module_name(path):
    """Return the dotted name of `path`. That of a package ends in `.__init__`."""
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


def resolve_module(name):
    """Return the project's module that importing `name` loads, or None if it has none."""
    paths = (ROOT / f"{name.replace('.', '/')}{suffix}" for suffix in (".py", "/__init__.py"))
    return next((get_module_name(path) for path in paths if path.is_file()), None)


def find_imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (resolve_module(alias.name) or alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import."
            for alias in node.names:
                submodule = resolve_module(f"{node.module}.{alias.name}")
                yield submodule or resolve_module(node.module) or node.module


@cache
def list_imports():
    """Return every (importing module, imported module) pair."""
    paths = (path for package in LAYERS for path in (ROOT / package).rglob("*.py"))
    return sorted(
        {(get_module_name(path), name) for path in paths for name in find_imported_modules(path)}
    )


def find_cycle(imports):
    """Return a cycle among the children of any one package, or None if there is none.

    Each import is an edge between the two children of the lowest package that holds both modules.
    A cycle between modules implies one between such siblings, so this finds both kinds.
    """
    graph = defaultdict(set)
    for importer, imported in imports:
        source, target = importer.split("."), imported.split(".")
        for depth in range(1, min(len(source), len(target)) + 1):
            if source[:depth] != target[:depth]:
                graph[".".join(source[:depth])].add(".".join(target[:depth]))
                break
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_find_cycle_detects_cycle_between_packages_with_acyclic_modules():
    imports = [("p.a.one", "p.b.one"), ("p.b.two", "p.a.two")]
    assert set(find_cycle(imports)) == {"p.a", "p.b"}
    assert find_cycle(imports[:1]) is None


def test_no_import_cycle_exists():
    assert find_cycle(list_imports()) is None


@pytest.mark.parametrize("package", LAYERS)
def test_layers_import_only_from_lower_layers(package):
    layers = LAYERS[package]
    paths = (ROOT / package).rglob("*.py")
    assert {get_module_name(path).split(".")[1] for path in paths} == set(layers)
    upward_imports = [
        (importer, imported)
        for importer, imported in list_imports()
        if importer.startswith(f"{package}.")
        and imported.startswith(f"{package}.")
        and layers.index(imported.split(".")[1]) > layers.index(importer.split(".")[1])
    ]
    assert upward_imports == []


@pytest.mark.parametrize(("package", "forbidden_package"), FORBIDDEN_IMPORTS)
def test_package_does_not_import_forbidden_package(package, forbidden_package):
    imports = [pair for pair in list_imports() if pair[0].startswith(f"{package}.")]
    assert imports
    assert [pair for pair in imports if f"{pair[1]}.".startswith(f"{forbidden_package}.")] == []


@pytest.mark.slow
def test_benchmark_modules_import():
    """In a subprocess, since they import torch and Ray at the top level."""
    names = [get_module_name(path) for path in (ROOT / "benchmarks").rglob("*.py")]
    assert "benchmarks.paper.__main__" in names
    subprocess.run([sys.executable, "-c", f"import {', '.join(names)}"], cwd=ROOT, check=True)
