"""Finding providers, saying which work, and running on the one that was asked for."""

import json
import os
import shutil
from pathlib import Path

import onnxruntime as ort
import pytest
from support import ON_WINDOWS, hone, hone_json, normal, parse, save
from support import fixture_provider as fixture
from support.fixture_provider import FLAGS, LIBRARY, broken_library, fault

CPU = "CPUExecutionProvider"


@pytest.fixture
def model(tmp_path):
    text = """g (float[N,32] x) => (float[N,32] y)
              { i = Identity(x) m = MatMul(i, w) n = Neg(m) y = Abs(n) }"""
    return save(parse(text, w=normal(32, 32)), tmp_path / "m.onnx")


def providers(*words, **options):
    return {p["name"]: p for p in hone_json("sys", *words, **options)["providers"]}


def install(site):
    package = site / "onnxruntime_ep_fixture"
    package.mkdir(parents=True)
    shutil.copy(
        LIBRARY, package / LIBRARY.name.replace("fixture_provider", "onnxruntime_providers_fixture")
    )


def test_sys_lists_what_works_with_its_devices():
    found = providers("--ep-library", LIBRARY)
    assert found[CPU]["status"] == "runs" and "AzureExecutionProvider" not in found
    plugin = found[fixture.NAME]
    assert (plugin["status"], plugin["version"]) == ("runs", "1.2.3")
    devices = {d["kind"]: d["compile_only"] for d in plugin["devices"]}
    assert devices == {"cpu": False, "gpu": False, "npu": True}
    assert f"{fixture.NAME} 1.2.3 runs" in hone("sys", *FLAGS).stdout


@pytest.mark.parametrize(
    ("how", "words"), [("crash", "crashed"), ("hang", "no answer"), ("fail", "as it was told")]
)
def test_sys_outlives_a_broken_plugin(how, words):
    limit = ("--timeout", 1) if how == "hang" else ()
    found = providers("--ep-library", LIBRARY, *limit, env=broken_library(how))
    (broken,) = (p for p in found.values() if p["library"] == str(LIBRARY))
    assert broken["status"] == "unavailable" and words in broken["problem"]
    assert found[CPU]["status"] == "runs"


@pytest.mark.parametrize(
    ("name", "words"), [("wrong_answers", "wrong"), ("crash_on_run", "crashed")]
)
def test_sys_runs_a_model_on_each(name, words):
    (found,) = providers(*fault(name), status=1).values()
    assert found["status"] == "unavailable" and words in found["problem"]


def test_a_plugin_beside_the_wheel_needs_no_flag(model, tmp_path):
    (runtime,) = (Path(ort.__file__).parent / "capi").glob(
        "onnxruntime.dll" if ON_WINDOWS else "libonnxruntime.so.*"
    )
    capi = tmp_path / "site" / "onnxruntime" / "capi"
    capi.mkdir(parents=True)
    # A link would be followed to the real package.
    (capi / runtime.name).write_bytes(runtime.read_bytes())
    install(tmp_path / "site")
    words = ("eval", model, "--reference-ep", "cpu", "--ort-lib", capi.parent)
    assert hone_json(*words, "--ep", fixture.NAME)["provider"] == fixture.NAME
    assert hone_json(*words, "--device", "gpu")["provider"] == fixture.NAME


def test_a_plugin_of_the_active_environment_needs_no_flag(tmp_path):
    install(tmp_path / ("Lib" if ON_WINDOWS else "lib/python3.12") / "site-packages")
    found = providers(env={**os.environ, "VIRTUAL_ENV": str(tmp_path)})
    assert found[fixture.NAME]["status"] == "runs"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--ep", "migraphx"), "pip install onnxruntime-migraphx"),
        (("--ep", "OtherExecutionProvider"), "--ep-library"),
        (("--ep", "qnm"), "did you mean 'qnn'"),
        (("--ep", "cuda", "--device", "npu"), "runs on --device gpu"),
        (("--device", "npu", "--ep-library", LIBRARY), "qnn, dml, openvino"),
        (("--ep", fixture.NAME, "--ep-library", "absent.so"), "no such file"),
        (("--ep-options", "a=b"), "takes no --ep-options"),
        ((*FLAGS, "--device", "npu"), "none to run on"),
        ((*FLAGS, "--ep-options", "ops=None"), "takes none of the model's nodes"),
    ],
)
def test_the_cpu_never_stands_in(model, flags, words):
    assert words in hone("eval", model, "--reference", model, *flags, status=2).stderr


def test_sys_says_how_to_install():
    (found,) = providers("--ep", "migraphx", status=1).values()
    assert "pip install onnxruntime-migraphx" in found["problem"]


def test_eval_runs_each_side_on_its_own_provider(model):
    right = hone("eval", model, *FLAGS, "--reference-ep", "cpu", "--per-layer")
    assert "to the CPU while its layers are watched" in right.stderr
    assert f"{fixture.NAME} leaves 1 of 3 nodes to the CPU\n" in right.stderr
    wrong = hone_json("eval", model, *fault("wrong_answers"), "--reference-ep", "cpu", status=1)
    assert wrong["comparison"]["cosine"] == pytest.approx(-1)
    hone("eval", model, *fault("wrong_answers"), "--reference-ep", fixture.NAME)


@pytest.mark.parametrize("stage", [("optimize",), ("quantize", "--precision", "w8")])
def test_a_stage_checks_its_model_on_the_provider(model, stage):
    right = hone_json(*stage, model, *FLAGS)["on_provider"]
    assert right["provider"] == fixture.NAME and right["comparison"]["cosine"] > 0.99
    wrong = hone(*stage, model, *fault("wrong_answers"))
    assert ("strays" if stage == ("optimize",) else "misses the default budget") in wrong.stderr
    found = hone_json(*stage, model, *fault("wrong_answers"))["on_provider"]["comparison"]
    assert found["cosine"] < -0.99 and not found["within_budget"]
    alike = hone_json(*stage, model, *fault("wrong_answers"), "--reference-ep", fixture.NAME)
    assert alike["on_provider"]["comparison"]["cosine"] > 0.99
    assert alike["on_provider"]["comparison"]["reference_provider"] == fixture.NAME
    elsewhere = hone_json(*stage, model, *FLAGS, "--device", "npu")["on_provider"]
    assert "none to run on" in elsewhere["not_checked"]


def test_the_verdict_of_quantize_is_the_providers(model):
    words = ("quantize", model, "--precision", "dynamic", "--activation-scale", "tensor")
    found = hone_json(*words, *fault("wrong_answers"))
    assert found["checked_on"] == fixture.NAME and found["comparison"]["cosine"] < -0.99
    assert f"Checked on:  {fixture.NAME}\n" in hone(*words, *FLAGS).stdout
    assert hone_json(*words, *FLAGS, "--device", "npu")["checked_on"] == CPU


@pytest.mark.parametrize("budget", [(), ("--min-cosine", 0.9)])
@pytest.mark.parametrize(
    ("setting", "words"), [("fault=fail_on_run", "as it was told"), ("ops=None", "takes none")]
)
def test_what_the_provider_does_not_run_is_checked_on_the_cpu(model, budget, setting, words):
    flags = ("--precision", "dynamic", *FLAGS, "--ep-options", setting, *budget, "--json")
    done = hone("quantize", model, *flags)
    found = json.loads(done.stdout)
    assert found["checked_on"] == CPU and found["comparison"]["cosine"] > 0.99
    assert words in found["on_provider"]["not_checked"] and words in done.stderr


def test_launches_are_not_shown_as_node_times(model, tmp_path):
    words = ("perf", model, "--iterations", 3, "--op-tracing")
    waited = hone_json(*words, *FLAGS)["nodes"]
    assert {node["timed_on"] for node in waited} == {"host"}
    assert sum(node["share"] for node in waited) == pytest.approx(1)

    words += fixture.called("WebGpu")
    found = hone_json(*words, "--trace", tmp_path / "t.json")
    for on_cpu, launched in (found["nodes"], found["operators"]):
        assert on_cpu["op"] == "MatMul" and on_cpu["time_ms"] >= 0 and on_cpu["share"] is None
        assert launched["time_ms"] is launched["share"] is launched["timed_on"] is None
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    kinds = {(e["args"]["provider"], e["cat"]) for e in events if "provider" in e["args"]}
    assert kinds == {(CPU, "node"), ("WebGpuExecutionProvider", "launch")}
    text = " ".join(hone(*words).stdout.split())
    assert "only launches its nodes" in text and "%" not in text and "nan" not in text


def test_a_budget_binds_on_the_provider(model, tmp_path):
    words = ("quantize", model, "--precision", "dynamic", "--min-cosine", 0.9)
    hone(*words, *fault("wrong_answers"), status=1)
    assert list(tmp_path.iterdir()) == [model]


def test_a_stage_needs_no_provider_unless_it_is_set_up(model):
    words = ("optimize", model, "--ep", "migraphx")
    assert (
        hone_json(*words)["on_provider"]["not_checked"]
        == "MIGraphXExecutionProvider is not at hand"
    )
    assert "pip install" in hone(*words, "--ep-options", "device_id=0", status=2).stderr
    assert "no such file" in hone(*words, "--ep-library", "absent.so", status=2).stderr


def test_a_plugin_is_registered_once(model):
    """Some keep their state in globals, which a second factory ends."""
    once = broken_library("crash", "reregister")
    flags = ("--ep", fixture.NAME, "--ep-library", f"{fixture.NAME}={LIBRARY}")
    hone("eval", model, *flags, "--reference-ep", fixture.NAME, env=once)


def test_a_provider_named_twice_counts_once(model):
    assert not hone("optimize", model, "-q", "--ep", "cpu,CPU", "--ep", CPU).stderr
    assert len(hone_json("sys", "--ep", "cpu", "--ep", "cpu")["providers"]) == 1


def test_a_command_for_one_provider_takes_the_last(model, tmp_path):
    words = ("build", model, "-o", tmp_path / "out", "--precision", "fp32", "--no-optimize")
    done = hone(*words, "--ep", "cuda", "--ep", "cpu")
    assert done.stderr.count("takes the last --ep, cpu") == 1
    results = json.loads((tmp_path / "out" / "analyze_result.json").read_text())["results"]
    assert [entry["ep_type"] for entry in results] == [CPU]


def test_a_device_must_suit_every_provider(model):
    refusal = hone("analyze", model, "--ep", "cuda,qnn", "--device", "npu", status=2).stderr
    assert "--ep cuda runs on --device gpu" in refusal


def test_qnn_failing_without_a_chip_draws_advice(model):
    flags = (model, *fixture.AS_QNN, "--ep-options", "fault=fail_on_compile")
    assert "soc_model=60" in hone_json("analyze", *flags, status=1)["results"][0]["problem"]
    assert "soc_model=60" in hone("compile", *flags, status=2).stderr
    named = hone("compile", *flags, "--ep-options", "soc_model=43", status=2).stderr
    assert "1002" in named and "soc_model" not in named
