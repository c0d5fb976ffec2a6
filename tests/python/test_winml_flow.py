"""Config, build and load, as winml's users spell them."""

import gc

import numpy as np
import onnxruntime as ort
import pytest
import support
from support import fixture_provider, fixture_runtime, normal, parse, save, session
from support.small_models import classifier, images, operators

import hone


@pytest.fixture
def path(tmp_path):
    return save(classifier(), tmp_path / "model.onnx")


def test_config_build_and_call(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = hone.generate_build_config(onnx_path=path, device="cpu", precision="int8")
    config["quant"]["nodes_to_exclude"] = ["make_scores"]
    config["quant"] |= {"per_channel": np.True_, "calibration_save_path": "ranges.json"}
    built = hone.build_onnx_model(
        path, config=config, output_dir=tmp_path / "out", input_data=images(8), iterations=6
    )
    assert built.final_onnx_path == tmp_path / "out" / "model.onnx"
    assert (tmp_path / "ranges.json").exists()
    shipped = hone.ONNXModel(built.final_onnx_path)
    assert "QuantizeLinear" in operators(shipped) and shipped.weights["dense"].dtype == np.float32
    model = hone.AutoModel.from_onnx(
        built.final_onnx_path, task="image-classification", skip_build=True
    )
    [sample] = images(1, first=3)
    outputs = model(pixel_values=sample["image"].astype(np.float64))
    assert outputs.logits is outputs["scores"] is outputs[0] and list(outputs) == ["scores"]
    [expected] = session(path).run(None, sample)
    assert np.linalg.norm(outputs.logits - expected) < 0.1 * np.linalg.norm(expected)


def test_a_config_for_a_device_that_is_not_here(path, tmp_path):
    config = hone.generate_build_config(onnx_path=path, device="npu", precision="int8")
    assert config["target"]["device"] == "npu" and config["quant"]["mode"] == "qdq"
    with pytest.raises(hone.NoRuntimeError):
        hone.build_onnx_model(path, config=config, output_dir=tmp_path / "out")
    with pytest.raises(hone.NoRuntimeError, match="npu"):
        hone.AutoModel.from_onnx(path, device="npu", skip_build=True)


def test_without_skip_build_it_builds_in_a_folder_of_its_own(path):
    model = hone.AutoModel.from_onnx(path, precision="dynamic", iterations=6)
    built = model.onnx_path
    assert "MatMulInteger" in operators(hone.ONNXModel(built))
    del model
    gc.collect()
    assert not built.parent.exists()


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ({"ep": "openvino"}, {}),
        ({"ep": "openvino", "device": "gpu"}, {"device_type": "GPU"}),
        ({"device": "npu"}, {"device_type": "NPU"}),
        ({"device": "gpu", "ep_options": {"device_type": "GPU.1"}}, {"device_type": "GPU.1"}),
    ],
)
@pytest.mark.posix("the mock runtime")
def test_a_built_in_provider_gets_the_device(path, tmp_path, monkeypatch, target, settings):
    library = fixture_runtime.install(tmp_path)
    env = fixture_runtime.environment(library, "OpenVINO")
    listed = support.hone_json("sys", env=env)
    monkeypatch.setattr("hone._winml.system", lambda **_: listed)
    asked, real = [], ort.InferenceSession

    def on_the_cpu(path, options, providers, **more):
        asked.extend(providers)
        return real(path, options, ["CPUExecutionProvider"], **more)

    monkeypatch.setattr(ort, "InferenceSession", on_the_cpu)
    with pytest.raises(hone.NoRuntimeError, match="OpenVINOExecutionProvider does not start"):
        hone.AutoModel.from_onnx(path, skip_build=True, **target)
    assert asked == [("OpenVINOExecutionProvider", settings)]


@pytest.mark.own_process
def test_a_plugin_provider(tmp_path):
    path = save(parse("g (float[2] x) => (float[2] y) { y = Relu(x) }"), tmp_path / "relu.onnx")
    target = {"ep": fixture_provider.NAME, "ep_library": fixture_provider.LIBRARY}
    hone.compile(path, tmp_path / "compiled.onnx", **target)
    model = hone.AutoModel.from_onnx(tmp_path / "compiled.onnx", skip_build=True, **target)
    assert model(x=[-1.0, 2.0]).y.tolist() == [0, 2]


def test_a_config_loads_no_library_unasked(path, tmp_path):
    (tmp_path / "libp.so").write_text("no library")
    config = {"target": {"provider": "qnn", "libraries": [tmp_path / "libp.so"]}, "compile": None}
    for skip_build in True, False:
        with pytest.raises(hone.ArgumentError, match="--trust-config"):
            hone.AutoModel.from_onnx(path, config=config, skip_build=skip_build)
    with pytest.raises(hone.NoRuntimeError, match="cannot load the plugin"):
        hone.AutoModel.from_onnx(path, config=config, skip_build=True, trust_config=True)


def test_mistakes(tmp_path):
    text = "g (int64[2] a, int64[2] b) => (int64[2] y) { y = Add(a, b) }"
    path = save(parse(text), tmp_path / "add.onnx")
    model = hone.AutoModel.from_onnx(path, skip_build=True)
    assert model(a=[1, 2], b=[3, 4], token_type_ids=[0, 0]).y.tolist() == [4, 6]
    with pytest.raises(hone.DataError, match=r"also needs \['b'\]"):
        model(a=[1, 2])
    with pytest.raises(hone.DataError, match="'a' takes int64"):
        model(a=normal(2), b=[3, 4])
    with pytest.raises(hone.RunError):
        model(a=[1, 2, 3], b=[3, 4])
    with pytest.raises(hone.ArgumentError, match="precision is for a build"):
        hone.AutoModel.from_onnx(path, skip_build=True, precision="int8")
    with pytest.raises(hone.FileError):
        hone.AutoModel.from_onnx(tmp_path / "absent.onnx", skip_build=True)
