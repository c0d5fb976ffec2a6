"""Where hone's C parts are, and the `hone` command.

It stands apart from `hone` so that the command starts without importing NumPy.
"""

import importlib.util
import os
import signal
import sys


def native_file(name: str) -> str:
    """A file of the wheel, or in a source tree of the build folder."""
    here = os.path.dirname(os.path.abspath(__file__))
    if os.path.exists(os.path.join(here, "hone")):
        return os.path.join(here, name)
    build = os.environ.get("HONE_BUILD") or os.path.join(here, os.pardir, os.pardir, "build")
    return os.path.abspath(os.path.join(build, name))


def default_runtime() -> str | None:
    """The folder of this environment's onnxruntime library, unless the user has named another."""
    if os.environ.get("HONE_ORT_LIB"):
        return None
    module = sys.modules.get("onnxruntime")
    spec = module.__spec__ if module else importlib.util.find_spec("onnxruntime")
    for package in (spec.submodule_search_locations or ()) if spec else ():
        folder = os.path.join(package, "capi")
        if os.path.isdir(folder) and any("libonnxruntime.so" in n for n in os.listdir(folder)):
            return folder
    return None


def main() -> None:
    if runtime := default_runtime():
        os.environ["HONE_ORT_LIB"] = runtime
    os.environ.setdefault("HONE_PYTHON", sys.executable)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited
    program = native_file("hone")
    os.execv(program, [program, *sys.argv[1:]])
