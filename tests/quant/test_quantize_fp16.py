"""`hone quantize --precision fp16`."""

import os

import numpy as np
import onnx
import pytest
from support import hone, normal, parse, save
from support.quantizing import counts, error, quantize, reasons, samples, stored

CLOSE = 3e-3


def fp16(folder, model, *flags, **options):
    return quantize(folder, model, *(flags or ["--no-verify"]), precision="fp16", **options)


def halves(model):
    """The computed values that are float16. The CPU runs many such nodes in float32 all the same,
    so results alone would not show an overflow."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {v.name: v.type.tensor_type.elem_type for v in graph.value_info}
    return {name for name, dtype in types.items() if dtype == onnx.TensorProto.FLOAT16}


def test_a_plain_network_has_a_cast_at_each_end(tmp_path):
    text = """g (float[N,8,6,6] x) => (float[N,8,12,12] big, float[N,8] y)
        <float[N,8,6,6] c, float[4] scales = {1, 1, 2, 2}> {
        c = Conv<pads = [1, 1, 1, 1]>(x, w)
        r = Relu(c)
        big = Resize(r, "", scales)
        pooled = GlobalAveragePool(big)
        flat = Flatten(pooled)
        y = Softmax(flat)
    }"""
    model = parse(text, w=normal(8, 8, 3, 3, scale=0.1))
    _, out = fp16(tmp_path, model)
    assert counts(out)["Cast"] == 3 and {"c", "r", "pooled"} <= halves(out)
    assert (out.graph.input, out.graph.output) == (model.graph.input, model.graph.output)
    assert stored(out, "scales").dtype == np.float32
    assert error(model, out, x=normal(2, 8, 6, 6)) < CLOSE


@pytest.mark.parametrize("vectors", ["baseline", "best"])
def test_weights_round_as_numpy_rounds_them(tmp_path, vectors):
    every = np.arange(0x7BFF + 1, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (every[:-1] + every[1:]) / 2
    odd = np.float32([np.inf, np.nan, 1e-30])
    w = np.concatenate([every, ties, np.nextafter(ties, 0), np.nextafter(ties, 1e9), odd])
    w = np.stack([w, -w])
    model = parse(f"g (float[N,2] x) => (float[N,{w.shape[1]}] y) {{ y = MatMul(x, w) }}", w=w)
    _, out = fp16(tmp_path, model, env=os.environ | {"HONE_VECTORS": vectors})
    assert stored(out, "w").tobytes() == w.astype(np.float16).tobytes()


RISKS = {
    "squares": "a = Mul(h, h) b = ReduceMean<axes = [-1]>(a) c = Sqrt(b) t = Div(h, c)",
    "inverse root": """s = Pow(h, two) a = ReduceMean<axes = [-1]>(s) b = Add(a, tiny)
        r = Sqrt(b) c = Reciprocal(r) t = Mul(h, c)""",
    "softmax": "s = Mul(h, small) a = Exp(s) b = ReduceSum(a) c = Add(b, two) t = Div(a, c)",
    "mask": """k = Less(x, two) a = Where(k, h, lowest) b = Add(a, h) c = Mul(b, small)
        t = Softmax(c)""",
    "constants": "a = Mul(h, huge) b = Relu(a) c = Mul(b, tiny) t = Tanh(c)",
    "sizes": """n = Size(x) a = Cast<to = 1>(n) b = Mul(a, a) c = Sqrt(b) d = Div(h, c)
        t = Tanh(d)""",
    "angles": "a = Mul(x, thousand) b = Add(a, two) c = Sin(b) t = Mul(h, c)",
}


@pytest.mark.parametrize("risk", RISKS)
def test_what_float16_cannot_hold_stays_in_float32(tmp_path, risk):
    text = f"""g (float[N,32] x) => (float[N,32] y) <float two = {{2}}, float tiny = {{1e-9}},
        float small = {{0.004}}, float thousand = {{1000}}, float huge = {{1e6}},
        float lowest = {{-3e38}}> {{
        p = MatMul(x, v)  h = Abs(p)  {RISKS[risk]}  u = MatMul(t, w)  y = Neg(u) }}"""
    model = parse(text, v=normal(32, 32, scale=60), w=normal(32, 32, seed=1))
    _, out = fp16(tmp_path, model)
    kept = {"a", "b", "c"} & {name for node in out.graph.node for name in node.output}
    assert kept and not kept & halves(out) and {"p", "u"} <= halves(out)
    assert error(model, out, x=normal(5, 32, seed=2)) < CLOSE


def test_calibration_shows_an_overflow_and_the_weights_are_still_narrow(tmp_path):
    text = """g (float[N,32] x) => (float[N,32] y) {
        a = MatMul(x, u)  b = MatMul(a, v)  c = Relu(b)  d = LayerNormalization(c, gain)
        e = MatMul(d, u)  y = Tanh(e) }"""
    weights = {"u": normal(32, 32, scale=0.2), "v": normal(32, 32, seed=1, scale=5000)}
    model, x = parse(text, gain=normal(32), **weights), normal(8, 32, seed=2, scale=10)
    assert "b" in halves(fp16(tmp_path, model)[1])
    _, out = fp16(tmp_path, model, *samples(tmp_path, x=x))
    assert {"a", "e"} <= halves(out) and not {"b", "c", "d"} & halves(out)
    assert stored(out, "v").dtype == np.float16 and error(model, out, x=x) < CLOSE


def test_branches_and_loops(tmp_path):
    text = """g (float[N,32] x, bool k, int64 turns) => (float[N,32] y, float[N,32] z) {
        h = MatMul(x, w)
        y = If(k) <then_branch = a () => (float[N,32] r) { r = MatMul(h, w) },
                   else_branch = b () => (float[N,32] s) { s = Identity(h) }>
        z = Loop(turns, "", h) <body = c (int64 i, bool go, float[N,32] state)
            => (bool on, float[N,32] next) {
            on = Identity(go)  p = MatMul(state, w)  q = Add(p, x)  next = Tanh(q) }>
    }"""
    model = parse(text, w=normal(32, 32, scale=0.15))
    found, out = fp16(tmp_path, model)
    assert len(found["quantized"]) == 3
    assert [t.data_type for t in out.graph.initializer] == [onnx.TensorProto.FLOAT16]
    for k in (True, False):
        assert error(model, out, x=normal(3, 32, seed=1), k=np.array(k), turns=np.array(3)) < CLOSE


def test_excluded_and_unsuited_nodes_keep_their_types(tmp_path):
    text = """g (float[N,32] x, uint8[N,32] bytes)
        => (float[N,32] y, float[N,32] z, float[N,32] e) {
        [exact] y = MatMul(x, w)
        real = Cast<to = 1>(bytes)  a = MatMul(real, w)  b = LpNormalization(a)  z = Relu(b)
        e = Exp(x)
    }"""
    model = parse(text, w=normal(32, 32))
    found, out = fp16(tmp_path, model, "--exclude-nodes", "exact", "--no-verify")
    assert "--exclude" in reasons(found)["exact"] and "range" in reasons(found)["e"]
    assert np.array_equal(stored(out, "w"), normal(32, 32)) and counts(out)["Cast"] == 2
    pixels = np.arange(96, dtype=np.uint8).reshape(3, 32)
    assert error(model, out, x=normal(3, 32, seed=1), bytes=pixels) < CLOSE


def test_a_model_without_layers_has_nothing_to_gain(tmp_path):
    source = save(parse("g (float[N] x) => (float[N] y) { y = Relu(x) }"), tmp_path / "m.onnx")
    done = hone("quantize", source, "--precision", "fp16", status=1)
    assert "nothing to quantize" in done.stdout + done.stderr


@pytest.mark.parametrize("perm", ["1,0,2", "1,2,0"])
@pytest.mark.parametrize("factor", ["t", "scaled"])
def test_a_transposed_batch_loads_in_the_runtime(tmp_path, perm, factor):
    text = f"""g (int64[32,32] i) => (float[32,32,32] y) <float gain = {{0.5}}> {{
        rows = Gather(table, i)
        t = Transpose<perm = [{perm}]>(rows)
        {"scaled = Mul(t, gain)" if factor == "scaled" else ""}
        y = MatMul({factor}, w)
    }}"""
    model = parse(text, table=normal(40, 32), w=normal(32, 32, seed=1))
    _, out = fp16(tmp_path, model, "--no-optimize")
    assert stored(out, "w").dtype == stored(out, "table").dtype == np.float16
    assert error(model, out, i=np.arange(1024).reshape(32, 32) % 40) < CLOSE


def test_a_weight_that_is_also_read_transposed_is_stored_once(tmp_path):
    text = """g (float[N,64] x) => (float[N,64] y) {
        h = MatMul(x, w)  r = Relu(h)  t = Transpose(w)  y = MatMul(r, t)
    }"""
    model = parse(text, w=normal(64, 48))
    _, out = fp16(tmp_path, model)
    assert sum(len(t.raw_data) for t in out.graph.initializer) == 64 * 48 * 2
    assert error(model, out, x=normal(8, 64, seed=1)) < CLOSE
