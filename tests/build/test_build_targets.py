"""Builds for other providers than the CPU's, and those that fail or are killed."""

import contextlib
import json
import os
import signal
import subprocess

import numpy as np
import onnx
import pytest
from support import BUILD, ON_WINDOWS, hone, hone_json, normal, operators, parse, save
from support import fixture_provider as fixture
from support.building import QUICK, contents, names

STEPS = "g (float[1,64] x) => (float[1,16] y) { h = MatMul(x, w) r = Relu(h) y = Neg(r) }"


@pytest.fixture
def model(tmp_path):
    return save(parse(STEPS, w=normal(64, 16)), tmp_path / "net.onnx")


def words(model, *flags):
    return ["build", model, "-o", model.with_name("out"), "--no-quant", *QUICK, *flags]


@contextlib.contextmanager
def running_until(line, arguments):
    """A build that has printed `line`, and is killed afterwards."""
    command = [BUILD / "hone", *map(str, arguments)]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            assert any(line in printed for printed in process.stderr)
            yield
        finally:
            process.kill() if ON_WINDOWS else os.killpg(process.pid, signal.SIGKILL)


def test_a_compiled_model_ships_with_its_context(tmp_path, model):
    found = hone_json(*words(model, *fixture.FLAGS))
    out, ship = tmp_path / "out", tmp_path / "ship"
    assert found["measured"] and found["stages"]["compiled"]["validated"]
    assert "EPContext" in operators(out / "model.onnx") and found["ships_with"]
    assert str(tmp_path) not in (out / "build_manifest.json").read_text()
    ship.mkdir()
    for name in ["model.onnx", *found["ships_with"]]:
        (ship / name).write_bytes((out / name).read_bytes())
    compared = hone_json("eval", ship / "model.onnx", "--reference", model, *fixture.FLAGS)
    assert compared["passed"]

    embedded = hone_json(*words(model, *fixture.FLAGS, "--embed"))
    assert embedded["reused"] == ["models"] and embedded["ships_with"] == []
    assert not set(found["ships_with"]) & names(out)
    assert hone_json(*words(model, *fixture.FLAGS, "--no-compile"))["reused"] == ["models"]
    assert "EPContext" not in operators(out / "model.onnx") and "net_compiled.onnx" not in names(
        out
    )


def test_a_device_that_is_elsewhere_gets_a_model_and_no_claim_of_speed(tmp_path, model):
    found = hone_json(*words(model, *fixture.FLAGS, "--device", "npu"))
    assert found["compared"] and not found["measured"] and "latency_ms" not in json.dumps(found)
    assert "checked on the CPU" in " ".join(found["unchecked"])
    assert "EPContext" in operators(tmp_path / "out" / "model.onnx")


def test_a_provider_that_is_missing_needs_no_compile(tmp_path, model):
    np.savez(tmp_path / "data.npz", x=normal(8, 64))
    flags = ["--ep", "vitisai", "--precision", "int8", "--input-data", tmp_path / "data.npz"]
    assert "--no-compile" in hone("build", model, *flags, status=2).stderr
    text = hone("build", model, *flags, "--no-compile").stdout
    assert "checked on the CPU" in " ".join(text.split()) and "faster" not in text
    assert "QuantizeLinear" in operators(tmp_path / "net_build" / "model.onnx")


def test_a_compiled_model_that_is_wrong_does_not_ship(tmp_path, model):
    text = hone(*words(model, *fixture.fault("wrong_context")), status=1).stdout
    assert "uncompiled" in text and "EPContext" not in operators(tmp_path / "out" / "model.onnx")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("crash_on_load", "crashed"),
        ("crash_on_run", "crashed"),
        ("crash_on_save", "crashed"),
        ("hang_on_run", "no answer in 2 s"),
    ],
)
def test_a_provider_that_crashes_or_hangs_leaves_the_earlier_build(tmp_path, model, fault, message):
    hone(*words(model))
    before = contents(tmp_path / "out")
    patience = ["--timeout", 2] if "hang" in fault else []
    assert message in hone(*words(model, *fixture.fault(fault), *patience), status=2).stderr
    assert contents(tmp_path / "out") == before


def test_a_killed_build_resumes_and_keeps_others_out_until_then(tmp_path, model):
    out, stuck = tmp_path / "out", fixture.fault("hang_on_save")
    with running_until("compiling", words(model, *stuck)):
        assert "another build is writing" in hone(*words(model), status=2).stderr
    assert contents(out) == {}
    assert hone_json(*words(model, *stuck, "--no-compile"))["reused"] == ["models"]
    assert "MatMul" in operators(out / "model.onnx") and names(out) == set(contents(out))


@pytest.mark.parametrize("size", ["--dim=N=3", "--shape=x=3x64"])
@pytest.mark.parametrize("optimize", [[], ["--no-optimize"]])
def test_fixed_sizes_reach_the_compiled_model(tmp_path, size, optimize):
    model = save(parse(STEPS.replace("[1,", "[N,"), w=normal(64, 16)), tmp_path / "net.onnx")
    hone(*words(model, *fixture.FLAGS, size, *optimize))
    (x,) = onnx.load(tmp_path / "out" / "model.onnx").graph.input
    assert x.type.tensor_type.shape.dim[0].dim_value == 3


def test_the_cpu_compiles_only_if_a_config_asks(tmp_path, model):
    config = tmp_path / "c.json"
    config.write_text('{"compile": {}}')
    assert "compiled" not in hone_json(*words(model))["stages"]
    assert hone_json(*words(model, "-c", config))["stages"]["compiled"]["kind"] == "optimized"
    assert hone_json("eval", tmp_path / "out" / "model.onnx", "--reference", model)["passed"]


def test_open_sizes_are_refused_before_the_search_where_the_compiler_needs_them_fixed(tmp_path):
    text = STEPS.replace("[1,", "[N,").replace(" x)", " x, float[M] unread)", 1)
    model = save(parse(text, w=normal(64, 16)), tmp_path / "net.onnx")
    error = hone(*words(model, *fixture.AS_QNN), status=2).stderr
    assert all(part in error for part in ("--dim", "--no-compile", "'x' is float[N,64]"))
    assert names(tmp_path) == {"net.onnx"}
    for way_out in (["--dim", "N=2"], ["--shape", "x=3x64"], ["--no-compile"]):
        hone(*words(model, *fixture.AS_QNN, *way_out))
