"""The program on the paths that Windows has."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import BUILD, hone, hone_json, normal, parse, session

TEXT = "g (float[N,64] x) => (float[N,64] y) { t = Identity(x) y = MatMul(t, w) }"
W, X = normal(64, 64), normal(2, 64, seed=1)


def with_weights(folder):
    """Written by hand, since Python's onnx does not take every such path."""
    folder.mkdir(parents=True, exist_ok=True)
    model = parse(TEXT, w=W)
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "poids é.bin")
    model.graph.initializer[0].ClearField("raw_data")
    (folder / "poids é.bin").write_bytes(W.tobytes())
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return folder / "m.onnx"


def assert_optimizes(source, out):
    assert hone_json("optimize", source, "-o", out)["verification"]["status"] == "verified"
    np.save(out.with_name("x.npy"), X)
    hone("run", out, "--input-data", out.with_name("x.npy"), "-o", out.with_name("y.npz"))
    with np.load(out.with_name("y.npz")) as saved:
        np.testing.assert_allclose(saved["y"].reshape(X.shape), X @ W, atol=1e-4)


def test_weights_on_another_drive_than_the_output(tmp_path):
    if BUILD.drive == tmp_path.drive:
        pytest.skip("the build and the temporary folder share a drive")
    with tempfile.TemporaryDirectory(dir=BUILD) as other:
        assert_optimizes(with_weights(Path(other)), tmp_path / "o.onnx")


def test_a_long_path_with_any_letters(tmp_path):
    folder = Path(rf"\\?\{tmp_path}", *["模型 é" + "x" * 60] * 5)
    source = with_weights(folder)
    assert_optimizes(str(source).removeprefix("\\\\?\\"), folder / "o.onnx")


def test_a_model_is_saved_over_itself_while_it_is_mapped(tmp_path):
    source = with_weights(tmp_path)
    for _ in range(2):
        hone("optimize", source, "-o", tmp_path / "M.ONNX")
    np.testing.assert_allclose(session(source).run(None, {"x": X})[0], X @ W, atol=1e-4)
    assert not list(tmp_path.glob(".hone*"))


@pytest.mark.parametrize("name", ["POIDS É.BIN", "poids é.bin.", "x/../poids é.bin"])
def test_an_input_is_spared_under_any_spelling(tmp_path, name):
    source = with_weights(tmp_path)
    hone("optimize", source, "-o", f"{tmp_path}\\{name}", status=2)
    assert (tmp_path / "poids é.bin").read_bytes() == W.tobytes()


def test_records_name_no_folder_and_hold_forward_slashes(tmp_path):
    source, out = with_weights(tmp_path / "my models"), tmp_path / "out"
    np.save(source.with_name("x.npy"), X)
    flags = "--no-quant", "--iterations", 1, "--input-data", source.with_name("x.npy")
    hone("build", source, "-o", out, *flags)
    for record in "build_manifest.json", "analyze_result.json", "report.html":
        assert tmp_path.name not in (out / record).read_text()
    assert "../my models/x.npy" in json.dumps(json.loads((out / "build_config.json").read_text()))


def test_output_is_utf8_without_carriage_returns(tmp_path):
    words = [BUILD / "hone", "inspect", with_weights(tmp_path / "é")]
    printed = subprocess.run(words, capture_output=True, check=True).stdout
    assert "\\é\\".encode() in printed and b"\n" in printed and b"\r" not in printed
