"""The providers of Windows ML, against a stand-in for its catalog."""

import signal
import subprocess

import pytest
from support import BUILD, hone, hone_json, parse, save
from support import fixture_catalog as catalog

RTX, OPENVINO = "NvTensorRTRTXExecutionProvider", "OpenVINOExecutionProvider"
ADVICE = "`hone sys --ep openvino --install`"


@pytest.fixture
def model(tmp_path):
    return save(parse("g (float[4] x) => (float[4] y) { y = Relu(x) }"), tmp_path / "m.onnx")


@pytest.fixture
def library(tmp_path):
    return catalog.install(tmp_path)


@pytest.fixture
def env(tmp_path, library):
    return catalog.environment(tmp_path)


def offered(*words, **options):
    found = hone_json("sys", *words, **options)["providers"]
    return {p["name"]: p for p in found if p["name"] != "CPUExecutionProvider"}


def test_the_certified_providers_are_listed_and_the_installed_ones_run(model, env, tmp_path):
    found = offered(env=env)
    assert {name: p["status"] for name, p in found.items()} == {
        RTX: "runs",
        OPENVINO: "unavailable",
    }
    assert (tmp_path / f"N{catalog.SUFFIX}").samefile(found[RTX]["library"])
    assert ADVICE in found[OPENVINO]["problem"]
    assert hone_json("run", model, "--device", "gpu", env=env)["provider"] == RTX
    assert not catalog.record(tmp_path)


def test_only_install_downloads(model, env, tmp_path):
    for words in ("run --ep openvino", "perf --device npu"):
        assert ADVICE in hone(*words.split(), "-m", model, env=env, status=2).stderr
    assert offered("--ep", "nvtensorrtrtx", "--install", env=env)[RTX]["status"] == "runs"
    refusal = hone("sys", "--ep", "openvino,vitisai", "--install", env=env, status=2).stderr
    assert "offers no VitisAIExecutionProvider" in refusal
    assert not catalog.record(tmp_path)

    assert offered("--install", env=env)[OPENVINO]["status"] == "runs"
    assert hone_json("run", model, "--ep", "openvino", env=env)["provider"] == OPENVINO
    hone("sys", "--ep", "openvino", "--install", env=env)
    assert catalog.record(tmp_path) == ["began OpenVINO", "downloaded OpenVINO"]


@pytest.mark.parametrize(
    ("fault", "words", "status", "told"),
    [
        ("create", "", 0, "is unusable: it does not open (error 0x80004005)"),
        ("create", "--install", 2, "--install needs Windows ML, but its catalog"),
        ("ready", "--ep nvtensorrtrtx", 1, f"cannot prepare {RTX} (error 0x80004005)"),
        ("ready", "--install", 2, f"cannot install {OPENVINO} (error 0x80004005)"),
        ("path", "--ep nvtensorrtrtx", 1, "it names no library"),
    ],
)
def test_a_failure_of_the_catalog_is_told(library, tmp_path, fault, words, status, told):
    env = catalog.environment(tmp_path, fault)
    done = hone("sys", "--json", *words.split(), env=env, status=status)
    assert told in done.stdout + done.stderr


def test_the_cpu_needs_no_catalog(model, library, env):
    library.write_text("no library")
    assert "Windows ML" not in hone("run", model, env=env).stderr
    refusal = hone("run", model, "--ep", "openvino", env=env, status=2).stderr
    assert "Windows ML is left out" in refusal and library.name in refusal


def test_a_catalog_in_the_working_folder_is_not_loaded(library, env, tmp_path):
    del env["VIRTUAL_ENV"]
    refusal = hone("sys", "--install", env=env, cwd=library.parent, status=2).stderr
    assert "--install needs Windows ML" in refusal and not catalog.record(tmp_path)


@pytest.mark.posix("a signal")
def test_ctrl_c_cancels_a_download(library, tmp_path):
    env = catalog.environment(tmp_path, "stall")
    words = [BUILD / "hone", "sys", "--install"]
    with subprocess.Popen(words, env=env, stderr=subprocess.PIPE, text=True) as running:
        assert f"downloading {OPENVINO}" in running.stderr.readline()
        running.send_signal(signal.SIGINT)
        assert running.wait(60) == -signal.SIGINT
    assert catalog.record(tmp_path) == ["began OpenVINO", "cancelled OpenVINO"]
