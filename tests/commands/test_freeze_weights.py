"""--freeze-weights, and the hint that names it."""

import json

import numpy as np
import onnx
import pytest
from support import copy_of, hone, hone_json, ints, normal, operators, parse, save, session
from support.building import QUICK, TIMING

FLAG = "--freeze-weights"
NET = """g (float[N,3,8,8] x) => (float[N,32] y) {
    c = Conv(x, filters)
    n = BatchNormalization(c, gain, shift, mean, variance)
    r = Relu(n)
    f = Reshape(r, flat)
    t = Transpose(matrix)
    y = MatMul(f, t)
}"""
X = normal(8, 3, 8, 8, seed=9)


def listed(model, *names):
    """A copy with those initializers among its inputs, or else all."""
    model = copy_of(model)
    for t in model.graph.initializer:
        if t.name in names or not names:
            model.graph.input.append(
                onnx.helper.make_tensor_value_info(t.name, t.data_type, t.dims)
            )
    return model


def net():
    rows = {n: 1 + normal(4, seed=i, scale=0.1) for i, n in enumerate(["gain", "shift", "mean"])}
    rows["variance"] = np.full(4, 2, np.float32)
    weights = {"filters": normal(4, 3, 3, 3), "matrix": normal(32, 144), "flat": ints(-1, 144)}
    return parse(NET, **weights, **rows)


@pytest.fixture
def old(tmp_path):
    return save(listed(net()), tmp_path / "old.onnx")


def inputs(path):
    return [value.name for value in onnx.load(path).graph.input]


def error(path, original, **feed):
    got, want = (session(model).run(None, feed)[0] for model in (path, original))
    return np.linalg.norm(got - want) / np.linalg.norm(want)


@pytest.mark.parametrize(
    ("command", "flags", "limit"),
    [
        ("optimize", [], 1e-5),
        ("optimize", ["--level", "none"], 1e-9),
        ("compile", [], 1e-5),
        ("quantize", ["--precision", "dynamic"], 0.02),
    ],
)
def test_the_result_has_constants_and_the_same_answers(old, command, flags, limit):
    before, out = old.read_bytes(), old.with_name("out.onnx")
    found = hone_json(command, old, "-o", out, FLAG, *flags)
    assert found["frozen_inputs"] == inputs(old)[1:] and not found["kept_inputs"]
    assert inputs(out) == ["x"] and old.read_bytes() == before
    assert ("BatchNormalization" in operators(out)) == ("none" in flags)
    assert error(out, old, x=X) < limit
    assert hone_json("eval", out, "--reference", old, "--min-cosine", 0.999)["passed"]


def test_quantize_names_the_flag_even_when_quiet(old):
    done = hone("quantize", old, "--precision", "dynamic", "-q", status=1)
    assert "nothing to quantize" in done.stdout and f"add {FLAG}" in done.stdout


COMMANDS = {
    "inspect": [],
    "analyze": ["--static"],
    "optimize": [],
    "compile": [],
    "perf": TIMING,
    "report": [*TIMING, "--batch-size", 1],
    "build": [*QUICK, "--no-quant"],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_the_flag_is_named_only_where_it_helps(old, command):
    advice = "hone optimize" if command in ("inspect", "report") else "add"
    said = hone(command, old, *COMMANDS[command]).stdout
    assert f"{advice} {FLAG}" in " ".join(said.split())
    if command == "report":
        assert FLAG in old.with_name("old_report.html").read_text()
    done = hone(command, save(net(), old.with_name("new.onnx")), *COMMANDS[command])
    assert FLAG not in done.stdout + done.stderr


def test_no_hint_where_nothing_would_change(old, tmp_path):
    assert hone_json("inspect", old)["weights_as_inputs"] == 7
    onnx.parser.parse_model(hone("inspect", old, "--text").stdout.replace("...", "0"))
    ancient = listed(net())
    ancient.ir_version = 3
    optional = listed(parse("g (float[N,4] x) => (float[N,4] y) { y = Mul(x, s) }", s=normal(4)))
    example = parse("g () => (float[2,4] y) { y = MatMul(x, w) }", x=normal(2, 4), w=normal(4, 4))
    for model in (ancient, optional, listed(net(), "flat"), listed(example, "x")):
        assert FLAG not in hone("inspect", save(model, tmp_path / "m.onnx")).stdout
    np.savez(tmp_path / "fed.npz", x=X, filters=normal(8, 4, 3, 3, 3))
    only = save(listed(net(), "filters"), tmp_path / "m.onnx")
    assert FLAG in hone("optimize", only, "--check-optim").stdout
    assert FLAG not in hone("optimize", only, "--input-data", tmp_path / "fed.npz").stdout


def test_an_input_that_any_sample_feeds_is_kept(old, tmp_path):
    samples = [{"x": X[:1].tolist()}, {"x": X[1:2].tolist(), "gain": [1, 2, 3, 4]}]
    data, out = tmp_path / "samples.jsonl", tmp_path / "out.onnx"
    data.write_text("\n".join(map(json.dumps, samples)))
    said = hone("optimize", old, "-o", out, FLAG, "--input-data", data).stdout
    assert "'gain' stays an input: the samples feed it" in said
    assert inputs(out) == ["x", "gain"]
    assert error(out, old, x=X, gain=normal(4)) < 1e-5


def test_real_optional_inputs_are_kept(tmp_path):
    text = """g (float[S,1,4] x, float[K] extra) => (float[S,1,1,1] y, float[K] z, float[?,4] kv) {
        scaled = Mul(x, half)
        states = GRU<hidden_size = 4>(scaled, w, r, , , first)
        product = MatMul(states, head)
        score = Add(product, bias)
        y = Div(score, temperature)
        z = If(negates) <
            then_branch = a () => (float[K] u) { u = Neg(extra) },
            else_branch = b () => (float[K] v) { v = Abs(extra) }>
        rows = Reshape(x, flat)
        joined = Concat<axis = 0>(memory, rows)
        kv = Identity(joined)
        unused = Relu(joined)
    }"""
    frozen = {"w": normal(1, 12, 4), "r": normal(1, 12, 4, seed=1), "head": normal(4, 1)}
    frozen |= {"half": np.array(0.5, np.float32), "bias": normal(1), "flat": ints(-1, 4)}
    kept = {"first": normal(1, 1, 4), "temperature": np.array(2, np.float32)}
    kept |= {"negates": np.array(True), "memory": normal(2, 4)}
    model = listed(parse(text, **frozen, **kept, extra=normal(3)), *frozen, *kept)
    source, out = save(model, tmp_path / "m.onnx"), tmp_path / "out.onnx"
    assert hone_json("optimize", source, "-o", out, FLAG)["frozen_inputs"] == list(frozen)
    assert inputs(out) == ["x", "extra", *kept]
    assert error(out, source, x=normal(5, 1, 4), temperature=np.array(7, np.float32)) < 1e-5


def test_a_model_keeps_an_input_and_a_named_shape(old, tmp_path):
    model = parse("g () => (float[2,4] y) { y = MatMul(x, w) }", x=normal(2, 4), w=normal(4, 4))
    found = hone_json("analyze", save(listed(model), tmp_path / "m.onnx"), "--static", FLAG)
    assert found["frozen_inputs"] == ["w"]
    found = hone_json("analyze", old, "--static", FLAG, "--shape", "gain=4")
    assert [entry["name"] for entry in found["kept_inputs"]] == ["gain"]


def test_defaults_beside_constant_weights_are_kept(tmp_path):
    source = save(listed(net(), "flat"), tmp_path / "m.onnx")
    assert hone_json("optimize", source, FLAG)["frozen_inputs"] == []
    assert inputs(tmp_path / "m_opt.onnx") == ["x", "flat"]


def test_perf_times_the_frozen_model_and_not_its_file(old):
    words = ["perf", old, *TIMING, "--op-tracing"]
    assert "Transpose" in hone(*words).stdout
    assert "Transpose" not in hone(*words, FLAG).stdout


def test_analyze_sees_what_freezing_allows(old):
    words = ["analyze", old, "--static", "--check-optim"]
    assert "conv_bn_fusion" not in hone(*words).stdout
    assert "conv_bn_fusion" in hone(*words, FLAG).stdout


@pytest.mark.parametrize("flags", [["--no-quant"], ["--precision", "dynamic", "--no-optimize"]])
def test_a_build_records_the_flag_and_does_not_reuse_across_it(old, tmp_path, flags):
    out, again = tmp_path / "out", tmp_path / "again"
    hone("build", old, "-o", out, *QUICK, *flags)
    found = hone_json("build", old, "-o", out, *QUICK, *flags, FLAG)
    assert not found["reused"] and len(found["frozen_inputs"]) == 7
    assert inputs(out / "model.onnx") == ["x"] and error(out / "model.onnx", old, x=X) < 0.02
    if "--no-optimize" not in flags:
        assert inputs(out / "old_original.onnx") == inputs(old)
    config = out / "build_config.json"
    assert json.loads(config.read_text())["freeze_weights"] is True
    assert FLAG not in hone("build", old, "-c", config, "-o", again, *TIMING).stdout
    assert (again / "model.onnx").read_bytes() == (out / "model.onnx").read_bytes()


def test_a_build_quantizes_what_it_froze(old, tmp_path):
    found = hone_json("build", old, "-o", tmp_path / "out", *QUICK, "-p", "dynamic", FLAG)
    assert found["chosen"] == "quantized" and inputs(tmp_path / "out/model.onnx") == ["x"]
    assert hone_json("config", old, FLAG)["freeze_weights"] is True
