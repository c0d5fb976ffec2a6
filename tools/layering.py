"""The rules on who may include what."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

# The folders of src. Each includes only itself and those before it.
LAYERS = (
    "base",
    "os",
    "tensor",
    "ops",
    "ir",
    "format",
    "infer",
    "edit",
    "rewrite",
    "passes",
    "runtime",
    "hub",
    "data",
    "measure",
    "quality",
    "quant",
    "quant/calibrate",
    "quant/algorithms",
    "quant/emit",
    "quant/kernels",
    "quant/quantizer",
    "analysis",
    "search",
    "options",
    "views",
    "commands/common",
    "commands/sys",
    "commands/inspect",
    "commands/extract",
    "commands/export",
    "commands/optimize",
    "commands/quantize",
    "commands/compile",
    "commands/analyze",
    "commands/eval",
    "commands/perf",
    "commands/run",
    "commands/report",
    "commands/config",
    "build",
    "commands/build",
    "api",
)

# An arena gets its memory from the system.
EXCEPTIONS = {("base", "os/pages.h")}

# All that src may use of the kernels, which use nothing of src.
OF_THE_KERNELS = ("kernels/operators.h", "kernels/register.h")

# All that the program may use, beside the public headers.
FOR_THE_PROGRAM = ("base/", "os/", "options/table.h", "passes/capabilities.h", "api/child.h")

SYSTEMS = ("src/os/posix", "src/os/windows")

STANDARD_C = re.compile(
    r"(assert|complex|ctype|errno|fenv|float|inttypes|limits|locale|math|setjmp|stdalign"
    r"|stdarg|stdatomic|stdbool|stddef|stdint|stdio|stdlib|stdnoreturn|string|time|wchar)\.h"
)

# Each library, and the one layer that may know of it.
LIBRARIES = {
    "onnxruntime": "runtime",
    "jansson": "base",
    "xxhash": "base",
    "sanitizer/": "base",
    "immintrin": "tensor",
    "yaml": "options",
    "zip": "data",
    "jpeglib": "data",
    "jerror": "data",
    "png": "data",
    "webp/": "data",
    "stb_image": "data",
    "csv.h": "data",
}

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')
TEST_IMPORT = re.compile(r"\s*(?:from|import)\s+(test_\w+)")


def layer_of(path: str) -> str | None:
    """For a path from src."""
    matches = [layer for layer in LAYERS if path.startswith((f"{layer}/", f"{layer}."))]
    return max(matches, key=len, default=None)


def outside_problem(path: PurePosixPath, layer: str | None, header: str) -> str | None:
    """What is wrong with including a header that is not hone's."""
    for library, user in LIBRARIES.items():
        if header.startswith(library):
            return None if layer == user else f"only src/{user} may use {library}"
    if any(map(path.is_relative_to, SYSTEMS)) or STANDARD_C.fullmatch(header):
        return None
    return f"system headers belong in {' or '.join(SYSTEMS)}"


def include_problem(path: PurePosixPath, header: str, quoted: bool) -> str | None:
    if ".." in header.split("/"):
        return "name a header by its layer, not by a relative path"
    used = layer_of(header)
    if path.parts[0] != "src":
        if used and not (path.parts[0] == "cli" and header.startswith(FOR_THE_PROGRAM)):
            return f"{path.parts[0]}/ reaches src/{used} only through the public headers"
        return None if quoted else outside_problem(path, None, header)
    layer = layer_of(str(path.relative_to("src")))
    if not layer:
        return f"{path.parent} is not a layer"
    if not used:
        is_own = header.startswith("hone/") or header in OF_THE_KERNELS
        return None if is_own else outside_problem(path, layer, header)
    if LAYERS.index(used) > LAYERS.index(layer) and (layer, header) not in EXCEPTIONS:
        return f"src/{layer} may not include src/{used}, which builds on it"
    return None


def violations(path: PurePosixPath, source: str) -> Iterator[str]:
    """The lines that break a rule, in a file given by its path from the project's root."""
    for number, line in enumerate(source.splitlines(), 1):
        if path.parts[0] == "tests" and (found := TEST_IMPORT.match(line)):
            yield f"{path}:{number}: {found[1]}: what tests share belongs in tests/support"
        found = INCLUDE.match(line) if path.parts[0] in ("src", "cli", "include") else None
        if found and (problem := include_problem(path, found[2], found[1] == '"')):
            yield f"{path}:{number}: {found[2]}: {problem}"
