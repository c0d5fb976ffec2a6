"""Which convolutions a build gives to the kernels, and what goes channels last with them."""

import re

import numpy as np
import onnx
import pytest
from support import nodes, normal, parse
from support.kernels import attributes, check_build, kernel_session, kinds

C = 32
X = f"float[N, {C}, H, W] x"
SAMPLES = {"x": normal(8, C, 12, 11)}
OTHER_SIZES = [{"x": normal(1, C, 5, 9, seed=1)}, {"x": normal(3, C, 4, 4, seed=2)}]
CONVS = {"ByteConv", "WordConv", "FloatConv"}
SAME = "<pads = [1, 1, 1, 1]>"


def network(body, inputs=X, rank=4, opset=18, **more):
    """Names that begin with w are filters of 3 by 3, with p of one pixel, and with b biases."""
    shapes = {"w": (C, C, 3, 3), "p": (C, C, 1, 1), "b": (C,)}
    weights = {
        name: normal(*shapes[name[0]], seed=seed, scale=0.06 if name[0] == "w" else 0.2)
        for seed, name in enumerate(sorted({*re.findall(r"\b[wpb]\d\b", body)}))
    }
    arrays = {n: v if isinstance(v, np.ndarray) else np.array(v) for n, v in more.items()}
    text = f"g ({inputs}) => (float[{', '.join('?' * rank)}] y) {{ {body} }}"
    return parse(text, opset, 8, **weights | arrays)


def check(folder, model, samples=SAMPLES, feeds=OTHER_SIZES, mode="dynamic", **recipe):
    limit = 2e-5 if mode is None else 0.04
    return check_build(folder, model, samples, feeds, limit, limit, mode=mode, **recipe)


def convs(model):
    return [node for node in nodes(model.graph) if node.op_type.rstrip("0123456789") in CONVS]


def others(model):
    return {kind: count for kind, count in kinds(model).items() if kind not in CONVS}


NORM = {"scale": normal(C), "mean": normal(C, seed=1), "spread": normal(C) ** 2 + 1}
ENDINGS = {
    "relu": "y = Relu(c)",
    "relu6": "y = Clip(c, zero, one)",
    "clip above": "y = Min(c, one)",
    "leaky": "y = LeakyRelu<alpha = 0.1>(c)",
    "sigmoid": "y = Sigmoid(c)",
    "silu": "s = Sigmoid(c) y = Mul(c, s)",
    "hard swish": "y = HardSwish(c)",
    "hard swish of its own": "s = HardSigmoid<alpha = 0.3, beta = 0.4>(c) y = Mul(s, c)",
    "hard sigmoid": "y = HardSigmoid(c)",
    "residual first": "s = Add(x, c) y = Relu(s)",
    "residual last": "r = Relu(c) y = Add(r, x)",
    "scaled after": "r = Relu(c) m = Mul(r, column) y = Add(m, one)",
    "norm after": "r = Relu(c) n = BatchNormalization(r, scale, b2, mean, spread) y = Add(n, x)",
}
CONSTANTS = {"zero": np.float32(0), "one": np.float32(1), "column": normal(C, 1, 1)} | NORM


@pytest.mark.parametrize("name", ENDINGS)
def test_a_convolution_with_its_ending_is_one_node(tmp_path, name):
    model = network(f"c = Conv{SAME}(x, w1, b1) {ENDINGS[name]}", **CONSTANTS)
    made = check(tmp_path, model, mode=None)
    assert kinds(made) == {"FloatConv": 1, "Transpose": 2}


@pytest.mark.parametrize(
    ("window", "shape"),
    [
        ("strides = [2, 1], pads = [0, 2, 1, 0]", (24, C, 2, 3)),
        ("dilations = [2, 1], pads = [2, 1, 2, 1]", (C, C, 3, 3)),
        ('strides = [2, 2], auto_pad = "SAME_UPPER"', (64, C, 3, 2)),
        ('strides = [2, 3], auto_pad = "SAME_LOWER"', (64, C, 2, 4)),
        ('auto_pad = "VALID"', (20, C, 3, 3)),
        ("group = 4, pads = [1, 1, 1, 1]", (C, 8, 3, 3)),
        ("group = 32, pads = [2, 2, 2, 2], strides = [2, 2]", (C, 1, 5, 5)),
        ("group = 32, pads = [1, 1, 1, 1]", (2 * C, 1, 3, 3)),
    ],
)
def test_any_window_gives_the_same(tmp_path, window, shape):
    body = f"c = Conv{SAME}(x, w1) r = Relu(c) y = Conv<{window}>(r, filters)"
    made = check(tmp_path, network(body, filters=normal(*shape, scale=0.1)), run=32)
    assert len(convs(made)) == 2 and others(made) == {"Transpose": 2}


def test_a_sequence_goes_the_same_way(tmp_path):
    body = """c = Conv<dilations = [2], pads = [4, 0]>(x, long, b1) r = Relu(c) s = Add(r, x)
        d = Conv<group = 32, pads = [3, 3]>(s, own)
        m = MaxPool<kernel_shape = [2], strides = [2]>(d) e = Conv<strides = [2]>(m, long)
        y = Transpose<perm = [0, 2, 1]>(e)"""
    weights = {"long": normal(C, C, 3, scale=0.1), "own": normal(C, 1, 7, scale=0.3)}
    model = network(body, f"float[N, {C}, T] x", 3, **weights)
    made = check(tmp_path, model, {"x": normal(8, C, 40)}, [{"x": normal(1, C, 6)}])
    assert len(convs(made)) == 3 and kinds(made)["Pool"] == 1


def test_squeeze_and_excite_needs_no_nodes_of_its_own(tmp_path):
    body = f"""c = Conv{SAME}(x, w1) a = GlobalAveragePool(c) s = Conv(a, p1, b1) r = Relu(s)
        e = Conv(r, p2, b2) g = HardSigmoid(e) m = Mul(g, c) y = Conv(m, p3)"""
    made = check(tmp_path, network(body))
    assert others(made) == {"Transpose": 2}
    _, squeeze, _, last = convs(made)
    assert attributes(squeeze)["squeeze"] == 1 and last.input[-1]


BETWEEN = {
    "max pool": "m = MaxPool<kernel_shape = [3, 2], strides = [2, 2], pads = [1, 0, 1, 1]>(c)",
    "rounding up": "m = MaxPool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1>(c)",
    "average": "m = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(c)",
    "with padding": """m = AveragePool<kernel_shape = [2, 3], auto_pad = "SAME_UPPER",
                                       count_include_pad = 1>(c)""",
    "global": "a = GlobalMaxPool(c) r = ReduceMean(c, pixels) s = Sub(a, r) m = Mul(c, s)",
    "across channels": "r = ReduceMax(c, channel) s = Softmax<axis = 1>(c) m = Mul(s, r)",
    "split": "a, b = Split<axis = 1, num_outputs = 2>(c) t = Tanh(a) m = Concat<axis = -3>(b, t)",
    "slice": "m = Slice(c, starts, ends, pixels)",
    "pad": 'm = Pad<mode = "reflect">(c, pads)',
    "nearest": "m = Resize(c, , scales)",
    "linear": 'm = Resize<mode = "linear">(c, , scales)',
    "to a size": """s = Shape(c) z = Mul(s, twice) r = Resize(c, , , z)
                    m = AveragePool<kernel_shape = [2, 2]>(r)""",
    "slope": "m = PRelu(c, column)",
    "norm": """j = Max(c, x) n = BatchNormalization(j, scale, b2, mean, spread) m = Relu(n)""",
    "enlarged": "m = ConvTranspose<strides = [2, 2]>(c, taps, b2)",
    "shuffled": 'e = Conv(c, wide) m = DepthToSpace<blocksize = 2, mode = "CRD">(e)',
}
LISTS = {"pixels": [-1, 2], "channel": [1], "starts": [1, 0], "ends": [99, -1]}
LISTS |= {"pads": [0, 0, 1, 2, 0, 0, 0, 1], "scales": np.float32([1, 1, 2, 3])}
LISTS |= {"twice": [1, 1, 2, 1], "taps": normal(C, C, 2, 2), "wide": normal(4 * C, C, 1, 1)}


@pytest.mark.parametrize("name", BETWEEN)
def test_what_lies_between_convolutions_keeps_their_layout(tmp_path, name):
    body = f"c = Conv{SAME}(x, w1, b1) {BETWEEN[name]} y = Conv{SAME}(m, w2)"
    optim = {"transposed_conv_to_conv": True}
    made = check(tmp_path, network(body, **CONSTANTS | LISTS), mode=None, optim=optim)
    turns = [n for n in made.graph.node if len(attributes(n).get("perm", [])) == 4]
    assert len(turns) == 2 and not kinds(made).keys() & {"Conv", "ConvTranspose", "MaxPool"}


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("r = Relu(c) y = Sub(r, c)", {"Relu", "Sub"}),
        ("a = ReduceMax(x, channel) y = Add(c, a)", {"ReduceMax", "Add"}),
        ("s = Sigmoid(c) m = Mul(c, s) y = Div(m, s)", {"Sigmoid", "Mul", "Div"}),
        ("r = Relu(c) y = Mul(r, row)", {"Mul"}),
        ("a = ReduceMax(c, channel) m = Mul(c, a) y = Conv(m, p1)", {"ReduceMax", "Mul"}),
    ],
)
def test_what_would_change_the_result_is_not_fused(tmp_path, body, left):
    model = network(
        f"c = Conv{SAME}(x, w1) {body}", f"float[N, {C}, 6, {C}] x", row=normal(C), **LISTS
    )
    made = check(tmp_path, model, {"x": normal(8, C, 6, C)}, [], mode=None)
    assert others(made).keys() - {"Transpose"} == left


@pytest.mark.parametrize(
    "pool",
    [
        "MaxPool<kernel_shape = [3, 3], strides = [2, 2]>",
        "AveragePool<kernel_shape = [5, 5], strides = [5, 5]>",
        "AveragePool<kernel_shape = [5, 5], strides = [5, 5], count_include_pad = 1>",
    ],
)
def test_a_pool_may_overhang_a_small_picture(tmp_path, pool):
    model = network(f"c = Conv{SAME}(x, w1) y = {pool}(c)")
    assert kinds(check(tmp_path, model, feeds=[{"x": normal(1, C, 2, 4)}], mode=None))["Pool"] == 1


@pytest.mark.parametrize(
    ("last", "left"),
    [
        ('Conv<strides = [2, 2], auto_pad = "SAME_UPPER">(c, p1)', None),
        ('Conv<strides = [4, 4], auto_pad = "SAME_UPPER">(c, p1)', "Conv"),
        ("MaxPool<kernel_shape = [2, 2], strides = [1, 70000]>(c)", "MaxPool"),
    ],
)
def test_a_stride_far_beyond_its_window_stays_with_the_runtime(tmp_path, last, left):
    model = network(f"c = Conv{SAME}(x, w1) y = {last}")
    made = check(tmp_path, model, {"x": normal(8, C, 13, 13)}, [{"x": normal(1, C, 16, 16)}], None)
    assert kinds(made).keys() - {"FloatConv", "Transpose"} == {left} - {None}


def test_an_infinite_factor_is_not_fused(tmp_path):
    column = np.where(np.arange(C) == 3, np.inf, 2).astype(np.float32)[:, None, None]
    body = f"c = Conv{SAME}(x, w1) s = Sigmoid(c) m = Mul(s, column) y = Tanh(m)"
    assert kinds(check(tmp_path, network(body, column=column), mode=None))["Mul"] == 1


def test_a_value_that_others_read_keeps_its_name_and_layout(tmp_path):
    model = network(f"c = Conv{SAME}(x, w1) i = InstanceNormalization(c, b1, b2) y = Conv(i, w2)")
    model.graph.output.append(onnx.helper.make_tensor_value_info("c", 1, ["N", C, "H", "W"]))
    assert len(convs(check(tmp_path, model))) == 2


def test_a_branch_gets_kernels_too(tmp_path):
    body = f"""c = Conv{SAME}(x, w1) s = ReduceSum<keepdims = 0>(x) k = Greater(s, zero)
        y = If(k) <then_branch = a () => (float[?, ?, ?, ?] p) {{ p = Conv{SAME}(c, w2) }},
                   else_branch = b () => (float[?, ?, ?, ?] q) {{ q = Relu(c) }}>"""
    made = check(tmp_path, network(body, **CONSTANTS), feeds=[{"x": -SAMPLES["x"]}])
    assert len(convs(made)) == 2


def test_a_region_that_saves_less_than_its_layout_costs_stays(tmp_path):
    body = f"""c = Conv{SAME}(x, w1) i = InstanceNormalization(c, b1, b2)
        y = Conv(i, few) """
    made = check(tmp_path, network(body, few=normal(2, C, 1, 1)))
    assert len(convs(made)) == 1 and kinds(made)["Conv"] == 1
    assert "changing the layout" in (tmp_path / "out" / "build_manifest.json").read_text()


def stack():
    """A first layer, one on a large picture, and two on a small one of many channels."""
    body = f"""[stem] a = Conv<pads = [2, 2, 2, 2]>(x, first, b1) r = Relu(a)
        [large] c = Conv{SAME}(r, w1) s = Relu(c) [down] d = Conv<strides = [4, 4]>(s, wider)
        t = Relu(d) [small] e = Conv{SAME}(t, wide) u = Relu(e) [point] y = Conv(u, last)"""
    sizes = {"first": (C, 3, 5, 5), "wider": (256, C, 4, 4), "wide": (256, 256, 3, 3)}
    sizes["last"] = 64, 256, 1, 1
    weights = {n: normal(*s, scale=np.prod(s[1:]) ** -0.5) for n, s in sizes.items()}
    return network(body, "float[N, 3, 24, 24] x", **weights)


PICTURES = {"x": normal(12, 3, 24, 24) + 0.5}


@pytest.mark.parametrize(
    ("recipe", "forms"),
    [
        ({"run": 32}, "Word Word+ Byte Byte+ Byte"),
        ({"run": 16}, "Word Word+ Byte Byte Byte"),
        ({"wide_nodes": ["point"], "nodes_to_exclude": ["large"]}, "Word Float+ Byte Byte Word"),
        ({"mode": None}, "Float Float+ Float Float Float"),
    ],
)
def test_each_layer_gets_the_arithmetic_that_suits_it(tmp_path, recipe, forms):
    made = check(tmp_path, stack(), PICTURES, [], **recipe)
    found = [n.op_type.split("Conv")[0] + "+" * attributes(n)["winograd"] for n in convs(made)]
    assert found == forms.split()
    assert attributes(convs(made)[0])["channels_first"] == 1 and kinds(made)["Transpose"] == 1
    together = kernel_session(made, threads=2).run(None, PICTURES)[0]
    alone = kernel_session(made).run(None, {"x": PICTURES["x"][7:8]})[0]
    assert np.array_equal(together[7:8], alone)
    assert kernel_session(made).run(None, {"x": PICTURES["x"][:0]})[0].shape == (0, 64, 6, 6)


def test_uneven_channels_are_smoothed_inside_the_kernel(tmp_path):
    sizes = np.geomspace(0.1, 10, 128, dtype=np.float32)[:, None, None]
    model = network(
        "r = Relu(x) y = Conv(r, many)", "float[N, 128, 6, 6] x", many=normal(96, 128, 1, 1) / sizes
    )
    (node,) = convs(check(tmp_path, model, {"x": normal(16, 128, 6, 6) * sizes}, []))
    assert node.op_type == "ByteConv1" and node.input[6]


def test_weights_that_are_not_finite_stay_in_float(tmp_path):
    weights = normal(C, C, 3, 3)
    weights[0, 0, 1, 1] = np.inf
    body = f"c = Conv{SAME}(x, odd) s = Slice(c, one, end, one) y = Conv(s, rest)"
    model = network(body, odd=weights, one=[1], end=[C], rest=normal(C, C - 1, 3, 3))
    assert [n.op_type[:4] for n in convs(check(tmp_path, model))] == ["Floa", "Word"]
