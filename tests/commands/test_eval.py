"""`hone eval`."""

import json

import numpy as np
import pytest
from support import hone, normal, parse, save

W = normal(16, 8)


def linear(path, w=W, x="x", y="y"):
    text = f"g (float[N,16] {x}) => (float[N,{w.shape[1]}] {y}) {{ {y} = MatMul({x}, w) }}"
    return save(parse(text, w=w), path)


def test_compare_gives_numpys_figures(tmp_path):
    other, x = W + normal(16, 8, seed=1, scale=0.05), normal(6, 16, seed=2)
    np.savez(tmp_path / "x.npz", x=x)
    words = ["eval", linear(tmp_path / "b.onnx", other), "--mode", "compare"]
    words += ["--reference", linear(tmp_path / "a.onnx"), "--input-data", tmp_path / "x.npz"]
    assert "agree" in hone(*words, "--min-cosine", 0.99, "-o", tmp_path / "new" / "r.json").stdout
    comparison = json.loads((tmp_path / "new" / "r.json").read_text())["comparison"]
    (output,), error = comparison["outputs"], np.abs(x @ other - x @ W)
    assert comparison["samples"] == 6 and not comparison["generated_inputs"]
    assert output["max_error"] == pytest.approx(error.max(), rel=1e-4)
    assert output["mean_error"] == pytest.approx(error.mean(), rel=1e-4)
    assert "cosine is below 0.9999" in hone(*words, "--min-cosine", ".9999", status=1).stdout


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"w": normal(16, 8, seed=3)}, "cosine is below 0.99"),
        ({"w": W * 2}, "norm is 2 times"),
        ({"w": W[:, :4].copy()}, "Differs:"),
        ({"y": "z"}, "Differs:"),
        ({"x": "u"}, "needs the input 'u'"),
    ],
)
def test_models_that_differ_exit_with_1(tmp_path, change, cause):
    model, reference = linear(tmp_path / "b.onnx", **change), linear(tmp_path / "a.onnx")
    words = ["eval", model, "--reference", reference]
    assert cause in hone(*words, "--min-cosine", 0.99, status=1).stdout
    assert "the models differ" in hone(*words, status=1).stdout
