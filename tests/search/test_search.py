"""The search of `hone build`. Timings decide what wins, and these tests hold either way."""

import json

import numpy as np
import onnx
import pytest
from support import cosine, hone, normal, parse, save, session
from support.building import TIMING, build_out_of_time
from support.chains import chain, rotation
from support.fixture_provider import fault
from support.searching import assert_repeats, build, chosen, data, rows

GELU = "e = Div(h, root2) f = Erf(e) g = Add(f, one) i = Mul(h, g) a = Mul(i, half)"
NUMBERS = {"root2": np.float32(2**0.5), "one": np.float32(1), "half": np.float32(0.5)}


def perceptron():
    body = f"[up] h = MatMul(x, w) {GELU} [down] y = MatMul(a, v)"
    text = f"g (float[N,64,256] x) => (float[N,64,256] y) {{ {body} }}"
    w, v = normal(256, 256, scale=0.06), normal(256, 256, seed=1)
    return parse(text, w=w, v=v, **NUMBERS)


def skipped(found):
    return {entry["name"]: entry["reason"] for entry in found["search"]["skipped"]}


def shipped_cosine(folder, **inputs):
    models = folder / "m.onnx", folder / "out" / "model.onnx"
    return cosine(*(session(model, True).run(None, inputs)[0] for model in models))


def test_the_winner_keeps_the_budget_on_new_samples_and_is_repeated_exactly(tmp_path):
    found = build(tmp_path, perceptron(), *data(tmp_path, x=normal(8, 64, 256)))
    assert {row["precision"] for row in rows(found)} >= {"fp32", "dynamic", "int8"}
    assert "few rows" in skipped(found)["int4"]
    assert rows(found, "dynamic")[0]["comparison"]["held_out"]
    assert shipped_cosine(tmp_path, x=normal(4, 64, 256, seed=99)) >= 0.99
    if found["chosen"] != "original":
        assert found["stages"][found["chosen"]]["speedup"]["verdict"] in ("faster", "no difference")
    assert ("approximation" in found["reason"]) == ("approximation" in chosen(found)["name"])
    assert chosen(found)["bytes"] == (tmp_path / "out" / "model.onnx").stat().st_size
    assert_repeats(tmp_path)


def test_a_float_winner_is_repeated_whatever_was_excluded(tmp_path):
    text = """g (float[N,64] x) => (float[N,64] y)
        { [same] h = Identity(x) [twice] a = Neg(h) b = Neg(a) y = MatMul(b, w) }"""
    flags = ["--exclude-nodes", "same,twice", "--min-cosine", "0.999999999", "--samples", 4]
    assert chosen(build(tmp_path, parse(text, w=normal(64, 64)), *flags))["precision"] == "fp32"
    assert_repeats(tmp_path)


def test_without_samples_nothing_lossy_ships(tmp_path):
    found = build(tmp_path, perceptron(), "--samples", 4)
    assert "--input-data" in skipped(found)["static int8"] and not rows(found, "int8")
    assert chosen(found)["precision"] == "fp32" and "quantized" not in found["stages"]
    assert rows(found, "dynamic")[0]["outcome"] == "no evidence"
    assert not any("approximation" in row["name"] for row in rows(found))
    assert "generated inputs only" in found["unchecked"][0]
    told = build(tmp_path, perceptron(), "--goal", "size")["search"]["next"]
    assert "smaller" in told["summary"] and "--input-data" in told["summary"]
    assert build(tmp_path, perceptron(), *told["flags"].split())["chosen"] == "quantized"


def test_one_sample_cannot_both_calibrate_and_judge(tmp_path):
    found = build(tmp_path, chain(2, set()), *data(tmp_path, x=normal(1, 32)))
    assert "cannot both calibrate and judge" in skipped(found)["static int8"]


def test_a_budget_that_none_meets_gives_float_and_the_closest_miss(tmp_path):
    samples = data(tmp_path, x=normal(4, 64, 256))
    found = build(tmp_path, perceptron(), "--min-cosine", "0.999999999", *samples)
    assert chosen(found)["precision"] == "fp32"
    assert "every quantized model misses the budget" in found["reason"]
    assert "(limit 0.999999999)" in found["reason"] + json.dumps(found["search"]["next"])
    assert {row["outcome"] for row in rows(found, "dynamic")} <= {"misses the budget", "no faster"}
    assert shipped_cosine(tmp_path, x=normal(2, 64, 256)) >= 0.999999999


@pytest.mark.parametrize("precision", ["dynamic", "int8"])
def test_a_stated_precision_keeps_just_the_culprits_in_float(tmp_path, precision):
    flags = ["--precision", precision, "--min-cosine", 0.99, *data(tmp_path, x=normal(64, 32))]
    found = build(tmp_path, chain(9, {2, 6}), *flags)
    assert sorted(chosen(found)["kept_in_float"]) == ["l2", "l6"]
    left = {entry["node"]: entry["reason"] for entry in found["stages"]["quantized"]["left"]}
    assert left == dict.fromkeys(["l2", "l6"], "kept in float for the budget")
    assert shipped_cosine(tmp_path, x=normal(64, 32, seed=5)) >= 0.99


def test_a_stated_precision_that_no_layer_can_take_ships_float_and_says_so(tmp_path):
    flags = ["--precision", "dynamic", "--min-cosine", 1 - 1e-10, *data(tmp_path, x=normal(64, 32))]
    found = build(tmp_path, chain(3, set()), *flags, status=1)
    assert found["precision"] is None
    assert "misses the budget, and hone found no choice of layers in float" in found["reason"]


def test_of_equal_harms_the_layer_that_saves_least_stays_in_float(tmp_path):
    """Either layer alone fits the budget, and one has 16 times the weights of the other."""
    text = """g (float[N,32] x) => (float[N,512] y)
        { [small] h = MatMul(x, w) [large] y = MatMul(h, v) }"""
    model = parse(text, w=rotation(0), v=normal(32, 512))
    flags = ["--precision", "int4", "--goal", "size", *data(tmp_path, x=normal(64, 32))]
    harm = 1 - chosen(build(tmp_path, model, *flags))["comparison"]["cosine"]
    found = build(tmp_path, model, *flags, "--min-cosine", 1 - 0.8 * harm)
    assert chosen(found)["kept_in_float"] == ["small"]


def test_a_model_at_the_edge_of_the_budget_is_not_chosen_unless_asked_for(tmp_path):
    model, samples = chain(1, set()), data(tmp_path, x=normal(64, 32))
    stated = ["--precision", "dynamic", "--reduce-range", *samples]
    harm = 1 - chosen(build(tmp_path, model, *stated))["comparison"]["cosine"]
    edge = ["--min-cosine", f"{1 - 1.02 * harm:.12f}"]
    found = build(tmp_path, model, "--reduce-range", *samples, *edge)
    assert rows(found, "dynamic")[0]["outcome"] == "too near the budget"
    assert build(tmp_path, model, *stated, *edge)["chosen"] == "quantized"


def test_a_drop_in_accuracy_is_judged_by_the_labels(tmp_path):
    model, x = chain(5, {3}), normal(400, 32)
    labels = session(model).run(None, {"x": x})[0].argmax(1)
    flags = ["--precision", "dynamic", "--max-accuracy-drop", 10]
    row = chosen(build(tmp_path, model, *flags, *data(tmp_path, x=x, labels=labels)))
    assert row["kept_in_float"] == ["l3"]
    assert row["comparison"]["accuracy"]["after"] >= 90


def tied():
    text = """g (int64[N,8] ids) => (float[N,8,2048] y) { e = Gather(table, ids) h = MatMul(e, w)
        back = Transpose(table) y = MatMul(h, back) }"""
    return parse(text, table=normal(2048, 128), w=normal(128, 128, seed=1))


def test_the_goal_of_size_takes_the_smallest_that_is_not_slower(tmp_path):
    ids = np.random.default_rng(0).integers(0, 2048, (16, 8))
    found = build(
        tmp_path, tied(), "--goal", "size", "--min-cosine", 0.99, *data(tmp_path, ids=ids)
    )
    tried = {row["precision"] for row in rows(found)} - {"w8"}  # that is only if int4 misses
    assert tried == {"fp32", "dynamic", "int8", "int4", "fp16"}
    winner, input_bytes = chosen(found), rows(found)[0]["bytes"]
    fitting = [row["bytes"] for row in rows(found) if row.get("budget_used", 2) <= 1]
    some_lag = any(row["outcome"] == "slower than the input" for row in rows(found))
    assert some_lag or winner["bytes"] < 1.05 * min(fitting)
    assert rows(found, "int8")[0]["bytes"] < 0.6 * input_bytes  # the table is not left in float


def test_a_small_model_for_size_gets_short_names_and_is_repeated(tmp_path):
    flags = ["--goal", "size", "--min-cosine", 0.99, *data(tmp_path, x=normal(64, 32))]
    source = save(chain(6, set()), tmp_path / "m.onnx")
    (tmp_path / "c.yaml").write_text("{search: null, quant: {mode: qdq, short_names: true}}")
    hone("build", source, "-c", tmp_path / "c.yaml", *flags[2:], "-o", tmp_path / "out", *TIMING)
    hone("build", source, "--precision", "int8", *flags[2:], "-o", tmp_path / "long", *TIMING)
    short, long = tmp_path / "out" / "model.onnx", tmp_path / "long" / "model.onnx"
    onnx.checker.check_model(short, full_check=True)
    assert short.stat().st_size < 0.9 * long.stat().st_size
    x = {"x": normal(3, 32)}
    np.testing.assert_array_equal(*(session(m).run(None, x) for m in (short, long)))
    assert_repeats(tmp_path)
    assert (
        rows(build(tmp_path, chain(6, set()), *flags), "int8")[0]["bytes"]
        < 0.9 * long.stat().st_size
    )


def test_the_goal_of_size_keeps_an_input_that_folding_would_enlarge(tmp_path):
    text = """g (float[8,64] x) => (float[8,64] y) <int64[2] times = {8, 64}>
        { w = Tile(cell, times) y = Mul(x, w) }"""
    found = build(tmp_path, parse(text, cell=normal(1, 1)), "--goal", "size")
    assert found["chosen"] == "original" and rows(found)[1]["outcome"] == "larger"


def test_a_target_that_is_not_here_gets_its_usual_recipe_and_no_speed(tmp_path):
    model, samples = chain(3, set()), data(tmp_path, x=normal(64, 32))
    absent = ["--no-compile", "--ep", "vitisai"]
    found = build(tmp_path, model, *absent, *samples)
    assert chosen(found)["precision"] == "int8" and not found["search"]["timed"]
    assert "speedup" not in json.dumps(found) and "latency_ms" not in json.dumps(found)
    tight = build(tmp_path, chain(3, {1}), *absent, *samples)
    assert "w8a16" in {row["precision"] for row in rows(tight)}
    assert "l1" in chosen(tight)["kept_in_float"]
    bare = build(tmp_path, model, *absent)
    assert chosen(bare)["precision"] == "fp16" and rows(bare, "int8")[0]["outcome"] == "no evidence"
    gpu = build(tmp_path, model, "--no-compile", "--ep", "migraphx")
    weights = onnx.load(tmp_path / "out" / "model.onnx").graph.initializer
    assert chosen(gpu)["precision"] == "fp16"
    assert {w.data_type for w in weights} == {onnx.TensorProto.FLOAT16}


def test_the_time_limit_ships_the_best_so_far(tmp_path):
    source = save(perceptron(), tmp_path / "m.onnx")
    found = build_out_of_time(source, b"float uses")
    assert found["search"]["cut_short"]
    assert "the time limit ended the search" in found["reason"]
    assert shipped_cosine(tmp_path, x=normal(2, 64, 256)) >= 0.99


def test_a_provider_that_crashes_takes_only_a_child_with_it(tmp_path):
    source = save(chain(2, set(), tail="y = Relu(last)"), tmp_path / "m.onnx")
    done = hone("build", source, *fault("crash_on_run"), "--no-compile", *TIMING, status=2)
    assert "the input cannot be run: the process crashed" in " ".join(done.stderr.split())


def test_a_candidate_whose_sizes_are_fixed_is_screened_too(tmp_path):
    """The provider takes nothing of the input, and crashes on the Relu that the rule makes."""
    model = parse("g (float[N,4] x) => (float[N,4] y) { y = Max(x, z) }", z=np.float32(0))
    source = save(model, tmp_path / "m.onnx")
    flags = ["--rule", "Max(x, 0) -> Relu(x)", "--dim", "N=2", "--no-quant", "--no-compile"]
    done = hone("build", source, *fault("crash_on_run"), *flags, *TIMING, status=2)
    assert "float cannot be run: the process crashed" in " ".join(done.stderr.split())


def test_a_candidate_that_the_provider_refuses_is_one_failed_row(tmp_path):
    """The provider takes Relu on float32 alone, and so nothing of the fp16 model."""
    text = """g (float[N,64] x) => (float[N,64] y)
        { h = MatMul(x, w) r = Relu(h) y = MatMul(r, w) }"""
    flags = [*fault("none")[:-2], "--no-compile", "--samples", 4]
    found = build(tmp_path, parse(text, w=normal(64, 64)), *flags)
    (row,) = rows(found, "fp16")
    assert row["outcome"] == "failed" and row["problem"]
    assert chosen(found)["precision"] != "fp16"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--exclude-nodes l9", "l9"),
        ("--op-types Matmull", "Matmull"),
        ("--calibration-save c.json", "--precision"),
        ("--no-quant --precision int8", "contradicts"),
    ],
)
def test_a_mistaken_flag_is_an_error_and_not_a_failed_row(tmp_path, flags, message):
    source = save(chain(2, set()), tmp_path / "m.onnx")
    assert message in hone("build", source, *flags.split(), *TIMING, status=2).stderr
