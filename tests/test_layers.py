import ast
import re
from collections import defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter

import pytest
from helpers import ROOT

FORBIDDEN = {
    "algorithms": "cli|steps|recognition|kaldi|jobs|files",
    "jobs": "cli|steps|recognition|algorithms|kaldi",
    "kaldi": "cli|steps|recognition",
    "recognition": "cli|steps|jobs",
    "text": "cli|steps|recognition|kaldi|jobs|algorithms",
    "steps": "cli",
}


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_imports_point_down(layer):
    upward = re.compile(rf"^\s*(from|import) steps_py\.({FORBIDDEN[layer]})\b", re.MULTILINE)
    files = list((ROOT / "steps_py" / layer).rglob("*.py"))
    assert files and not [path for path in files if upward.search(path.read_text())]


@cache
def parsed_modules():
    modules = {}
    for path in sorted((ROOT / "steps_py").rglob("*.py")):
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        modules[name.removesuffix(".__init__")] = ast.parse(path.read_text())
    return modules


def imported_modules(tree):
    """Those of the package, wherever the import stands: at the top, in a function or under TYPE_CHECKING."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would escape these tests"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                names.add(submodule if submodule in parsed_modules() else node.module)
    return names & parsed_modules().keys()


def find_circle(imports):
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_a_circle_through_an_import_in_a_function_is_found():
    lazy = ast.parse("def f():\n    from steps_py import console")
    assert find_circle({"steps_py.files": imported_modules(lazy), "steps_py.console": {"steps_py.files"}})


def test_no_modules_import_each_other():
    imports = {name: imported_modules(tree) for name, tree in parsed_modules().items()}
    assert find_circle(imports) is None


def test_no_neighbouring_packages_import_each_other():
    """Such as steps/gmm and steps/nnet. A package and those within it may."""
    imports = defaultdict(set)
    for name, tree in parsed_modules().items():
        package = name.rpartition(".")[0]
        for imported in imported_modules(tree):
            other = imported.rpartition(".")[0]
            if other != package and other.count(".") == package.count("."):
                imports[package].add(other)
    assert find_circle(imports) is None


def test_no_class_name_is_used_twice():
    homes = defaultdict(list)
    for name, tree in parsed_modules().items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(name)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}
