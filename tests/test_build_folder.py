"""A build's folder: what is reused, replaced and left alone."""

import json
import shutil

import numpy as np
import onnx
import pytest
from building import QUICK, RECORDS, contents, linear, names
from support import hone, hone_json, normal, session

ALL = ["models", "records"]


@pytest.fixture
def build(tmp_path):
    linear(tmp_path)
    np.savez(tmp_path / "data.npz", x=normal(8, 64))

    def run(*flags):
        words = ["net.onnx", "-o", "out", "--input-data", "data.npz", *QUICK, *flags]
        return hone_json("build", *words, cwd=tmp_path)

    return run


def test_only_a_change_makes_the_models_anew(tmp_path, build):
    out = tmp_path / "out"
    first = build("--precision", "int8")
    before = contents(out)
    (tmp_path / "net.onnx").touch()
    again = build("--precision", "int8")
    assert first.pop("reused") == [] and again.pop("reused") == ALL
    assert again == first and contents(out) == before
    assert build("-c", "out/build_config.json")["reused"] == ALL

    assert build("--precision", "int8", "--rebuild")["reused"] == []
    for change in (
        lambda: linear(tmp_path, seed=1),
        lambda: np.savez(tmp_path / "data.npz", x=normal(8, 64, scale=3)),
    ):
        before = (out / "model.onnx").read_bytes()
        change()
        assert build("--precision", "int8")["reused"] == []
        assert (out / "model.onnx").read_bytes() != before
    assert build("--precision", "int8", "--no-per-channel")["reused"] == []


@pytest.mark.parametrize(
    ("name", "reused"),
    [("model.onnx", ["models"]), ("net_quantized.onnx", []), ("build_manifest.json", [])],
)
def test_a_changed_file_is_made_again(tmp_path, build, name, reused):
    build("--precision", "int8")
    path, shipped = tmp_path / "out" / name, (tmp_path / "out" / "model.onnx").read_bytes()
    changed = path.read_bytes().replace(b"MatMul", b"MatMuX")
    assert changed != path.read_bytes()
    path.write_bytes(changed)
    assert build("--precision", "int8")["reused"] == reused
    assert (tmp_path / "out" / "model.onnx").read_bytes() == shipped


def test_files_of_the_earlier_build_go_and_the_users_stay(tmp_path, build):
    out = tmp_path / "out"
    build("--precision", "dynamic", "--external-data")
    assert "model.onnx.data" in names(out)
    (out / "notes.txt").write_text("mine")
    (out / "net_optimized.onnx").write_text("edited")
    build("--no-quant", "--no-optimize")
    assert names(out) == RECORDS | {"net_original.onnx", "net_optimized.onnx", "notes.txt"}


def test_a_stage_of_the_earlier_build_may_be_the_input(tmp_path, build):
    build("--precision", "dynamic")
    source = tmp_path / "out" / "net_optimized.onnx"
    before = source.read_bytes()
    hone("build", source, "-o", source.parent, "--no-quant", *QUICK)
    assert source.read_bytes() == before


def test_the_shipped_model_needs_only_what_it_ships_with(tmp_path, build):
    assert build("--no-quant", "--external-data")["ships_with"] == ["model.onnx.data"]
    (tmp_path / "ship").mkdir()
    for name in ("model.onnx", "model.onnx.data"):
        shutil.move(tmp_path / "out" / name, tmp_path / "ship")
    onnx.checker.check_model(tmp_path / "ship" / "model.onnx")
    x = {"x": normal(2, 64)}
    got, want = (session(tmp_path / m).run(None, x) for m in ("ship/model.onnx", "net.onnx"))
    np.testing.assert_array_equal(got, want)


def test_a_config_of_the_users_is_not_overwritten(tmp_path):
    config = tmp_path / "out" / "build_config.json"
    config.parent.mkdir()
    config.write_text(json.dumps({"quant": None}))
    done = hone("build", linear(tmp_path), "-c", config, "-o", config.parent, status=2)
    assert "its own input" in done.stderr and json.loads(config.read_text()) == {"quant": None}


def test_a_build_that_is_refused_leaves_no_folder(tmp_path):
    hone("build", linear(tmp_path), "--input-data", tmp_path / "absent.npz", status=2)
    assert names(tmp_path) == {"net.onnx"}
