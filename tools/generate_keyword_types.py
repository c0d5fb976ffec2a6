"""Write the types of the Python package's keywords, for editors and type checkers.

They come from the table of options in the library that is given, so the file is not committed.
"""

import argparse
import ctypes
from collections.abc import Iterator
from itertools import count
from pathlib import Path

STAGES = """inspect diff analyze optimize quantize extract compile compare accuracy perf perf_folder
    run run_folder report config build system export"""

# By the name of an option's type.
ANNOTATIONS = {
    "switch": "bool",
    "integer": "int",
    "integers": "int | Sequence[int]",
    "real": "float",
    "limit": "float",
    "numbers": "float | Sequence[float]",
    "text": "str",
    "names": "str | Sequence[str]",
    "path": "StrPath",
    "paths": "StrPath | Sequence[StrPath]",
    "samples": "InputData",
    "config": "StrPath | Mapping[str, Any]",
    "dims": "Mapping[str, int]",
    "shapes": "Mapping[str, Sequence[int]]",
    "settings": "Mapping[str, str | int]",
    "columns": "str | Sequence[str] | Mapping[str, str]",
    "kinds": "Mapping[str, str]",
    "variations": "Mapping[str, Sequence[str | int]]",
}

OPENING = """# Written by tools/generate_keyword_types.py.
from collections.abc import Callable, Mapping, Sequence
from typing import Any, SupportsFloat, TypedDict

from ._datum import Pair
from ._library import StrPath
from ._samples import InputData
"""


def fields(library: ctypes.CDLL, stage: str) -> Iterator[str]:
    """The same keywords as python/hone/_keywords.py gives."""
    yield "progress: Callable[[str, int, int], object]"
    kind = ctypes.c_char_p()
    for index in count():
        name = library.hone_stage_option(stage.encode(), ctypes.c_size_t(index), ctypes.byref(kind))
        if name is None or kind.value is None:
            return
        yield f"{name.decode().replace('-', '_')}: {ANNOTATIONS[kind.value.decode()]}"
        if name == b"output-kind" and stage != "config":
            yield from ("measure: Callable[[Pair], SupportsFloat]", "measure_limit: float")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    library = ctypes.CDLL(str(arguments.library.resolve()))
    library.hone_stage_option.restype = ctypes.c_char_p
    lines = [OPENING]
    for stage in STAGES.split():
        lines.append(f"class {stage.title().replace('_', '')}(TypedDict, total=False):")
        lines += [*(f"    {field}" for field in fields(library, stage)), ""]
    arguments.output.write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
