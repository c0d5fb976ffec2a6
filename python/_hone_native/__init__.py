"""Where hone's C parts are, and the `hone` command.

It stands apart from `hone` so that the command starts without importing NumPy.
"""

import importlib.util
import os
import signal
import sys

_ON_WINDOWS = sys.platform == "win32"
PROGRAM = "hone.exe" if _ON_WINDOWS else "hone"
LIBRARY = "libhone.dll" if _ON_WINDOWS else "libhone.so"
KERNELS = "hone_kernels.dll" if _ON_WINDOWS else "libhone_kernels.so"
_RUNTIME = "onnxruntime.dll" if _ON_WINDOWS else "libonnxruntime.so"


def native_file(name: str) -> str:
    """A file of the wheel, or in a source tree of the build folder."""
    here = os.path.dirname(os.path.abspath(__file__))
    if os.path.exists(os.path.join(here, PROGRAM)):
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
        if os.path.isdir(folder) and any(_RUNTIME in n for n in os.listdir(folder)):
            return folder
    return None


def main() -> None:
    if runtime := default_runtime():
        os.environ["HONE_ORT_LIB"] = runtime
    os.environ.setdefault("HONE_PYTHON", sys.executable)
    words = [native_file(PROGRAM), *sys.argv[1:]]
    if sys.platform == "win32":  # where no process can become another
        import subprocess

        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)  # the program gets it too, and decides
        status = subprocess.call(words)
        sys.exit(status - (status >> 31 << 32))  # Python takes it signed
    else:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited
        os.execv(words[0], words)
