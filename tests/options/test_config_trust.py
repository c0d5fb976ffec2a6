"""A config is data: it loads no library and replaces no file, unless a flag says so."""

import json
import shutil

import numpy as np
import pytest
from support import fixture_provider, hone, hone_json, normal, parse, save
from support.building import QUICK, linear


@pytest.fixture
def build(tmp_path):
    linear(tmp_path)
    np.savez(tmp_path / "s.npz", x=normal(8, 64))

    def run(config, *flags, status=0):
        (tmp_path / "c.json").write_text(json.dumps(config))
        words = ["net.onnx", "-c", "c.json", "-o", "out", "--input-data", "s.npz", *QUICK, *flags]
        return hone("build", *words, cwd=tmp_path, status=status).stderr

    return run


def test_a_library_needs_a_flag(tmp_path, build):
    save(parse("g (float[n, 64] x) => (float[n, 64] y) { y = Relu(x) }"), tmp_path / "net.onnx")
    shutil.copy(fixture_provider.LIBRARY, tmp_path / "libp.so")
    config = {"target": {"provider": fixture_provider.NAME, "libraries": ["libp.so"]}}
    assert "add --trust-config" in build(config, status=2)
    assert "add --trust-config" in build(config, "--overwrite", status=2)
    assert not (tmp_path / "out").exists()
    shown = hone_json("config", "-c", "c.json", cwd=tmp_path)
    assert shown["target"]["libraries"] == ["libp.so"]
    for flags in ["--trust-config"], ["--ep-library", "libp.so"]:
        build(config, "--rebuild", *flags)
        assert (tmp_path / "out" / "net_compiled.onnx").exists()


@pytest.mark.parametrize(
    "option",
    [
        "backend_path=QnnHtp.dll",
        "backend_type=saver",
        "op_packages=Op:evil:Main",
        "trt_extra_plugin_lib_paths=evil",
        "external_ep_libray=evil",
        "config_file=vaip",
        "load_config={}",
        "gpu_external_alloc=94823",
        "context=0x7f00",
        "webgpuDevice=94823",
        "cache_dir=elsewhere",
        "migraphx_save_model_name=net.onnx",
        "trt_engine_cache_enable=1",
        "never_seen=./evil",
        "never_seen=libevil.so.1",
    ],
)
def test_a_provider_option_that_is_more_than_data_needs_a_flag(build, option):
    name, value = option.split("=")
    target = {"provider": "qnn", "provider_options": {name: value}}
    for config in {"target": target}, {"compile": {"ep_config": target}}:
        said = build(config, "--no-compile", status=2)
        assert f"provider_options.{name} may load" in said and "--trust-config" in said


def test_ordinary_provider_options_need_none(tmp_path, build):
    options = {
        "backend_type": "htp",
        "htp_performance_mode": "burst",
        "qnn_context_priority": "high",
        "device_id": "0",
        "offload_graph_io_quantization": "1",
        "trt_engine_cache_enable": "false",
        "trt_profile_min_shapes": "/input/x:1x3",
        "profiling_level": "off",
    }
    risky = {"backend_path": "libQnnHtp.so"}
    config = {"target": {"provider": "qnn", "provider_options": options | risky}, "compile": None}
    build(config, "--ep-options", "backend_path=libQnnHtp.so")
    recorded = json.loads((tmp_path / "out" / "build_config.json").read_text())
    assert recorded["target"]["provider_options"] == options | risky


def test_a_config_replaces_only_the_statistics_that_it_saved(tmp_path, build):
    notes = tmp_path / "notes.txt"
    config = {"quant": {"mode": "qdq", "calibration_save_path": str(notes)}}
    notes.write_text("mine")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "report.html").write_text("also in the way")
    said = build(config, status=2)
    assert "quant.calibration_save_path" in said and "--overwrite" in said
    assert notes.read_text() == "mine"
    build(config, "--overwrite")
    first = notes.read_text()
    np.savez(tmp_path / "s.npz", x=normal(8, 64, scale=3))
    build(config)
    assert json.loads(notes.read_text())["values"] and notes.read_text() != first
    shutil.copy(tmp_path / "out" / "model.onnx", notes)
    assert "--overwrite" in build(config, status=2)
