"""A sanitized library loads only into a Python that started with the sanitizer."""

import os
import sys

import pytest
from support import BUILD, ROOT, execute


@pytest.mark.parametrize("name", sorted(p.name for p in ROOT.glob("tests/python/test_*.py")))
def test_the_package_under_the_sanitizers(name):
    listing = execute("ldd", BUILD / "libhone.so").stdout.splitlines()
    first = [line.split()[2] for line in listing if "libasan" in line or "libstdc++" in line]
    environment = os.environ | {
        "LD_PRELOAD": " ".join(sorted(first, key=lambda path: "asan" not in path)),
        "ASAN_OPTIONS": "detect_leaks=0",  # Python frees little at exit
    }
    pytest_words = ["-m", "pytest", "-q", "-p", "no:cacheprovider", "--capture=sys"]
    execute(sys.executable, *pytest_words, f"tests/python/{name}", env=environment, cwd=ROOT)
