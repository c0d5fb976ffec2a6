"""The stand-in for Windows ML's catalog, of tests/support/provider/catalog.c.

It offers TensorRT RTX, which is installed, OpenVINO, which is not, and VitisAI, which is not
certified. Each is the plugin of fixture_provider.py. It writes down what it downloads.
"""

import os
import shutil

from support import BUILD, ON_WINDOWS, fixture_provider

SUFFIX = fixture_provider.LIBRARY.suffix


def install(root):
    """Puts it where pip would in the Python environment `root`, and gives that file."""
    site = "Lib/site-packages" if ON_WINDOWS else "lib/python3.12/site-packages"
    path = root / site / "windowsml" / "lib" / f"Microsoft.Windows.AI.MachineLearning{SUFFIX}"
    path.parent.mkdir(parents=True)
    (library,) = (BUILD / "tests").glob(f"*fixture_catalog{SUFFIX}")
    for letter in "NO":
        shutil.copy(fixture_provider.LIBRARY, root / f"{letter}{SUFFIX}")
    (root / "record").touch()
    return shutil.copy(library, path)


def environment(root, fault=""):
    """A `fault` is `create`, `ready`, `path`, or `stall` for a download that never ends."""
    own = {"plugin": root / f"?{SUFFIX}", "record": root / "record", "fault": fault}
    variables = {f"FIXTURE_CATALOG_{key.upper()}": str(value) for key, value in own.items()}
    return {**os.environ, **variables, "VIRTUAL_ENV": str(root)}


def record(root):
    return (root / "record").read_text().replace("ExecutionProvider", "").splitlines()
