"""`hone quantize` with a budget: which layers stay in float, and which samples decide that."""

import numpy as np
import onnx
import pytest
from support import cosine, hone, hone_json, normal, parse, save, session
from support.chains import WIDTH, chain, rotation

HELD_OUT = [3, 6, 9, 12]  # of 16


def quantize(folder, model, *flags, status=0, **data):
    np.savez(folder / "data.npz", **(data or {"x": normal(64, WIDTH, seed=7)}))
    words = [save(model, folder / "m.onnx"), "-o", folder / "q.onnx", "--threads", 1]
    return hone_json("quantize", *words, "--input-data", folder / "data.npz", *flags, status=status)


def kept(found):
    return [layer["node"] for layer in found["search"]["kept"]]


def outputs(folder, **inputs):
    return [session(folder / name, True).run(None, inputs)[0] for name in ("m.onnx", "q.onnx")]


@pytest.mark.parametrize("precision", ["int8", "w8a16", "int16", "dynamic", "fp16", "int4"])
def test_only_the_culprit_stays_in_float(tmp_path, precision):
    model = chain(6, {3}, gain=30000 if precision == "int16" else 3000)
    found = quantize(tmp_path, model, "--precision", precision, "--min-cosine", 0.95)
    assert kept(found) == ["l3"]
    assert {"l0", "l1", "l2", "l4", "l5"} <= {layer["node"] for layer in found["quantized"]}
    assert any(left["node"] == "l3" and "budget" in left["reason"] for left in found["left"])
    onnx.checker.check_model(tmp_path / "q.onnx", full_check=True)
    assert cosine(*outputs(tmp_path, x=normal(50, WIDTH, seed=8))) > 0.95


def test_two_culprits_among_many_layers_take_few_trials(tmp_path):
    model, flags = chain(80, {17, 58}, gain=40), ["--precision", "dynamic", "--samples", 8]
    found = quantize(tmp_path, model, *flags, "--min-cosine", 0.98)
    assert sorted(kept(found)) == ["l17", "l58"] and found["search"]["trials"] < 35
    searched = (tmp_path / "q.onnx").read_bytes()
    assert "search" not in quantize(tmp_path, model, *flags, "--exclude-nodes", "l17,l58")
    assert (tmp_path / "q.onnx").read_bytes() == searched


def test_a_shared_offset_hides_no_damage(tmp_path):
    model = chain(3, {1}, gain=100, tail="y = Add(last, offset)", offset=np.float32([1000]))
    x = normal(50, WIDTH, seed=8)
    quantize(tmp_path, model, "--precision", "dynamic")
    assert cosine(*outputs(tmp_path, x=x)) > 0.9999
    assert kept(quantize(tmp_path, model, "--precision=dynamic", "--min-cosine=0.99")) == ["l1"]
    want, got = outputs(tmp_path, x=x)
    assert cosine(want - 1000, got - 1000) > 0.99


def test_a_changed_scale_hides_no_damage(tmp_path):
    text = """g (float[N,32] x, float[N,32] ones) => (float[N,32] y) {
        [body] h = MatMul(x, w)
        [gain] g = MatMul(ones, cancelling)
        y = Mul(h, g)
    }"""
    cancelling = np.zeros((32, 1), np.float32)
    cancelling[:3, 0] = 127, -127, 0.7  # the last is rounded to 1
    model = parse(text, w=rotation(0), cancelling=cancelling)
    data = {"x": normal(16, 32), "ones": np.ones((16, 32), np.float32)}
    quantize(tmp_path, model, "--precision=dynamic", **data)
    want, got = outputs(tmp_path, **data)
    assert cosine(want, got) > 0.999 and np.linalg.norm(got) > 1.3 * np.linalg.norm(want)
    found = quantize(tmp_path, model, "--precision=dynamic", "--min-cosine=0.99", **data)
    assert kept(found) == ["gain"]
    want, got = outputs(tmp_path, **data)
    assert np.linalg.norm(got - want) < 0.03 * np.linalg.norm(want)


def test_the_judging_samples_neither_calibrate_nor_rank(tmp_path):
    def outcome(x):
        found = quantize(tmp_path, chain(4, {2}), "--min-cosine", 0.9, x=x)
        assert (found["calibration"]["samples"], found["comparison"]["samples"]) == (12, 4)
        fitted = (
            [layer["node"] for layer in found["search"]["kept"]],
            (tmp_path / "q.onnx").read_bytes(),
        )
        return fitted, found["comparison"]["cosine"]

    x = normal(16, WIDTH, seed=7)
    other = x.copy()
    other[HELD_OUT] = normal(4, WIDTH, seed=9, scale=1.5)
    first, second = outcome(x), outcome(other)
    assert first[0] == second[0] and first[1] != second[1]


def test_a_layer_that_clips_unseen_samples_ranks_first(tmp_path):
    text = """g (float[N,32] x, float[N,32] u) => (float[N,32] y, float[N,32] z) {
        [clipping] y = MatMul(u, w)
        [coarse] z = MatMul(x, uneven)
    }"""
    huge, half = normal(16, 32) * 2, normal(16, 32, seed=1)
    model = parse(text, w=rotation(0), uneven=np.concatenate([half + huge, -huge]))
    u = normal(16, 32)
    u[[0, 3]] *= np.float32([[10], [30]])  # the first ranks, and the second judges
    data = {"x": np.tile(normal(16, 16), 2), "u": u}
    found = quantize(tmp_path, model, "--min-cosine", 0.99, "--no-equalization", **data)
    assert kept(found) == ["clipping"] and found["search"]["kept"][0]["sensitivity"] > 0.05


def test_a_budget_that_nothing_meets_writes_nothing(tmp_path):
    found = quantize(tmp_path, chain(3, {1}), "--min-cosine", 0.9999999, status=1)
    assert "kept" not in found["search"] and 0.999 < found["search"]["closest_cosine"] < 0.9999999
    assert not (tmp_path / "q.onnx").exists()


def test_an_accuracy_budget(tmp_path):
    model, x = chain(5, {1}), normal(200, WIDTH, seed=7)
    labels = session(model).run(None, {"x": x})[0].argmax(1)
    labels[::2] = (labels[::2] + 1) % WIDTH
    found = quantize(tmp_path, model, "--max-accuracy-drop", 10, x=x, labels=labels)
    assert kept(found) == ["l1"]
    held = [4 * i + 3 - i % 4 for i in range(50)]
    before, after = (
        100 * np.mean(y.argmax(1) == labels[held]) for y in outputs(tmp_path, x=x[held])
    )
    accuracy = found["comparison"]["accuracy"]
    assert (accuracy["before"], accuracy["after"]) == pytest.approx((before, after))
    assert before - after <= 10

    words = ["quantize", tmp_path / "m.onnx", "--max-accuracy-drop", 1]
    np.savez(tmp_path / "bare.npz", x=x)
    assert "labels" in hone(*words, "--input-data", tmp_path / "bare.npz", status=2).stderr
    assert "--input-data" in hone(*words, status=2).stderr


def test_build_meets_a_budget_in_the_same_way(tmp_path):
    source = save(chain(4, {2}), tmp_path / "m.onnx")
    flags = ["--precision", "int8", "--min-cosine", 0.9, "--iterations", 6, "--samples", 32]
    found = hone_json("build", source, *flags)
    assert found["chosen"] == "quantized" and kept(found["stages"]["quantized"]) == ["l2"]
