"""What `cmake --install` gives, used as a C or C++ project would use it."""

import os
import re

import numpy as np
import onnx
import pytest
from support import BUILD, ROOT, execute, normal, parse, save, session

pytestmark = pytest.mark.posix("CMake's installation, with cc and pkg-config")

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
# Also against a plain library it shows leaks and misuse of what calls hand over. The sanitizer must
# find the C++ library at start-up to pass on ONNX Runtime's exceptions.
SANITIZED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-Wl,--no-as-needed"]
LEAKS = f"suppressions={ROOT / 'tests' / 'leaks.supp'}:print_suppressions=0"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed and then moved, since nothing in it may depend on its place."""
    folder = tmp_path_factory.mktemp("installed")
    execute("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def library(prefix, name):
    return next(prefix.rglob(name))


def pkg_config(prefix, *words):
    paths = {"PKG_CONFIG_PATH": str(library(prefix, "hone.pc").parent)}
    return execute("pkg-config", *words, "hone", env=os.environ | paths).stdout.split()


def check_example(program, prefix, folder):
    weights = normal(6, 4)
    text = """g (float[N, 6] x) => (float[N, 4] y)
        { same = Identity(x) product = MatMul(same, w) y = Add(product, b) }"""
    source = save(parse(text, w=weights, b=normal(4, seed=1)), folder / "in.onnx")
    found = {"LD_LIBRARY_PATH": str(library(prefix, "libhone.so").parent), "LSAN_OPTIONS": LEAKS}
    done = execute(program, source, folder / "out.onnx", env=os.environ | found)
    assert "Verified" in done.stdout and done.stderr == ""
    saved = onnx.load(folder / "out.onnx")
    onnx.checker.check_model(saved, full_check=True)
    assert not {"Identity", "Add"} & {node.op_type for node in saved.graph.node}
    pixels = np.abs(normal(3, 6, seed=2, scale=100))
    scores = np.exp(pixels / 255 @ weights + normal(4, seed=1))
    [got] = session(saved).run(["probabilities"], {"pixels": pixels})
    np.testing.assert_allclose(got, scores / scores.sum(-1, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize(("name", "table"), [("libhone.so", "-D"), ("libhone.a", "-g")])
def test_a_library_exports_just_what_the_headers_declare(prefix, name, table):
    listing = execute("nm", table, "--defined-only", library(prefix, name)).stdout
    exported = set(re.findall(r"^\w+ \w (\S+)$", listing, re.MULTILINE))
    headers = "".join(path.read_text() for path in (prefix / "include" / "hone").iterdir())
    assert exported == set(re.findall(r"^HONE_API [^(]*?(\w+)\(", headers, re.MULTILINE))


def test_the_library_neither_prints_nor_exits(prefix):
    needed = set(execute("nm", "-u", "-j", library(prefix, "libhone.a")).stdout.split())
    assert "malloc" in needed
    banned = {"stdout", "stderr", "printf", "puts", "putchar", "perror", "exit", "_exit", "signal"}
    assert not needed & (banned | {"sigaction", "setlocale", "chdir", "rand", "strtok"})


def test_the_example_builds_with_cmake(prefix, tmp_path):
    execute(
        "cmake",
        *("-S", ROOT / "examples", "-B", tmp_path, "-G", "Ninja"),
        f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DCMAKE_C_FLAGS={' '.join(STRICT + SANITIZED)}",
        "-DCMAKE_C_STANDARD_LIBRARIES=-lstdc++",
    )
    execute("cmake", "--build", tmp_path)
    assert "libhone" not in execute("readelf", "-d", tmp_path / "edit_model_static").stdout
    check_example(tmp_path / "edit_model", prefix, tmp_path)
    check_example(tmp_path / "edit_model_static", prefix, tmp_path)


def test_the_example_builds_with_pkg_config(prefix, tmp_path):
    source, program = ROOT / "examples" / "edit_model.c", tmp_path / "edit_model"
    flags = pkg_config(prefix, "--cflags", "--libs")
    execute("cc", "-std=c11", *STRICT, *SANITIZED, source, "-o", program, *flags, "-lstdc++")
    check_example(program, prefix, tmp_path)


def test_each_header_stands_alone_and_links_from_cpp(prefix, tmp_path):
    headers = sorted((prefix / "include" / "hone").iterdir())
    execute("cc", "-std=c99", *STRICT, "-fsyntax-only", "-xc", *headers)
    execute("c++", "-std=c++11", *STRICT, "-fsyntax-only", "-xc++", *headers)
    text = "".join(path.read_text() for path in headers)
    calls = re.findall(r"^HONE_API [^(]*?(\w+)\(", text, re.MULTILINE)
    source = tmp_path / "all.cpp"
    source.write_text(
        "".join(f"#include <hone/{path.name}>\n" for path in headers)
        + "".join(f"auto *taken_{name} = &{name};\n" for name in calls)
        + "int main() { return !*hone_version(); }"
    )
    flags = pkg_config(prefix, "--cflags", "--libs")
    execute("c++", *STRICT, *SANITIZED, source, "-o", tmp_path / "all", *flags)
