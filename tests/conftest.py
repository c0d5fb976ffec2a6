import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from support import BUILD

# Against a sanitized build, the package's tests run in the child processes of one other file.
cache = BUILD / "CMakeCache.txt"
sanitized = cache.exists() and "HONE_SANITIZE:BOOL=ON" in cache.read_text()
in_children = sanitized and "asan" not in os.environ.get("LD_PRELOAD", "")
collect_ignore = ["python" if in_children else "test_python_sanitized.py"]
