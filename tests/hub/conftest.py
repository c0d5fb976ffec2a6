import os
import sysconfig
import venv
from pathlib import Path

import pytest
from support import BUILD

# These load no sanitized code, or cannot.
collect_ignore = (
    ["python"] if "HONE_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text() else []
)

# Importing them sets variables, which no single test is to blame for.
import sklearn  # noqa: F401
import torch._dynamo  # noqa: F401
import transformers  # noqa: F401


@pytest.fixture(scope="session")
def caches(tmp_path_factory):
    folder = tmp_path_factory.mktemp("caches")
    return {"HONE_CACHE": str(folder / "hone"), "HF_HOME": str(folder / "hub")}


@pytest.fixture
def full(caches):
    """The environment of hone-onnx[export]."""
    return os.environ | caches


@pytest.fixture(scope="session")
def python_without_pytorch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("light")
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not entry.name.startswith(("torch", "timm", "onnxscript", "skl2onnx")):
            (packages / entry.name).symlink_to(entry)
    return folder / "bin" / "python"


@pytest.fixture
def light(full, python_without_pytorch):
    """That of hone-onnx[hub]."""
    return full | {"HONE_PYTHON": str(python_without_pytorch)}
