"""The stand-in runtime of tests/support/provider/runtime.c.

It claims one built-in provider, and writes down the last call that added it. Models run on the CPU.
"""

import os
import re
from pathlib import Path

import onnxruntime as ort

from support import BUILD, execute

SOURCE = Path(__file__).parent / "provider" / "runtime.c"


def link(path, *words):
    """Makes a shared library."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unsanitized = {**os.environ, "LD_PRELOAD": ""}
    execute("cc", "-shared", "-fPIC", "-o", path, *words, env=unsanitized)
    return path


def install(site):
    """Builds it into a folder of packages, where the runtime's wheel would be."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    headers = re.search(r"^HONE_ORT_INCLUDE_DIR:\w+=(.*)", cache, re.MULTILINE)[1]
    library = site / "onnxruntime" / "capi" / "libonnxruntime.so"
    return link(library, SOURCE, "-isystem", headers, "-ldl")


def environment(library, provider, **more):
    """`more` may give a `version`, a file for the `calls`, and a library that it `needs`."""
    (real,) = (Path(ort.__file__).parent / "capi").glob("libonnxruntime.so.*")
    own = {"real": real, "provider": f"{provider}ExecutionProvider", **more}
    variables = {f"FIXTURE_RUNTIME_{key.upper()}": str(value) for key, value in own.items()}
    return {**os.environ, **variables, "HONE_ORT_LIB": str(library)}
