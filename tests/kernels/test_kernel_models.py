"""What a build gives to the kernels, and that the functions for them compute the same."""

import re

import numpy as np
import pytest
from onnx import numpy_helper
from support import normal, parse
from support.decoders import tiny_decoder
from support.kernels import LIBRARY, attributes, check_build, kernel_session, kinds

WIDTH = 72  # no multiple of a run or a block
X = f"float[B, T, {WIDTH}] x"
SAMPLES = {"x": normal(8, 9, WIDTH)}


def layer(body, outputs=f"float[B, T, {WIDTH}] y", inputs=X, opset=20, **more):
    """Names that begin with w are matrices, with b biases, and with g gains."""
    weights = {}
    for seed, name in enumerate(sorted({*re.findall(r"\b[wbg]\d\b", body)})):
        row = normal(WIDTH, seed=seed, scale=0.3) + (name[0] == "g")
        weights[name] = normal(WIDTH, WIDTH, seed=seed, scale=0.1) if name[0] == "w" else row
    return parse(f"g ({inputs}) => ({outputs}) {{ {body} }}", opset, 10, **weights | more)


def check(folder, model, samples=SAMPLES, feeds=(), limit=0.04, **recipe):
    # Both ways round alike, but a value near a tie may round the other way.
    return check_build(folder, model, samples, feeds, limit, limit / 4, **recipe)


FUSED = {
    "bias": "m = MatMul(x, w1) y = Add(b1, m)",
    "relu": "m = MatMul(x, w1) y = Relu(m)",
    "gelu": "m = MatMul(x, w1) a = Add(m, b1) y = Gelu(a)",
    "tanh": 'm = MatMul(x, w1) a = Add(m, b1) y = Gelu<approximate = "tanh">(a)',
    "silu": "m = MatMul(x, w1) s = Sigmoid(m) y = Mul(m, s)",
    "gate": "m = MatMul(x, w1) u = MatMul(x, w2) s = Sigmoid(m) a = Mul(m, s) y = Mul(u, a)",
    "residual": "n = LayerNormalization(x, g1, b1) m = MatMul(n, w1) y = Add(x, m)",
    "no shift": "n = LayerNormalization<epsilon = 0.5>(x, g1) y = MatMul(n, w1)",
    "rms": """s = Mul(x, x) k = Constant<value_ints = [-1]>() v = ReduceMean(s, k)
              e = Constant<value_float = 0.25>() r = Add(v, e) d = Sqrt(r) u = Div(x, d)
              n = Mul(u, g1) y = MatMul(n, w1)""",
}


@pytest.mark.parametrize("mode", ["dynamic", "int4"])
@pytest.mark.parametrize("name", FUSED)
def test_a_layer_with_its_neighbours_is_one_node(tmp_path, name, mode):
    feeds = [{"x": normal(*shape, WIDTH)} for shape in ((1, 1), (0, 3), (2, 0))]
    limit = 0.04 if mode == "dynamic" else 0.2
    made = check(tmp_path, layer(FUSED[name]), feeds=feeds, mode=mode, limit=limit)
    assert kinds(made) == {"Linear" if mode == "dynamic" else "BlockLinear": 1}


@pytest.mark.parametrize("run", [16, 32])
def test_siblings_join_and_their_norm_is_kept_for_others(tmp_path, run):
    body = """n = LayerNormalization(x, g1, b1) m = MatMul(n, w1) q = Add(m, b2)
              k = MatMul(n, w2) v = MatMul(n, narrow) z = MatMul(n, w3)"""
    outputs = ", ".join(f"float[B, T, {5 if o == 'v' else WIDTH}] {o}" for o in "qkvzn")
    made = check(tmp_path, layer(body, outputs, narrow=normal(WIDTH, 5)), run=run)
    assert kinds(made) == {"Linear": 2}
    assert sorted(len(attributes(node)["widths"]) for node in made.graph.node) == [1, 3]


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("m = MatMul(x, w1) a = Relu(m) y = Sub(a, m)", {"Relu", "Sub"}),
        ("m = MatMul(x, w1) r = ReduceMax(x, one) y = Add(m, r)", {"ReduceMax", "Add"}),
        ("n = LayerNormalization(x, g1) m = MatMul(n, w1) y = Add(m, n)", {"LayerNormalization"}),
        ("n = LayerNormalization<axis = 1>(x, g1) y = MatMul(n, w1)", {"LayerNormalization"}),
        ("m = MatMul(x, w1) a = Relu(m) u = MatMul(a, w2) y = Mul(a, u)", {"Mul"}),
    ],
)
def test_what_would_change_the_result_is_not_fused(tmp_path, body, left):
    model = layer(body, one=np.array([1]))
    assert kinds(check(tmp_path, model, equalization=False)).keys() - {"Linear"} == left


def test_outliers_are_smoothed_and_multiplied_in_float_inside_the_kernel(tmp_path):
    x = normal(64, 9, WIDTH) * np.geomspace(0.1, 3, WIDTH, dtype=np.float32) + normal(WIDTH) * 9
    x[..., 5] *= 3000
    made = check(tmp_path, layer(FUSED["bias"]), {"x": x}, limit=0.001)
    (node,) = made.graph.node
    assert len(node.input) == 12 and all(node.input[8:])


@pytest.mark.parametrize("run", [16, 32])
def test_weights_of_any_shape_keep_within_the_bounds(tmp_path, run):
    w = np.sign(normal(WIDTH, WIDTH))
    w[:, :8], w[:, 8], w[:, 9] = 1, 0, 1e-30
    w[:, 10:20] = np.eye(WIDTH, 10)
    alike = normal(32, 9, 1) + normal(32, 9, WIDTH, seed=1, scale=0.05)  # so that GPTQ moves much
    made = check(tmp_path, layer("y = MatMul(x, w1)", w1=w), {"x": alike}, run=run)
    name = made.graph.node[0].input[1]
    codes = next(numpy_helper.to_array(t) for t in made.graph.initializer if t.name == name)
    runs = np.pad(codes.astype(int), [(0, 0), (0, -WIDTH % run)]).reshape(WIDTH, -1, run)
    assert 160 < np.linalg.norm(runs, axis=2).max() <= 170


def test_a_tied_table_is_stored_once(tmp_path):
    text = """g (int64[B, T] ids) => (float[B, T, 300] y) {
        e = Gather(table, ids) h = Tanh(e) t = Transpose(table) y = MatMul(h, t) }"""
    made = check(tmp_path, parse(text, table=normal(300, 64)), {"ids": np.arange(72).reshape(8, 9)})
    assert sum(np.prod(t.dims) == 300 * 64 for t in made.graph.initializer) == 1


def test_a_branch_gets_kernels_for_its_own_weights_only(tmp_path):
    body = """s = ReduceSum<keepdims = 0>(x) z = Constant<value_float = 0.0>() c = Greater(s, z)
        y = If(c) <then_branch = a () => (float[B, T, 72] p) { p = MatMul(x, w1) },
                   else_branch = b () => (float[B, T, 72] q) { m = MatMul(x, own) q = Add(m, b1) }
        >"""
    model = layer(body)
    branch = next(a.g for a in model.graph.node[-1].attribute if a.name == "else_branch")
    branch.initializer.append(numpy_helper.from_array(normal(WIDTH, WIDTH), "own"))
    found = kinds(check(tmp_path, model, feeds=[{"x": -SAMPLES["x"]}]))
    assert found["Linear"] == 1 and found["MatMul"] == 0


GROUPED = """
    q = MatMul(x, w1) k = MatMul(x, keys) v = MatMul(x, values)
    q4 = Reshape(q, six) qt = Transpose<perm = [0, 2, 1, 3]>(q4)
    k4 = Reshape(k, two) kt = Transpose<perm = [0, 2, 1, 3]>(k4)
    v4 = Reshape(v, two) vt = Transpose<perm = [0, 2, 1, 3]>(v4)
    all_k = Concat<axis = 2>(past_k, kt) all_v = Concat<axis = 2>(past_v, vt)
    ku = Unsqueeze(all_k, axis) ke = Expand(ku, thrice) kr = Reshape(ke, heads)
    vu = Unsqueeze(all_v, axis) ve = Expand(vu, thrice) vr = Reshape(ve, heads)
    kk = Transpose<perm = [0, 1, 3, 2]>(kr) s = MatMul(qt, kk) masked = Add(s, mask)
    p = Softmax(masked) o = MatMul(p, vr) ot = Transpose<perm = [0, 2, 1, 3]>(o)
    y = Reshape(ot, joined)"""


def test_grouped_heads_a_mask_and_a_cache_are_one_node(tmp_path):
    def feed(batch, past, new):
        hidden = np.where(normal(batch, 1, 1, past + new) > 1, -1e4, 0).astype(np.float32)
        caches = {f"past_{c}": normal(batch, 2, past, 12, seed=ord(c)) for c in "kv"}
        return {"x": normal(batch, new, WIDTH), "mask": hidden} | caches

    past = ", ".join(f"float[B, 2, P, 12] past_{c}" for c in "kv")
    present = ", ".join(f"float[B, 2, A, 12] all_{c}" for c in "kv")
    shapes = {"six": [0, 0, 6, 12], "two": [0, 0, 2, 12], "axis": [2], "thrice": [1, 1, 3, 1, 1]}
    shapes |= {"heads": [0, 6, -1, 12], "joined": [0, 0, WIDTH]}
    model = layer(
        GROUPED,
        f"float[B, T, {WIDTH}] y, {present}",
        f"{X}, {past}, float[B, 1, 1, A] mask",
        keys=normal(WIDTH, 24, scale=0.05),
        values=normal(WIDTH, 24, seed=1),
        **{name: np.array(sizes) for name, sizes in shapes.items()},
    )
    made = check(tmp_path, model, feed(8, 5, 4), [feed(1, 0, 7), feed(2, 300, 1)])
    (attention,) = (node for node in made.graph.node if node.op_type.startswith("Attention"))
    assert attributes(attention)["shared_heads"] == 2
    assert attention.input[4:] == ["past_k", "past_v"] and attention.output[1:] == [
        "all_k",
        "all_v",
    ]
    assert kinds(made)["Linear"] == 1 and not kinds(made).keys() & {"Transpose", "Reshape"}


def test_a_decoder_generates_the_same_alone_in_a_batch_and_on_threads(tmp_path):
    model, ids = tiny_decoder(width=64, position_ids=False), np.arange(96).reshape(8, 12)
    empty = np.zeros((8, 2, 0, 32), np.float32)
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    feed |= {value.name: empty for value in model.graph.input[2:]}
    made = check(tmp_path, model, feed, limit=0.06)
    assert (kinds(made)["Attention"], kinds(made)["Linear"]) == (2, 9)
    together = kernel_session(made, LIBRARY, threads=2).run(None, feed)
    alone = kernel_session(made).run(None, {name: value[3:4] for name, value in feed.items()})
    for many, one in zip(together, alone, strict=True):
        assert np.array_equal(many[3:4], one)
