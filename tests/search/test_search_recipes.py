"""Which recipes the search tries between the plainest one of a precision and float."""

import numpy as np
import onnx
import pytest
from support import normal, parse
from support.chains import chain, rotation
from support.searching import assert_repeats, build, chosen, data, rows


def names(found, precision):
    return " | ".join(row["name"] for row in rows(found, precision))


def test_int4_gives_its_sensitive_layer_8_bits(tmp_path):
    """Two layers add to the output, and one adds a hundred times as much as the other."""
    text = """g (float[1,1024] x) => (float[1,1024] y) {
        [loud] a = MatMul(x, v)  t = Tanh(x)  [quiet] b = MatMul(t, w)  y = Add(a, b) }"""
    model = parse(text, v=normal(1024, 1024), w=normal(1024, 1024, seed=1, scale=0.01))
    flags = (
        "--goal",
        "size",
        "--no-optimize",
        "--min-cosine",
        0.9995,
        *data(tmp_path, x=normal(16, 1024, seed=2)),
    )
    found = build(tmp_path, model, *flags)
    (narrow, *others), (wide,) = rows(found, "int4"), rows(found, "w8")
    assert narrow["budget_used"] > 1 > wide["budget_used"]
    assert others[-1]["wide_nodes"] == ["loud"] and not others[-1]["kept_in_float"]
    assert chosen(found)["bytes"] < rows(found, "dynamic")[0]["bytes"]
    assert_repeats(tmp_path)


def test_a_winner_that_fails_its_confirmation_gives_way_to_a_smaller_one(tmp_path):
    """Rare large samples ruin int4. With a layer in float it would be larger than int8."""
    text = """g (float[N,256] x) => (float[N,256] y)
        { [small] h = MatMul(x, v)  a = Abs(h)  [last] y = MatMul(a, w) }"""
    v = np.eye(256, dtype=np.float32)[::-1].copy()  # exact in any precision
    model = parse(text, v=v, w=normal(256, 256, scale=0.002))
    x = normal(1000, 256, seed=1)
    x[2::200] *= 100  # neither fitted to nor judged at first
    flags = "--goal", "size", "--output-kind", "y=classes", "--max-kl", 1e-4, *data(tmp_path, x=x)
    found = build(tmp_path, model, *flags)
    assert rows(found, "int4")[0]["bytes"] < chosen(found)["bytes"]
    assert chosen(found)["bytes"] <= rows(found, "dynamic")[0]["bytes"]


def test_an_npu_gets_16_bits_only_where_it_needs_them(tmp_path):
    tail = "[up] u = Add(last, far)  [down] d = Sub(u, far)  [head] y = MatMul(d, out)"
    model = chain(3, set(), tail=tail, far=normal(32, scale=60), out=rotation(9))
    flags = "--no-compile", "--no-optimize", "--ep", "qnn", *data(tmp_path, x=normal(256, 32))
    found = build(tmp_path, model, *flags)
    winner = chosen(found)
    assert winner["precision"] == "int8" and not winner["kept_in_float"]
    assert {"up", "down"} <= set(winner["wide_nodes"]) and "l0" not in winner["wide_nodes"]
    zero_points = {
        t.data_type for t in onnx.load(tmp_path / "out" / "model.onnx").graph.initializer
    }
    assert {onnx.TensorProto.UINT8, onnx.TensorProto.UINT16} <= zero_points
    assert_repeats(tmp_path)


def normalized(batch):
    text = f"""g (float[{batch},16,512] x) => (float[{batch},16,512] y) {{
        h = LayerNormalization(x, gain)  p = MatMul(h, v)  t = Elu(p)  y = MatMul(t, w) }}"""
    weights = {"v": normal(512, 512, scale=0.05), "w": normal(512, 512, seed=1)}
    return parse(text, gain=np.ones(512, np.float32), **weights)


def test_one_scale_for_a_tensor_is_tried_only_without_a_batch(tmp_path):
    flags = (
        "--precision",
        "dynamic",
        "--min-cosine",
        0.99,
        *data(tmp_path, x=normal(32, 16, 512, seed=2)),
    )
    batched = names(build(tmp_path, normalized("N"), *flags), "dynamic")
    assert "fixed scales" in batched and "one scale" not in batched
    assert "one scale" in names(build(tmp_path, normalized("N"), *flags, "--dim", "N=1"), "dynamic")
    stated = build(tmp_path, normalized(1), *flags, "--activation-scale", "token")
    assert "scale" not in names(stated, "dynamic")


def test_dynamic_int8_keeps_the_layouts_of_its_float_convolutions(tmp_path):
    text = """g (float[N,16,32,32] x) => (float[N,1000] y) {
        a = Conv<pads = [1,1,1,1]>(x, u)  b = HardSwish(a)  c = Conv(b, v)
        d = GlobalAveragePool(c)  e = Flatten(d)  y = MatMul(e, w) }"""
    weights = {
        "u": normal(16, 16, 3, 3, scale=0.1),
        "v": normal(512, 16, 1, 1),
        "w": normal(512, 1000),
    }
    flags = "--precision", "dynamic", *data(tmp_path, x=normal(16, 16, 32, 32))
    assert "blocked_layout" in names(build(tmp_path, parse(text, **weights), *flags), "dynamic")


@pytest.mark.parametrize(
    ("layer", "shape", "weight"), [("Conv", "64,4,4", (64, 64, 1, 1)), ("MatMul", "64", (64, 64))]
)
def test_percentiles_are_tried_only_for_convolutions(tmp_path, layer, shape, weight):
    text = f"g (float[N,{shape}] x) => (float[N,{shape}] y) {{ y = {layer}(x, w) }}"
    samples = data(tmp_path, x=normal(32, *map(int, shape.split(","))))
    flags = "--goal", "size", "--min-cosine", 0.9999999, *samples
    found = build(tmp_path, parse(text, w=normal(*weight, seed=1)), *flags)
    tried = names(found, "int8")
    assert tried and ("percentile" in tried) == (layer == "Conv")
