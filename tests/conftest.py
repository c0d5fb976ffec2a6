"""What keeps the tests apart, so that they pass in any order."""

import importlib.util
import os
import signal
import sys
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Only tests/hub runs in a Python that has the extras, and no test reaches the real hub.
os.environ["HONE_PYTHON"] = sys.executable
os.environ["HF_HUB_OFFLINE"] = "1"

import onnxruntime as ort
import pytest
from support import BUILD, ON_WINDOWS, execute

# Against a sanitized build, the package's tests run in the child processes of one other file.
cache = BUILD / "CMakeCache.txt"
sanitized = cache.exists() and "HONE_SANITIZE:BOOL=ON" in cache.read_text()
in_children = sanitized and "asan" not in os.environ.get("LD_PRELOAD", "")
collect_ignore = ["python" if in_children else "project/test_python_sanitized.py"]
collect_ignore.append("posix" if ON_WINDOWS else "windows")
if not importlib.util.find_spec("transformers"):
    collect_ignore.append("hub")

ALONE = "HONE_TEST_ALONE" in os.environ


def pytest_configure(config):
    # A shell's background job ignores Ctrl-C, and so would every program that a test starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "own_process: changes its process for good, so runs alone")
    config.addinivalue_line("markers", "posix(reason): what it needs that Windows lacks")


def pytest_runtest_setup(item):
    if ON_WINDOWS and (marker := item.get_closest_marker("posix")):
        pytest.skip(f"not on Windows: {marker.args[0]}")


def pytest_pyfunc_call(pyfuncitem):
    if ALONE or not pyfuncitem.get_closest_marker("own_process"):
        return None
    words = ["-m", "pytest", "-q", "-p", "no:cacheprovider", "--capture=sys", pyfuncitem.nodeid]
    environment = os.environ | {"HONE_TEST_ALONE": "1"}
    execute(sys.executable, *words, env=environment, cwd=pyfuncitem.config.rootpath)
    return True


def process_state():
    """What a later test, or a program that it starts, would inherit."""
    mask = os.umask(0o077)
    os.umask(mask)
    variables = os.environ.keys() - {"PYTEST_CURRENT_TEST"}
    return {
        **{f"${name}": os.environ[name] for name in variables},
        "the working folder": Path.cwd(),
        "the umask": mask,
        "the CPU affinity": None if ON_WINDOWS else os.sched_getaffinity(0),
        "the handler of Ctrl-C": signal.getsignal(signal.SIGINT),
        "ONNX Runtime's providers": [device.ep_name for device in ort.get_ep_devices()],
    }


def leave_no_trace():
    """Blames the test that changes the process, and not whichever comes next."""
    before = process_state()
    yield
    after = process_state()
    changed = sorted(key for key in before | after if before.get(key) != after.get(key))
    assert ALONE or not changed, f"restore {changed}, or mark the test with own_process"


each_test_leaves_no_trace = pytest.fixture(leave_no_trace, autouse=True, name="test_state")
each_file_leaves_no_trace = pytest.fixture(
    leave_no_trace, autouse=True, name="file_state", scope="module"
)
