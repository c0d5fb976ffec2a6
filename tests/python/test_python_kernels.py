"""hone's own kernels, and a user's operators, from Python."""

import numpy as np
import pytest
from support import BUILD, KERNELS, LIBRARY_SUFFIX, UNDER_WINE, normal, parse, save
from support.kernels import LIBRARY, build_by_recipe, kernel_session

import hone

X = normal(16, 4, 64)


def test_auto_model_loads_the_packages_kernels(tmp_path, monkeypatch):
    model = parse(
        "g (float[N, 4, 64] x) => (float[N, 4, 64] y) { y = MatMul(x, w) }", w=normal(64, 64)
    )
    build_by_recipe(tmp_path, model, {"x": X})
    assert hone.kernels_path() == str(LIBRARY)
    flags = {"config": tmp_path / "config.json", "input_data": tmp_path / "samples.npz"}
    auto = hone.AutoModel.from_onnx(tmp_path / "net.onnx", iterations=1, threads=1, **flags)
    assert auto.onnx_path.name == "model_kernels.onnx"
    assert np.array_equal(auto(x=X).y, kernel_session(auto.onnx_path).run(None, {"x": X})[0])

    auto.onnx_path.with_name(KERNELS).write_text("this would not load")
    hone.AutoModel.from_onnx(auto.onnx_path, skip_build=True)
    hone.AutoModel.from_onnx(auto.onnx_path, skip_build=True, custom_ops=LIBRARY)
    if UNDER_WINE:
        return  # where Python's runtime crashes as it logs any error
    monkeypatch.setenv("HONE_KERNELS", "abacus")  # which only the kernels object to
    with pytest.raises(hone.RunError, match="abacus"):
        hone.AutoModel.from_onnx(auto.onnx_path, skip_build=True)
    hone.AutoModel.from_onnx(auto.onnx_path, skip_build=True, no_kernels=True)


def test_a_users_operators_are_loaded(tmp_path):
    model = parse("g (float[N, 4, 64] x) => (float[N, 4, 64] y) { y = com.example.Square(x) }")
    path, library = (
        save(model, tmp_path / "m.onnx"),
        BUILD / "tests" / f"libfixture_operator{LIBRARY_SUFFIX}",
    )
    auto = hone.AutoModel.from_onnx(path, skip_build=True, custom_ops=library)
    assert np.array_equal(auto(x=X).y, X * X)
    assert hone.build(path, tmp_path / "out", custom_ops=[library], iterations=1)["compared"]
