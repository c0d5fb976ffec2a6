"""Plugins, and the libraries that they need, under the names that wheels for Windows give them."""

import os
import shutil
from pathlib import Path

import pytest
from support import BUILD, hone_json
from support import fixture_provider as fixture


def probe(root, word, status=0, **variables):
    env = {**os.environ, "VIRTUAL_ENV": str(root), **variables}
    (found,) = hone_json("sys", "--ep", word, env=env, status=status)["providers"]
    return found


def install(root, name, library=fixture.LIBRARY):
    path = root / "Lib/site-packages" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(library, path)


def test_a_wheels_plugin_is_found(tmp_path):
    path = install(tmp_path, "onnxruntime_ep_webgpu/onnxruntime_providers_webgpu.dll")
    found = probe(tmp_path, "webgpu")
    assert found["status"] == "runs" and path.samefile(found["library"])


@pytest.mark.parametrize(("processor", "build"), [("Intel64", "amd64"), ("ARMv8", "arm64ec")])
def test_qnn_is_taken_in_the_build_for_the_processor(tmp_path, processor, build):
    for folder in ("amd64", "arm64ec"):
        for name in ("onnxruntime_providers_qnn.dll", "QnnHtp.dll"):
            install(tmp_path, f"onnxruntime_qnn/libs/{folder}/{name}")
    found = probe(tmp_path, "qnn", PROCESSOR_IDENTIFIER=f"{processor} Family 8")
    assert Path(found["library"]).parent.name == build
    assert Path(found["device_options"]["npu"]["backend_path"]).parts[-2:] == (build, "QnnHtp.dll")


@pytest.mark.parametrize("folder", ["cuda_runtime/bin", "cu99/bin/x86_64"])
def test_nvidias_libraries_are_found_where_pip_puts_them(tmp_path, folder):
    plugin = "onnxruntime_ep_nv_tensorrt_rtx/onnxruntime_providers_nv_tensorrt_rtx.dll"
    install(tmp_path, plugin, BUILD / "tests/windows/needs_cuda.dll")
    assert "cannot load the plugin" in probe(tmp_path, "nvtensorrtrtx", status=1)["problem"]
    install(tmp_path, f"nvidia/{folder}/cudart64_99.dll")
    assert probe(tmp_path, "nvtensorrtrtx")["status"] == "runs"
