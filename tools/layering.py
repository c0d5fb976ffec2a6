"""The rules on who may include what."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

# A layer includes only itself and those before it.
LAYERS = (
    "base",
    "tensor",
    "ops",
    "ir",
    "format",
    "infer",
    "edit",
    "rewrite",
    "passes",
    "runtime",
    "data",
    "measure",
    "quality",
    "quant",
    "analysis",
    "search",
    "pipeline",
    "report",
    "api",
)

STANDARD_C = re.compile(
    r"(assert|complex|ctype|errno|fenv|float|inttypes|limits|locale|math|setjmp|signal|stdalign"
    r"|stdarg|stdatomic|stdbool|stddef|stdint|stdio|stdlib|stdnoreturn|string|time|wchar)\.h"
)

# Each library, and the layers that may know of it.
LIBRARIES = {
    "onnxruntime": ("runtime",),
    "jansson": ("base", "data", "measure", "quant", "pipeline", "report", "api"),
    "yaml": ("pipeline",),
    "zip": ("data",),
    "jpeglib": ("data",),
    "jerror": ("data",),
    "png": ("data",),
    "webp/": ("data",),
    "stb_image": ("data",),
    "csv.h": ("data",),
    "xxhash": ("base",),
}

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


def library_problem(layer: str, header: str) -> str | None:
    """What is wrong with a file of src/LAYER including a header that is not hone's."""
    for library, users in LIBRARIES.items():
        if header.startswith(library):
            return None if layer in users else f"only src/{', src/'.join(users)} may use {library}"
    if layer == "base" or STANDARD_C.fullmatch(header):
        return None
    return "system headers belong in src/base"


def include_problem(path: PurePosixPath, header: str, quoted: bool) -> str | None:
    folder = header.partition("/")[0]
    if ".." in header.split("/"):
        return "name a header by its layer, not by a relative path"
    if folder == "hone":
        return None
    if path.parts[0] == "src":
        layer = path.parts[1]
        if layer not in LAYERS:
            return f"src/{layer} is not a layer"
        if folder not in LAYERS:
            return library_problem(layer, header)
        above = LAYERS.index(folder) > LAYERS.index(layer)
        return f"src/{layer} may not include src/{folder}, which builds on it" if above else None
    if folder in LAYERS or header.startswith(tuple(LIBRARIES)):
        return f"{path.parts[0]}/ may use only the public header"
    if quoted or STANDARD_C.fullmatch(header) or str(path) in ("cli/system.c", "cli/watch.c"):
        return None
    return f"{path.parts[0]}/ may use only standard C; the program's system calls are in system.c"


def violations(path: PurePosixPath, source: str) -> Iterator[str]:
    """The includes that break a rule, in a file given by its path from the project's root."""
    if path.parts[0] not in ("src", "cli", "include"):
        return
    for number, line in enumerate(source.splitlines(), 1):
        found = INCLUDE.match(line)
        if found and (problem := include_problem(path, found[2], found[1] == '"')):
            yield f"{path}:{number}: {found[2]}: {problem}"
