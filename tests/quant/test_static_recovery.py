"""Bias correction, equalization and smoothing each lessen the error that they are meant for."""

import numpy as np
import pytest
from support import normal, parse
from support.qdq import FLOAT_LAYERS, Quantized


def test_bias_correction_cancels_the_mean_error_of_the_weights(tmp_path):
    text = """g (float[N,64] x, float[N,16,3,3] image) => (float[N,8] y1, float[N,8,1,1] y2) {
        y1 = Gemm(x, w)
        y2 = Conv<group = 2>(image, filters)
    }"""
    w, filters = normal(64, 8), normal(8, 8, 3, 3)
    model = parse(text, w=w - w.mean(0), filters=filters - filters.mean((1, 2, 3), keepdims=True))
    data = {"x": 20 + normal(32, 64), "image": 20 + normal(32, 16, 3, 3)}
    flags = "--precision", "w8a16", "--no-equalization"
    assert (
        Quantized(tmp_path, model, data, *flags, "--no-bias-correction").error(fused=[False]) > 0.05
    )
    assert Quantized(tmp_path, model, data, *flags).error(fused=[False]) < 0.012


def test_equalization_evens_out_neighbouring_layers_at_no_cost(tmp_path):
    text = """g (float[N,4,6,6] x) => (float[N,4,3,3] y) {
        c1 = Conv(x, w1, b1)
        r1 = Relu(c1)
        pooled = MaxPool<kernel_shape = [2,2]>(r1)
        c2 = Conv<group = 16>(pooled, w2)
        y = Conv(c2, w3)
    }"""
    sizes = np.geomspace(0.03, 30, 16, dtype=np.float32)
    weights = {"w1": normal(16, 4, 1, 1) * sizes[:, None, None, None], "b1": normal(16) * sizes}
    weights |= {"w2": normal(16, 1, 3, 3), "w3": normal(4, 16, 1, 1) / sizes[:, None, None]}
    model, data = parse(text, **weights), {"x": normal(32, 4, 6, 6)}
    unseen = {"x": normal(8, 4, 6, 6, seed=1)}
    plain = Quantized(tmp_path, model, data, "--no-equalization")
    assert plain.error(unseen) > 0.3
    for flag in "--per-channel", "--no-per-channel":
        q = Quantized(tmp_path, model, data, flag)
        assert q.ops == plain.ops and q.error(unseen) < 0.08


def test_outlying_channels_are_smoothed_into_the_weights(tmp_path):
    text = """g (float[N,8,32] x) => (float[N,8,16] y1, float[?,16] y2, float[N,8,16] y3,
        float[N,8,32] skip) <int64[2] rows = {-1, 32}> {
        alone = LayerNormalization(x, gamma, beta)
        flat = Reshape(alone, rows)
        y2 = Gemm(flat, w2)
        shared = LayerNormalization(x, gamma, beta)
        y1 = MatMul(shared, w1)
        y3 = MatMul(shared, w3)
        skip = Add(shared, x)
    }"""
    gamma, beta = np.ones(32, np.float32), np.zeros(32, np.float32)
    gamma[3], beta[7] = 60, 200
    damping = np.where(gamma + beta > 1, 0.01, 1).astype(np.float32)[:, None]
    weights = {f"w{i}": normal(32, 16, seed=i) * damping for i in (1, 2, 3)}
    model, data = parse(text, gamma=gamma, beta=beta, **weights), {"x": normal(32, 8, 32)}
    unseen = {"x": normal(8, 8, 32, seed=9)}
    assert Quantized(tmp_path, model, data, "--no-equalization").error(unseen) > 0.2
    q = Quantized(tmp_path, model, data)
    assert q.ops["Mul"] == 1 and q.ops["QuantizeLinear"] == 2
    assert not FLOAT_LAYERS & set(q.fused_ops()) and q.error(unseen) < 0.03


def test_channels_that_differ_by_chance_are_not_stretched_into_saturation(tmp_path):
    model = parse("g (float[N,256] x) => (float[N,16] y) { y = MatMul(x, w) }", w=normal(256, 16))
    data, unseen = ({"x": normal(64, 256, seed=i) * normal(64, 256, seed=i + 1)} for i in (1, 3))
    assert Quantized(tmp_path, model, data).error(unseen) < 0.04


@pytest.mark.parametrize(
    ("count", "spread", "share"), [(16, 1, 1.05), (128, 1, 1.05), (64, 10, 0.25)]
)
def test_a_channel_that_was_seldom_on_keeps_room(tmp_path, count, spread, share):
    text = "g (float[N,64] x) => (float[N,10] y) { h = Gemm(x, w, b) r = Relu(h) y = MatMul(r, v) }"
    sizes = np.geomspace(1 / spread, spread, 128, dtype=np.float32)
    w, v = normal(64, 128, scale=0.12) * sizes, normal(128, 10, seed=1) / sizes[:, None]
    model, data = parse(text, w=w, b=-sizes, v=v), {"x": normal(count, 64, seed=2)}
    unseen = {"x": normal(2000, 64, seed=3)}
    plain = Quantized(tmp_path, model, data, "--no-equalization").error(unseen)
    assert Quantized(tmp_path, model, data).error(unseen) < share * plain


def test_smoothing_heeds_every_filter_that_shares_a_scale(tmp_path):
    w, x = normal(16, 640), normal(256, 16)
    x[:, 0] *= 30
    w[0] *= 0.01
    w[0, -1] = 4
    model = parse("g (float[N,16] x) => (float[N,640] y) { y = MatMul(x, w) }", w=w)
    plain = Quantized(tmp_path, model, {"x": x}, "--no-per-channel", "--no-equalization").error()
    assert Quantized(tmp_path, model, {"x": x}, "--no-per-channel").error() <= plain


def residual_network(outputs="", join="Relu"):
    text = f"""g (float[N,4,8,8] x) => (float[N,4,4,4] y {outputs}) {{
        c0 = Conv(x, into, b)  r0 = Relu(c0)
        p = MaxPool<kernel_shape = [2,2], strides = [2,2]>(r0)
        h = Conv(p, out_of)  c1 = Conv(h, again)  s1 = Add(p, c1)  r1 = {join}(s1)
        c2 = Conv<group = 16>(r1, depthwise)  s2 = Add(c2, r1)
        y = Conv(s2, last)
    }}"""
    sizes = np.geomspace(0.03, 30, 16, dtype=np.float32)[:, None, None]
    weights = {name: normal(16, 4, 1, 1, seed=len(name)) for name in ("into", "again")}
    weights = {name: w * sizes[:, None] for name, w in weights.items()}
    weights["out_of"] = normal(4, 16, 1, 1, scale=0.1) / sizes
    weights |= {"last": normal(4, 16, 1, 1, seed=1) / sizes, "depthwise": normal(16, 1, 1, 1)}
    return parse(text, b=normal(16) * sizes.ravel(), **weights)


def test_a_residual_stream_is_equalized_as_a_whole(tmp_path):
    model, data = residual_network(), {"x": normal(64, 4, 8, 8)}
    unseen = {"x": normal(8, 4, 8, 8, seed=1)}
    plain = Quantized(tmp_path, model, data, "--no-equalization")
    assert plain.error(unseen) > 0.3
    q = Quantized(tmp_path, model, data)
    assert q.ops == plain.ops and q.fused_ops()["QLinearAdd"] == 2 and q.error(unseen) < 0.08


@pytest.mark.parametrize("leak", [{"outputs": ", float[N,16,4,4] r1"}, {"join": "HardSwish"}])
def test_a_stream_that_others_read_keeps_its_numbers(tmp_path, leak):
    data = {"x": normal(16, 4, 8, 8)}
    q = Quantized(tmp_path, residual_network(**leak), data, "--precision", "int16")
    assert not any("equalized" in name for name in q.producers if name[0] in "rsp")
    assert q.error(fused=[False]) < 0.02
