"""What `hone build` asks of its evidence, and what it says of the result."""

import json
import re
import shutil

import numpy as np
import pytest
from onnx import numpy_helper
from support import hone, hone_json, normal, parse, save, session
from support.building import TIMING, build_out_of_time
from support.comparing import compare, log_softmax, reading
from support.decoders import tiny_decoder
from support.searching import assert_repeats, build, chosen, data, rows

TWO_INPUTS = "g (float[N,32] x, float[N,8] b) => (float[N,8] y) { z = MatMul(x, w) y = Add(z, b) }"


def classifier(classes=10):
    text = f"""g (float[N,256] x) => (float[N,{classes}] y)
        {{ [first] h = MatMul(x, w) r = Relu(h) [second] y = MatMul(r, v) }}"""
    return parse(text, w=normal(256, 256, scale=0.06), v=normal(256, classes, seed=1, scale=0.2))


def test_the_winner_is_confirmed_on_all_that_is_held_out_and_eval_agrees(tmp_path):
    samples = data(tmp_path, x=normal(1000, 256))
    found = build(tmp_path, classifier(), *samples, "--goal", "size")
    comparison = found["stages"]["quantized"]["comparison"]
    assert comparison["samples"] == 1000 - 128 and comparison["in_batches"]
    assert not comparison["depends_on_batch"]
    hone("eval", tmp_path / "out" / "model.onnx", "--reference", tmp_path / "m.onnx", *samples)


def test_a_stated_cosine_is_of_the_samples_as_they_came(tmp_path):
    flags = ["--precision", "dynamic", "--min-cosine", 0.99, *data(tmp_path, x=normal(16, 256))]
    comparison = build(tmp_path, classifier(), *flags)["stages"]["quantized"]["comparison"]
    assert comparison["within_budget"] and not comparison["in_batches"]


def test_a_rare_sample_that_the_search_missed_keeps_a_layer_in_float(tmp_path):
    # The first layer cancels the offset, so it ranks as the worse one whatever the timings are.
    x, w = normal(1000, 256) + normal(1000, 1, seed=2), normal(256, 256, scale=0.02)
    # Beyond the calibrated range, and neither fitted to nor judged at first.
    x.reshape(8, 125, 256)[:, 3:7] *= 50
    flags = ["--precision", "int8", "--max-kl", 0.025, *data(tmp_path, x=x)]
    text = """g (float[N,256] x) => (float[N,10] y)
        { [first] h = MatMul(x, w) r = Tanh(h) [second] y = MatMul(r, v) }"""
    model = parse(text, w=w - w.mean(0), v=normal(256, 10, seed=1, scale=0.2))
    found = build(tmp_path, model, *flags)
    confirmation = rows(found, "int8")[0]["comparison"]
    assert confirmation["samples"] == 1000 - 128 and not confirmation["within_budget"]
    assert chosen(found)["kept_in_float"] == ["first"]


def test_the_closing_lines_name_the_next_model_and_the_flag_takes_it(tmp_path):
    source, samples = save(classifier(), tmp_path / "m.onnx"), data(tmp_path, x=normal(256, 256))
    flags = ["--goal", "size", "--max-kl", 1e-5, *samples, *TIMING]
    text = " ".join(hone("build", source, "-o", tmp_path / "out", *flags).stdout.split())
    assert "y: classes" in text and re.search(r"Closeness: \d+ of \d+ answers change", text)
    found = json.loads((tmp_path / "out" / "build_manifest.json").read_text())
    offer = found["search"]["next"]
    assert f"Next: {offer['summary']}" in text and "--max-kl" in offer["flags"]
    taken = build(tmp_path, classifier(), *flags, *offer["flags"].split())
    assert taken["chosen"] == "quantized"
    assert taken["stages"]["quantized"]["bytes"] < chosen(found)["bytes"]


def test_every_time_of_the_winner_is_the_same_figure(tmp_path):
    found = build(tmp_path, classifier(), "--precision", "int8")
    before, after = (found["stages"][s]["latency_ms"]["p50"] for s in ("original", "quantized"))
    assert found["stages"]["quantized"]["speedup"]["median"] == pytest.approx(before / after)
    assert chosen(found)["latency_ms"]["p50"] == pytest.approx(after)
    assert rows(found)[0]["latency_ms"]["p50"] == pytest.approx(before)
    page = (tmp_path / "out" / "report.html").read_text()
    assert "data-chart=tradeoff" in page and "Speed against error" in page


def test_a_guessed_shape_is_named_as_guessed(tmp_path):
    text = "g (float[N,T,8] x) => (float[N,T,8] y) { h = Neg(x) y = Identity(h) }"
    source = save(parse(text), tmp_path / "m.onnx")
    assert "(guessed)" in hone("build", source, *TIMING).stdout
    assert "guessed)" not in hone("build", source, "--shape", "x=1x5x8", *TIMING).stdout


def test_a_missing_input_is_an_error_or_in_every_record(tmp_path):
    source = save(parse(TWO_INPUTS, w=normal(32, 8)), tmp_path / "m.onnx")
    flags = ["--precision", "int8", *data(tmp_path, x=normal(16, 32), bias=normal(16, 8)), *TIMING]
    assert "--generate-missing" in hone("build", source, *flags, status=2).stderr
    found = build(tmp_path, parse(TWO_INPUTS, w=normal(32, 8)), *flags, "--generate-missing")
    quantized = found["stages"]["quantized"]
    for record in found, quantized["calibration"], quantized["comparison"]:
        assert record["generated_inputs"] and record["generated"] == ["b"]
    assert "which was generated" in (tmp_path / "out" / "report.html").read_text()
    assert_repeats(tmp_path)

    record = tmp_path / "out" / "build_config.json"
    released = json.loads(record.read_text())
    del released["inputs"]["generate_missing"]
    record.write_text(json.dumps(released))
    shutil.rmtree(tmp_path / "again")
    assert_repeats(tmp_path)


@pytest.mark.parametrize("command", ["build", "quantize"])
def test_labels_that_do_no_better_than_chance_are_refused(tmp_path, command):
    x, source = normal(200, 256), save(classifier(), tmp_path / "m.onnx")
    labels = np.roll(session(source).run(None, {"x": x})[0].argmax(1), 1)
    flags = ["--max-accuracy-drop", 1, *data(tmp_path, x=x, labels=labels)]
    assert "the labels do not fit" in hone(command, source, *flags, status=2).stderr


def test_samples_that_never_differ_are_no_evidence(tmp_path):
    found = build(
        tmp_path, classifier(), "--goal", "size", *data(tmp_path, x=np.ones((16, 256), "f"))
    )
    assert chosen(found)["precision"] == "fp32" and "never vary" in found["reason"]


@pytest.mark.parametrize(("count", "seed"), [(16, 0), (16, 1), (16, 2), (16, 8), (32, 19)])
def test_a_few_confident_answers_vouch_for_nothing(tmp_path, count, seed):
    text = """g (float[N,64] x) => (float[N,2] y)
        { h = MatMul(x, w) r = Relu(h) z = MatMul(r, v) y = Softmax(z) }"""
    model = parse(text, w=normal(64, 128, scale=0.12), v=normal(128, 2, seed=3, scale=3))
    build(tmp_path, model, "--goal", "size", *data(tmp_path, x=normal(count, 64, seed=seed)))
    x = {"x": normal(4000, 64, seed=77)}
    p, q = (session(m).run(None, x)[0] + 1e-9 for m in (model, tmp_path / "out" / "model.onnx"))
    assert (p * np.log(p / q)).sum(1).mean() < 0.01


def test_limits_and_kinds_are_kept_in_the_config(tmp_path):
    flags = ["--max-quantity-error", "2e-2", "--output-kind", "y=quantity"]
    (tmp_path / "c.json").write_text(hone("config", *flags).stdout)
    found = build(tmp_path, classifier(), "-c", tmp_path / "c.json", "--no-quant", "--opset", 18)
    (measure,) = found["stages"]["optimized"]["comparison"]["measures"]
    assert (measure["measure"], measure["limit"]) == ("quantity-error", 0.02)


def tokens(count=16, length=20):
    return np.random.default_rng(0).integers(0, 96, (count, length))


def test_a_decoder_is_judged_at_every_position_from_tokens_alone(tmp_path):
    model, other, ids = tiny_decoder(), tiny_decoder(), tokens()
    last = other.graph.initializer[-1]
    moved = numpy_helper.to_array(last) + normal(*last.dims, scale=0.05)
    last.CopyFrom(numpy_helper.from_array(moved, last.name))
    inputs = {
        "input_ids": ids,
        "attention_mask": ids * 0 + 1,
        "position_ids": ids * 0 + np.arange(20),
    }
    inputs |= {i.name: np.zeros((16, 2, 0, 16), "f") for i in model.graph.input[3:]}
    p, q = (log_softmax(session(m).run(None, inputs)[0]) for m in (model, other))
    found = compare(tmp_path, model, other, status=1, input_ids=ids)
    kl = reading(found, "kl")
    assert found["stepped"] and not found["generated_inputs"] and kl["answers"] == ids.size
    assert kl["value"] == pytest.approx((np.exp(p) * (p - q)).sum(-1).mean(), rel=1e-3)


def test_tokens_alone_serve_a_decoder_of_a_fixed_length(tmp_path):
    found = compare(
        tmp_path, tiny_decoder(), tiny_decoder(), "--dim", "sequence=20", input_ids=tokens()
    )
    assert not found["generated_inputs"] and reading(found, "kl")["answers"] >= tokens().size


def test_a_decoder_goes_on_from_its_own_cache(tmp_path):
    """Its logits are right in any single run."""
    model, forgetful = tiny_decoder(), tiny_decoder()
    name = "present.0.value"
    for node in forgetful.graph.node:
        node.input[:] = ["kept" if value == name else value for value in node.input]
        node.output[:] = ["kept" if value == name else value for value in node.output]
    forgetful.graph.node.add(op_type="Neg", input=["kept"], output=[name])
    found = compare(tmp_path, model, forgetful, status=1, input_ids=tokens())
    assert reading(found, "kl")["value"] > 0.01


def test_a_cache_in_the_samples_hides_no_error_of_the_models_own(tmp_path):
    """Only its keys are wrong, and those that come with a sample are right."""
    model, other, ids = tiny_decoder(), tiny_decoder(), tokens(length=41)
    made = {node.output[0]: node for node in other.graph.node}
    product = made["present.1.key"].input[1]
    while made[product].op_type != "MatMul":
        product = made[product].input[0]
    keys = next(w for w in other.graph.initializer if w.name == made[product].input[1])
    moved = numpy_helper.to_array(keys) + normal(*keys.dims, scale=0.1)
    keys.CopyFrom(numpy_helper.from_array(moved, keys.name))

    def feed(first, end, past):
        places = ids[:, first:end] * 0 + np.arange(first, end)
        given = ids[:, first:end], ids[:, :end] * 0 + 1, places, *past
        return {value.name: array for value, array in zip(model.graph.input, given, strict=True)}

    prompt = feed(0, 40, [np.zeros((16, 2, 0, 16), "f")] * 4)
    (logits, *cache), (got, *_) = (session(m).run(None, prompt) for m in (model, other))
    p, q = log_softmax(logits), log_softmax(got)
    found = compare(tmp_path, model, other, "--max-kl", 1, **feed(40, 41, cache))
    assert reading(found, "kl")["value"] == pytest.approx(
        (np.exp(p) * (p - q)).sum(-1).mean(), rel=0.15
    )
    # Without a batch, each sample must draw its text alone, and it must be the same text.
    alone = compare(
        tmp_path, model, other, "--max-kl", 1, "--dim", "batch=1", **feed(40, 41, cache)
    )
    assert reading(alone, "kl")["value"] == pytest.approx(reading(found, "kl")["value"], rel=1e-3)


def test_a_decoders_prompt_and_generation_are_timed_apart(tmp_path):
    found = build(tmp_path, tiny_decoder(), *data(tmp_path, input_ids=tokens()))
    assert found["inputs"]["input_ids"] == "int64[1,1]"
    assert found["prompt"]["inputs"]["input_ids"] == "int64[1,20]"
    shipped = found["stages"][found["chosen"]]
    assert shipped["prompt"]["latency_ms"]["p50"] > 0
    for phase in shipped, shipped["prompt"]:
        assert phase.get("speedup", {}).get("verdict") != "slower"


def quiet_map(folder):
    text = """g (float[N,32] x) => (float[N,32] y)
        { h = MatMul(x, w)  s = Mul(h, k)  r = Relu(s)  z = Sub(r, b)  y = Sigmoid(z) }"""
    weights = {"w": normal(32, 32, scale=0.2), "k": normal(32, seed=1), "b": np.float32(25)}
    return save(parse(text, **weights), folder / "m.onnx")


def test_a_sigmoid_near_zero_neither_blames_a_right_rule_nor_hides_a_wrong_one(tmp_path):
    right = hone_json("optimize", quiet_map(tmp_path))["verification"]
    assert right["status"] == "verified" and not right["banned"]
    wrong = hone_json("optimize", quiet_map(tmp_path), "--rule", "Relu(x) -> Abs(x)")
    assert len(wrong["verification"]["banned"]) == 1


def test_the_time_limit_ends_the_search_for_a_wrong_rewrite(tmp_path):
    body = " ".join(f"a{i} = Relu(v{i}) v{i + 1} = Sub(a{i}, half)" for i in range(2000))
    text = f"g (float[N,8] v0) => (float[N,8] y) {{ {body} y = Add(v2000, v1) }}"
    source = save(parse(text, half=np.float32(0.001)), tmp_path / "m.onnx")
    found = build_out_of_time(source, b"for the cause", "--rule", "Relu(x) -> Abs(x)", "--no-quant")
    assert found["stages"]["optimized"]["unfinished"]
    x = {"v0": normal(4, 8)}
    want, got = (session(m).run(None, x)[0] for m in (source, tmp_path / "out" / "model.onnx"))
    np.testing.assert_allclose(got, want, atol=1e-4)
