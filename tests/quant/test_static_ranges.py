"""Ranges by least error, and the rounding of a convolution's kernels."""

import numpy as np
import pytest
from support import normal, parse, session
from support.qdq import Quantized


def product():
    text = "g (float[N,4096,16] x) => (float[N,4096,16] y) { [layer] y = MatMul(x, w) }"
    return parse(text, w=normal(16, 16))


def ends(q, node, index=0):
    _, step, zero = q.operand(node, index)
    return -float(zero) * step, (255 - float(zero)) * step


def weighted_error(x, low, high):
    step = (high - low) / 255
    rounded = np.clip(np.round(x / step) * step, low, high)
    return np.sum((1 + np.abs(x) / np.sqrt(np.mean(x**2))) * (rounded - x) ** 2)


def test_the_default_chooses_each_end_for_the_least_error(tmp_path):
    rng = np.random.default_rng(0)
    shape = (16, 4096, 16)
    x = np.where(rng.random(shape) < 0.5, rng.exponential(1, shape), -rng.random(shape))
    x = x.astype(np.float32)
    q = Quantized(tmp_path, product(), {"x": x}, "--no-equalization")
    low, high = ends(q, "layer")
    assert q.report["recipe"]["method"] == "mse"
    assert low == pytest.approx(-1, abs=0.04) and high < 0.97 * x.max()
    tried = [weighted_error(x, -1, share * x.max()) for share in np.linspace(0.5, 1, 11)]
    assert weighted_error(x, low, high) < min(1.03 * min(tried), 0.97 * tried[-1])


def test_a_rare_peak_is_not_clipped(tmp_path):
    x = normal(16, 4096, 16, scale=0.1)
    x[3, 7, 5] = 20
    flags = tmp_path, product(), {"x": x}, "--no-equalization"
    assert ends(Quantized(*flags, "--method", "percentile"), "layer")[1] < 1
    assert ends(Quantized(*flags), "layer")[1] > 19


def test_an_output_is_not_clipped(tmp_path):
    text = "g (float[N,1,256,256] x) => (float[N,1,256,256] y) { y = Conv(x, w) }"
    x = np.random.default_rng(0).laplace(size=(16, 1, 256, 256)).astype(np.float32)
    model = parse(text, w=np.ones((1, 1, 1, 1), np.float32))
    q = Quantized(tmp_path, model, {"x": x})
    step = q.stored[q.producers["y"].input[1]]
    assert 255 * step == pytest.approx(x.max() - x.min(), rel=1e-5)


@pytest.mark.parametrize(("after", "clips"), [("Relu", True), ("LeakyRelu", False)])
def test_what_a_relu_discards_after_a_sum_takes_no_range(tmp_path, after, clips):
    text = f"""g (float[N,4,16,16] x) => (float[N,4,16,16] y) {{
        skip = Conv(x, a)  branch = Conv(x, b, offsets)
        [sum] s = Add(branch, skip)  r = {after}(s)  y = Conv(r, a)
    }}"""
    weights = {"a": normal(4, 4, 1, 1, scale=0.5), "b": normal(4, 4, 1, 1, seed=1, scale=0.5)}
    model = parse(text, offsets=np.float32([0, 0, 0, -200]), **weights)
    q = Quantized(tmp_path, model, {"x": normal(16, 4, 16, 16)})
    assert (ends(q, "sum")[0] > -10) == clips and q.fused_ops()["QLinearAdd"] == 1
    assert not clips or q.error() < 0.025


@pytest.mark.parametrize("flags", [[], ["--reduce-range"], ["--ep", "qnn"]])
def test_the_errors_of_a_kernel_add_up_to_half_a_step_at_most(tmp_path, flags):
    text = "g (float[N,6,8,8] x) => (float[N,40,6,6] y) { [layer] y = Conv<group = 2>(x, w) }"
    w = normal(40, 3, 3, 3)
    q = Quantized(tmp_path, parse(text, w=w), {"x": normal(8, 6, 8, 8)}, *flags)
    codes, scales, zeros = (np.float64(part) for part in q.operand("layer", 1))
    errors = w / scales.reshape(-1, 1, 1, 1) + zeros.reshape(-1, 1, 1, 1) - codes
    assert 0.5 < np.abs(errors).max() < 1 and np.abs(errors.sum((2, 3))).max() < 0.501


def test_smooth_pictures_gain_from_that(tmp_path):
    text = "g (float[N,8,7,7] x) => (float[N,32,1,1] y) { [layer] y = Conv(x, w) }"
    w, x = normal(32, 8, 7, 7), normal(64, 8, 1, 1) + normal(64, 8, 7, 7, seed=1, scale=0.02)
    q = Quantized(tmp_path, parse(text, w=w), {"x": x}, "--precision", "w8a16", "--no-equalization")
    scales = q.operand("layer", 1)[1].reshape(-1, 1, 1, 1)
    nearest = parse(text, w=np.round(w / scales) * scales)
    want, got = (session(model).run(None, {"x": x})[0] for model in (q.original, nearest))
    assert q.error() < 0.25 * np.linalg.norm(got - want) / np.linalg.norm(want)
