"""This Python lacks Hugging Face's packages. What needs them says so, and the rest works."""

import json
import os

import numpy as np
import onnx
import pytest
from PIL import Image
from support import hone, hone_json, normal, parse, save

NO_PYTHON = os.environ | {"HONE_PYTHON": "no-such-python"}


@pytest.fixture
def model(tmp_path):
    """With a processor beside it."""
    folder = tmp_path / "source"
    folder.mkdir()
    (folder / "preprocessor_config.json").write_text("{}")
    text = "g (float[N,3,2,2] x) => (float[N,3,2,2] y) { y = Relu(x) }"
    return save(parse(text), folder / "m.onnx")


@pytest.mark.parametrize("environment", [None, NO_PYTHON])
def test_what_needs_an_extra_names_it(tmp_path, model, environment):
    (tmp_path / "t.txt").write_text("some words\nand more words\n")
    for words in (
        ["run", model, "--input-data", "t.txt"],
        ["run", model, "--input-data", "t.txt", "--task", "text-classification"],
        ["quantize", model, "--dataset", "glue"],
        ["build", "someone/something"],
        ["export", "someone/something"],
    ):
        done = hone(*words, status=2, env=environment, cwd=tmp_path)
        assert "pip install 'hone-onnx[hub]'" in done.stderr


@pytest.mark.parametrize("name", ["modle.onnx", "out/modle.onnx", "model.onx", "./a/b", "source/m"])
def test_a_mistyped_file_is_not_taken_for_an_id(tmp_path, model, name):
    done = hone("build", name, status=2, cwd=tmp_path)
    assert "no such file" in done.stderr.lower() and "pip" not in done.stderr


def test_pictures_beside_a_processor_still_work_with_a_warning(tmp_path, model):
    Image.new("RGB", (2, 2), (255, 0, 0)).save(tmp_path / "a.png")
    words = ["run", model, "--input-data", tmp_path / "a.png", "-o", tmp_path / "y.npy"]
    assert "going on without the processor" in hone(*words, env=NO_PYTHON).stderr
    assert np.load(tmp_path / "y.npy").sum() == 4


def test_an_export_is_never_fed_pictures_without_its_processor(tmp_path, model):
    exported = onnx.load(model)
    onnx.helper.set_model_props(exported, {"hone.task": "image-classification"})
    Image.new("RGB", (2, 2)).save(tmp_path / "a.png")
    done = hone("run", save(exported, model), "--input-data", tmp_path / "a.png", status=2)
    assert "hone-onnx[hub]" in done.stderr


def build(model, tmp_path, **options):
    np.savez(tmp_path / "x.npz", x=normal(4, 3, 2, 2))
    words = ["build", model, "--input-data", tmp_path / "x.npz", "--no-quant", "--iterations", 2]
    return hone(*words, "-o", tmp_path / "out", "--json", env=NO_PYTHON, **options)


def test_a_build_copies_the_processor_but_no_other_config(tmp_path, model):
    (model.parent / "config.json").write_text('{"password": "x"}')
    assert json.loads(build(model, tmp_path).stdout)["processor_files"] == [
        "preprocessor_config.json"
    ]
    assert (tmp_path / "out" / "preprocessor_config.json").read_text() == "{}"
    assert not (tmp_path / "out" / "config.json").exists()
    (model.parent / "preprocessor_config.json").unlink()
    build(model, tmp_path)
    assert not (tmp_path / "out" / "preprocessor_config.json").exists()


def test_a_build_replaces_and_removes_no_processor_of_the_user(tmp_path, model):
    (tmp_path / "out").mkdir()
    theirs = tmp_path / "out" / "preprocessor_config.json"
    theirs.write_text('{"size": 1}')
    assert "preprocessor_config.json" in build(model, tmp_path, status=2).stderr
    theirs.write_text("{}")
    build(model, tmp_path)
    (model.parent / "preprocessor_config.json").unlink()
    build(model, tmp_path)
    assert theirs.read_text() == "{}"


def test_a_config_holds_the_task_and_the_data_set(tmp_path):
    quant = {"task": "fill-mask", "model_id": "someone/something", "dataset_name": "glue"}
    (tmp_path / "winml.json").write_text(json.dumps({"quant": quant}))
    words = ["config", "-c", tmp_path / "winml.json", "--split", "test", "--column", "text=a"]
    inputs = hone_json(*words)["inputs"]
    assert [inputs[key] for key in ("task", "model_id", "dataset")] == list(quant.values())
    assert (inputs["split"], inputs["columns"]) == ("test", ["text=a"])
    assert hone_json(*words[:3], "--input-data", "x.npz")["inputs"]["dataset"] is None
