"""Which reader takes a file or a folder."""

import numpy as np
from support import hone, parse, save

RELU = parse("g (float[N,2] x) => (float[N,2] y) { y = Relu (x) }")


def test_a_folder_without_samples_lists_the_formats(tmp_path):
    (tmp_path / "empty").mkdir()
    words = ["run", save(RELU, tmp_path / "m.onnx"), "--input-data", tmp_path / "empty"]
    said = hone(*words, status=2).stderr
    for name in "test_data_set_N", "WebP images", "NumPy arrays", "JSON Lines", "CSV":
        assert name in said


def test_expected_outputs_need_no_extension(tmp_path):
    with (tmp_path / "data").open("wb") as file:
        np.savez(file, x=[[1.5, -1]], y=[[1.5, 0.5]])
    words = ["run", save(RELU, tmp_path / "m.onnx"), "--input-data", tmp_path / "data"]
    assert "largest error 0.5" in hone(*words, status=1).stdout
