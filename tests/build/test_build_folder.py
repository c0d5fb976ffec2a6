"""A build's folder: what is reused, replaced and left alone."""

import json
import os
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from support import ON_WINDOWS, hone, hone_json, normal, session
from support.building import QUICK, RECORDS, contents, linear, names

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
def test_a_changed_file_is_the_users_until_they_insist(tmp_path, build, name, reused):
    build("--precision", "int8")
    out = tmp_path / "out"
    path, shipped = out / name, (out / "model.onnx").read_bytes()
    changed = path.read_bytes().replace(b"MatMul", b"MatMuX")
    assert changed != path.read_bytes()
    path.unlink()
    path.write_bytes(changed)
    before = contents(out)
    done = hone("build", "net.onnx", "-o", "out", cwd=tmp_path, status=2)
    assert "--overwrite" in done.stderr and contents(out) == before
    assert build("--precision", "int8", "--overwrite")["reused"] == reused
    assert (out / "model.onnx").read_bytes() == shipped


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
    assert "would overwrite an input" in done.stderr and json.loads(config.read_text()) == {
        "quant": None
    }


def test_a_build_that_is_refused_leaves_no_folder(tmp_path):
    hone("build", linear(tmp_path), "--input-data", tmp_path / "absent.npz", status=2)
    assert names(tmp_path) == {"net.onnx"}


@pytest.mark.parametrize(
    "name", ["model.onnx", "report.html", "net_original.onnx", "build_manifest.json"]
)
def test_a_file_that_no_build_wrote_is_not_replaced(tmp_path, name):
    linear(tmp_path)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    words = ["build", "net.onnx", "-o", ".", *QUICK]
    refusal = hone(*words, cwd=tmp_path, status=2).stderr
    assert name in refusal and "--overwrite" in refusal and contents(tmp_path) == before
    hone(*words, "--overwrite", cwd=tmp_path)
    assert (tmp_path / name).read_bytes() != b"mine"


def test_no_overwrite_keeps_even_an_earlier_build(tmp_path, build):
    build("--no-quant", "--no-overwrite")
    done = hone("build", "net.onnx", "-o", "out", "--no-overwrite", cwd=tmp_path, status=2)
    assert "--no-overwrite keeps it" in done.stderr


def test_weights_that_a_backup_needs_are_neither_replaced_nor_removed(tmp_path, build):
    out, x = tmp_path / "out", {"x": normal(2, 64)}
    build("--no-quant", "--external-data")
    shutil.copy(out / "model.onnx", out / "model.onnx.bak")
    want = session(out / "model.onnx.bak").run(None, x)
    linear(tmp_path, seed=1)
    done = hone("build", "net.onnx", "-o", "out", "--external-data", cwd=tmp_path, status=2)
    assert "'out/model.onnx.bak' needs 'out/model.onnx.data'" in done.stderr.replace(os.sep, "/")
    build("--no-quant", "--overwrite")
    assert "net_original.onnx.data" not in names(out)
    np.testing.assert_array_equal(session(out / "model.onnx.bak").run(None, x), want)


def has_clones(folder):
    command = ["cp", "--reflink=always", folder / "net.onnx", folder / "clone"]
    return (
        not ON_WINDOWS and subprocess.run(command, capture_output=True, check=False).returncode == 0
    )


def test_the_shipped_model_is_stored_once_and_the_input_apart(tmp_path, build):
    out = tmp_path / "out"
    build("--precision", "dynamic")
    assert (out / "model.onnx").samefile(out / "net_quantized.onnx") != has_clones(tmp_path)
    original = (tmp_path / "net.onnx").read_bytes()
    build("--no-quant", "--no-optimize")
    (out / "model.onnx").write_text("edited in place")
    (tmp_path / "net.onnx").write_text("exported anew")
    assert (out / "net_original.onnx").read_bytes() == original


def test_weights_get_no_second_link(tmp_path, build):
    build("--no-quant", "--external-data")
    assert {path.stat().st_nlink for path in (tmp_path / "out").glob("*.data")} == {1}


def test_a_reused_build_saves_the_statistics_again(tmp_path, build):
    flags = ["--precision", "int8", "--calibration-save"]
    build(*flags, "first.json")
    want = (tmp_path / "first.json").read_text()
    assert json.loads(want)["values"]
    (tmp_path / "first.json").write_text("stale")
    for name in "first.json", "out/second.json":
        assert "models" in build(*flags, name)["reused"]
        assert (tmp_path / name).read_text() == want
    build("--no-quant")
    assert names(tmp_path / "out") - RECORDS == {
        "net_original.onnx",
        "net_optimized.onnx",
        "second.json",
    }
    done = hone("build", "net.onnx", "-o", "new", *flags, "new/model.onnx", cwd=tmp_path, status=2)
    assert "writes 'new/model.onnx' itself" in done.stderr


@pytest.mark.parametrize(("stem", "shown"), [(b"caf\xe9", "café"), (b"a\\b", "a_b")])
@pytest.mark.posix("names that are no Unicode, or have a backslash")
def test_a_model_with_an_awkward_name_keeps_its_stage_files(tmp_path, stem, shown):
    source = linear(tmp_path).rename(tmp_path / os.fsdecode(stem + b".onnx"))
    words = ["build", source, "-o", tmp_path / "out", "--precision", "dynamic", "--external-data"]
    stages = hone_json(*words, *QUICK)["stages"]
    assert len(stages) == 3
    for stage, record in stages.items():
        assert record["file"] == f"{shown}_{stage}.onnx"
        onnx.checker.check_model(tmp_path / "out" / record["file"])
    assert hone_json(*words, *QUICK)["reused"] == ALL
