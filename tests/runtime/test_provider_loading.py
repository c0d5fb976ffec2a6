"""How each provider is added to a session, and how the libraries that it needs are found."""

import os

import pytest
from support import fixture_provider as fixture
from support import fixture_runtime as runtime
from support import hone, hone_json, parse, save

pytestmark = pytest.mark.posix("a compiler for ELF libraries; tests/windows has the names of DLLs")


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return runtime.install(tmp_path_factory.mktemp("site"))


@pytest.fixture
def model(tmp_path):
    return save(parse("g (float[4] x) => (float[4] y) { y = Relu(x) }"), tmp_path / "m.onnx")


def empty_library(path, soname, *needs):
    words = (f"-Wl,-soname,{soname}", "-Wl,--no-as-needed", *needs, "-xc", os.devnull)
    return runtime.link(path, *words)


@pytest.mark.parametrize(
    ("provider", "version", "flags", "call"),
    [
        ("CUDA", None, "--ep-options device_id=1", "OrtCUDAProviderOptionsV2 device_id=1"),
        ("Tensorrt", None, "--ep-options device_id=1", "OrtTensorRTProviderOptionsV2 device_id=1"),
        ("ROCM", "1.22.0", "--ep-options device_id=1", "OrtROCMProviderOptions device_id=1"),
        ("MIGraphX", "1.22.0", "--ep-options device_id=1", "MIGraphX() 1"),
        ("MIGraphX", None, "--ep-options device_id=1", "MIGraphXExecutionProvider device_id=1"),
        ("Nnapi", None, "", "Nnapi() 0"),
        ("Nnapi", None, "--device cpu --ep-options use_nchw=1", "Nnapi() 10"),
        ("Nnapi", None, "--device npu --ep-options use_fp16=1", "Nnapi() 5"),
        ("QNN", None, "--device npu", "QNN backend_type=htp"),
        ("QNN", None, "--device npu --ep-options backend_path=a.so", "QNN backend_path=a.so"),
        ("Dml", None, "--device npu", "DML device_filter=npu"),
        ("OpenVINO", None, "--device gpu", "OpenVINO device_type=GPU"),
        ("CoreML", None, "--device cpu", "CoreML MLComputeUnits=CPUOnly"),
        ("VitisAI", None, "", "VitisAI"),
        ("NvTensorRTRTX", None, "", "NvTensorRTRTXExecutionProvider"),
        ("WebGpu", None, "", "WebGPU"),
        ("Xnnpack", None, "", "XNNPACK"),
    ],
)
def test_each_provider_is_added_by_a_call_that_knows_it(
    library, model, tmp_path, provider, version, flags, call
):
    # Before 1.24 the runtime does not tell that the model stays on the CPU.
    env = runtime.environment(library, provider, version=version or "1.23.0", calls=tmp_path / "c")
    hone("perf", model, "--iterations", 1, "--ep", provider.lower(), *flags.split(), env=env)
    assert (tmp_path / "c").read_text() == call


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("run --ep dml --ep-options device_id=1", "DML device_id=1"),
        ("eval --ep dml --reference-ep cpu", "DML"),
        ("compile --ep dml --device gpu", "DML device_filter=gpu"),
        (
            "run --each device=gpu-min-power",
            "DML performance_preference=minimum_power device_filter=gpu",
        ),
    ],
)
def test_directml_gets_the_options_that_it_demands(library, model, tmp_path, words, call):
    env = runtime.environment(library, "Dml", version="1.23.0", calls=tmp_path / "c")
    hone(*words.split(), "-m", model, env=env)
    assert (tmp_path / "c").read_text() == call


@pytest.mark.parametrize(
    ("provider", "setting", "words"),
    [
        ("Nnapi", "device_id=0", "use_fp16, use_nchw"),
        ("Nnapi", "use_fp16=yes", "each 0 or 1"),
        ("MIGraphX", "migraphx_fp16_enable=1", "only setting is device_id"),
    ],
)
def test_a_setting_that_cannot_be_passed_is_refused(library, model, provider, setting, words):
    env = runtime.environment(library, provider, version="1.22.0")
    flags = ("--ep", provider.lower(), "--ep-options", setting)
    assert words in hone("perf", model, *flags, env=env, status=2).stderr


def test_a_reason_that_the_runtime_only_logs_is_told(library):
    env = runtime.environment(library, "OpenVINO", needs="libabsent.so.1")
    (found,) = hone_json("sys", "--ep", "openvino", env=env, status=1)["providers"]
    assert "Failed to load provider: libabsent.so.1: cannot open" in found["problem"]


@pytest.mark.parametrize(
    ("provider", "path"),
    [
        ("CUDA", "nvidia/cudnn/lib/libcudnn.so.99"),
        ("CUDA", "nvidia/cu99/lib/libcublas.so.99"),
        ("Tensorrt", "tensorrt_libs/libnvinfer.so.99"),
    ],
)
def test_nvidias_libraries_are_found_where_pip_puts_them(library, tmp_path, provider, path):
    site = tmp_path / "lib" / "python3.12" / "site-packages"
    name = (site / path).name
    env = runtime.environment(library, provider, needs=name) | {"VIRTUAL_ENV": str(tmp_path)}
    words = ("sys", "--ep", provider.lower())
    assert name in hone_json(*words, env=env, status=1)["providers"][0]["problem"]
    cudart = empty_library(site / "nvidia/cuda_runtime/lib/libcudart.so.99", "libcudart.so.99")
    empty_library(site / path, name, cudart)
    assert hone_json(*words, env=env)["providers"][0]["status"] == "runs"


def install_plugin(root, word):
    """As TensorRT RTX's wheel is: it needs a library beside it, but has no link or path to that."""
    package = root / "lib" / "python3.12" / "site-packages" / f"onnxruntime_ep_{word}"
    needed = empty_library(package / "libtensorrt_rtx.so.99.7.1", "libtensorrt_rtx.so.99")
    name = f"libonnxruntime_providers_{word}.so"
    empty_library(package / name, name, needed, fixture.LIBRARY)
    return needed, {**os.environ, "VIRTUAL_ENV": str(root)}


def test_a_wheel_gets_its_providers_name_and_its_own_libraries(model, tmp_path):
    needed, env = install_plugin(tmp_path, "nv_tensorrt_rtx")
    words = ("eval", model, "--ep", "nvtensorrtrtx", "--reference-ep", "cpu")
    assert hone_json(*words, env=env)["provider"] == "NvTensorRTRTXExecutionProvider"
    needed.unlink()
    assert "libtensorrt_rtx.so.99: cannot open" in hone(*words, env=env, status=2).stderr


def test_a_plugin_that_does_not_load_may_be_the_one_asked_for(model, tmp_path):
    needed, env = install_plugin(tmp_path, "unheard_of")
    needed.unlink()
    refusal = hone("perf", model, "--ep", fixture.NAME, env=env, status=2).stderr
    assert "unheard_of.so': libtensorrt_rtx.so.99: cannot open" in refusal
    assert "It has CPUExecutionProvider." in refusal
