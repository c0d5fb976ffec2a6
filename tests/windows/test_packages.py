"""The zip and the wheel of `make windows`, as a user gets them."""

import csv
import json
import os
import shutil
import sys

import numpy as np
import pytest
from support import BUILD, execute, normal, parse, save, session

TEXT = "g (float[N,64] x) => (float[N,64] y) { t = MatMul(x, w) y = Relu(t) }"
X = normal(32, 64, seed=1)
ALONE = {k: v for k, v in os.environ.items() if not k.startswith(("HONE_", "PYTHON", "CONDA"))}


def package(pattern):
    if "mingw" not in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("only `make windows` packs them")
    (found,) = BUILD.glob(pattern)
    return found


@pytest.fixture
def folder(tmp_path):
    made = tmp_path / "Mes modèles"
    (made / "models").mkdir(parents=True)
    save(parse(TEXT, w=normal(64, 64)), made / "models" / "m.onnx")
    np.savez(made / "x.npz", x=X)
    return made


def assert_built(folder):
    paths = folder / "models" / "m.onnx", folder / "out" / "model.onnx"
    want, got = (session(path).run(None, {"x": X})[0] for path in paths)
    assert 0 < np.linalg.norm(got - want) < 0.03 * np.linalg.norm(want)


def test_the_zip_runs_once_it_is_unpacked(folder):
    shutil.unpack_archive(package("hone-*.zip"), folder)
    (home,) = folder.glob("hone-*")

    def hone(line):
        return execute(home / "hone.exe", *line.split(), cwd=folder, env=ALONE).stdout

    assert json.dumps(str(home / "onnxruntime.dll")) in json.dumps(json.loads(hone("sys --json")))
    hone("build models/m.onnx -o out --input-data x.npz --precision dynamic --iterations 3")
    assert_built(folder)
    hone("-folder models -perf -iterations 3 -CPU")
    (row,) = csv.DictReader(next(folder.glob("hone-perf-*.csv")).read_text().splitlines())
    assert row["result"] == "PASSED" and int(row["peak_memory_bytes"]) > 0
    assert {"onnxruntime", "libcsv", "visual-cpp"} <= {p.name for p in home.glob("licenses/*")}

    (home / "onnxruntime.dll").rename(folder / "onnxruntime.dll")  # where a bare name would lead
    done = execute(home / "hone.exe", "sys", "--json", cwd=folder, env=ALONE, status=1)
    assert "ONNX Runtime was not found" in done.stdout


def test_the_wheel_installs_and_builds(folder):
    def python(*words, **options):
        environment = ALONE | {"PYTHONPATH": str(folder / "site")}
        return execute(sys.executable, *words, cwd=folder, env=environment, **options).stdout

    wheel = package("hone_onnx-*-win_amd64.whl")
    python("-m", "pip", "install", "--no-index", "--no-deps", "--target", "site", wheel)
    flags = "input_data='x.npz', precision='dynamic', iterations=3"
    python("-c", f"import hone; hone.build('models/m.onnx', 'out', {flags})")
    assert_built(folder)
    assert "MatMul" in python("-m", "hone", "inspect", "models/m.onnx")
    python("-m", "hone", "inspect", "absent.onnx", status=2)
