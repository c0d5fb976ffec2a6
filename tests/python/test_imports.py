"""The modules of the package import each other in one direction only."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import generate_keyword_types
import pytest

import hone


def imported_names(source):
    """Dotted names, from anywhere in a module: also in functions and under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = ".".join(filter(None, ("hone" if node.level else None, node.module)))
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def import_order(sources):
    """Raises CycleError. A name in the package that is no module comes from its __init__."""
    graph = TopologicalSorter()
    for module, source in sources.items():
        for name in imported_names(source):
            package, inner, *_ = [*name.split("."), "__init__"]
            if package == "hone":
                graph.add(module, inner if inner in sources else "__init__")
    return list(graph.static_order())


def test_the_package_has_no_import_cycle():
    files = Path(hone.__file__).parent.glob("*.py")
    sources = {path.stem: path.read_text(encoding="utf-8") for path in files}
    order = import_order(sources | {"_flags": generate_keyword_types.OPENING})
    assert order.index("_errors") < order.index("_results") < order.index("__init__")


@pytest.mark.parametrize(
    "back",
    [
        "if TYPE_CHECKING:\n    from .a import A",
        "def late():\n    from . import a",
        "from hone.a import A",
        "from . import A",
        "import hone",
    ],
)
def test_a_cycle_is_found_however_it_is_written(back):
    with pytest.raises(CycleError):
        import_order({"__init__": "from .a import A", "a": "from .b import B", "b": back})


def test_errors_show_their_public_names():
    assert hone.CheckError.__module__ == hone.ModelError.__module__ == "hone"
