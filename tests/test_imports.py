"""The import graph of the modules is acyclic. `.importlinter` checks the layers."""

import ast
from graphlib import TopologicalSorter

from featsel_core.folders import APP_DIRECTORY

MODULE_PATHS = {
    ".".join(path.relative_to(APP_DIRECTORY).with_suffix("").parts).removesuffix(".__init__"): path
    for package in ("featsel_core", "pages")
    for path in (APP_DIRECTORY / package).rglob("*.py")
}


def iter_imports(path):
    """Yield every module that `path` imports, also inside a function or under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in MODULE_PATHS else node.module


def test_modules_have_no_import_cycle():
    graph = {module: set(iter_imports(path)) for module, path in MODULE_PATHS.items()}
    assert "featsel_core.dataset.costs" in graph["featsel_core.dataset.encoded"]
    # Raises CycleError, which lists the modules of the cycle.
    TopologicalSorter(graph).prepare()
