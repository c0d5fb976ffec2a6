"""Where static quantization puts its nodes, and what ONNX Runtime makes of them."""

import numpy as np
import pytest
from support import hone, hone_json, normal, parse, save, session
from support.qdq import FLOAT_LAYERS, Quantized

IMAGES = {"x": normal(8, 3, 8, 8)}


def network():
    text = """g (float[N,3,8,8] x) => (float[N,5] y) <float zero = {0}, float six = {6},
        float[4] twice = {1,1,2,2}> {
        [first] c1 = Conv<pads = [1,1,1,1]>(x, w1, b1)
        [pool] p = MaxPool<kernel_shape = [2,2], strides = [2,2]>(c1)
        r1 = Relu(p)
        [depthwise] c2 = Conv<pads = [1,1,1,1], group = 8>(r1, w2)
        clipped = Clip(c2, zero, six)
        [pointwise] c3 = Conv(clipped, w3, b1)
        [residual] sum = Add(c3, r1)
        r2 = Relu(sum)
        swished = HardSwish(r2)
        mean = GlobalAveragePool(swished)
        squeezed = Conv(mean, w3)
        gate = HardSigmoid(squeezed)
        gated = Mul(swished, gate)
        leaky = LeakyRelu(c3)
        soft = Sigmoid(c3)
        joined = Concat<axis = 1>(gated, leaky, soft)
        big = Resize<mode = "nearest">(joined, "", twice)
        small = AveragePool<kernel_shape = [4,4], strides = [4,4]>(big)
        flat = Flatten(small)
        [head] y = Gemm<transB = 1>(flat, w4, b4)
    }"""
    shapes = {"w1": (8, 3, 3, 3), "w2": (8, 1, 3, 3), "w3": (8, 8, 1, 1), "w4": (5, 96)}
    shapes |= {"b1": (8,), "b4": (5,)}
    return parse(text, **{k: normal(*s, seed=len(s), scale=0.3) for k, s in shapes.items()})


def attention(mask_type="int64"):
    text = f"""g (float[N,S,16] x, {mask_type}[N,S] mask) => (float[N,S,16] y)
        <float one = {{1}}, float fill = {{-10000}}, int64[1] axes = {{1}}, float two = {{2}},
         float tiny = {{1e-12}}> {{
        [norm] n = LayerNormalization(x, gamma, beta)
        [query] product = MatMul(n, wq)
        [bias] q = Add(beta, product)
        [key] k = MatMul(n, wk)
        turned = Transpose<perm = [0,2,1]>(k)
        [scores] s = MatMul(q, turned)
        real = Cast<to = 1>(mask)
        [widen] wide = Unsqueeze(real, axes)
        [invert] hidden = Sub(one, wide)
        [penalize] penalty = Mul(hidden, fill)
        [apply] masked = Add(s, penalty)
        p = Softmax(masked)
        [mix] mixed = MatMul(p, n)
        [out] o = MatMul(mixed, wk)
        [skip] y = Add(o, x)
    }}"""
    weights = {"wq": normal(16, 16, scale=0.1), "wk": normal(16, 16, seed=1, scale=0.1)}
    return parse(text, gamma=1 + normal(16, scale=0.1), beta=normal(16, scale=0.1), **weights)


def test_a_convolutional_network_runs_as_integers_from_end_to_end(tmp_path):
    q = Quantized(tmp_path, network(), IMAGES)
    fused = q.fused_ops()
    assert fused["QLinearConv"] == 4 and fused["QGemm"] == 1
    assert fused["QuantizeLinear"] == 1 and fused["DequantizeLinear"] == 0
    assert q.ops["Relu"] == q.ops["Clip"] == 0 and not q.left
    assert q.operand("pool", 0)[1:] == q.operand("depthwise", 0)[1:]
    assert q.operand("pool", 0)[2] == 0
    assert q.error() < 0.02


@pytest.mark.parametrize(
    ("flags", "weights", "activations", "opset", "limit"),
    [
        ("--symmetric --no-per-channel", np.int8, np.uint8, 17, 0.04),
        ("--weight-type uint8", np.uint8, np.uint8, 17, 0.02),
        ("--activation-type int8", np.int8, np.int8, 17, 0.02),
        ("--precision w8a16 --ep qnn", np.uint8, np.uint16, 21, 0.015),
        ("--precision int16 --activation-type int16", np.int16, np.int16, 21, 0.0002),
    ],
)
def test_types(tmp_path, flags, weights, activations, opset, limit):
    q = Quantized(tmp_path, network(), IMAGES, *flags.split())
    (codes, scales, _), (_, step, zero) = q.operand("first", 1), q.operand("first", 0)
    bias, bias_scales, _ = q.operand("first", 2)
    assert (codes.dtype, zero.dtype, bias.dtype) == (weights, activations, np.int32)
    assert scales.shape == (() if "per-channel" in flags or "qnn" in flags else (8,))
    assert np.array_equal(bias_scales, scales * step)
    assert zero == 128 or "--symmetric" not in flags
    assert q.report["opset"] == opset and q.error() < limit
    if activations == np.uint8:
        assert not FLOAT_LAYERS & set(q.fused_ops())


def test_recipes_that_are_slow_or_impossible_say_so(tmp_path):
    words = ["quantize", save(network(), tmp_path / "m.onnx"), "-o", tmp_path / "q.onnx"]
    slow = hone(*words, "--activation-type", "int8", "--samples", 2).stderr
    assert "runs in float" in " ".join(slow.split())
    assert "in float" in " ".join(hone(*words, "--ep", "cuda", "--samples", 2).stderr.split())
    refused = hone(*words, "--ep", "tensorrt", "--precision", "w8a16", status=2).stderr
    assert "only symmetric int8" in refused
    assert "'TopK'" in hone(*words, "--op-types", "TopK", status=2).stderr


def test_an_excluded_layer_stays_in_float_and_the_others_fuse(tmp_path):
    q = Quantized(tmp_path, network(), IMAGES, "--exclude-nodes", "pointwise")
    assert list(q.left) == ["pointwise"] and q.node("pointwise").input[1:] == ["w3", "b1"]
    assert not q.reads_integers("residual")
    fused = q.fused_ops()
    assert fused["QLinearConv"] == 3 and fused["QGemm"] == 1 and q.error() < 0.02


def test_no_form_of_product_falls_back_to_float(tmp_path):
    text = """g (float[N,16] x, float[N,4,16] rows, float[N,16] c) => (float[N,16] y1,
        float[N,16] y2, float[16,N] y3, float[N,16] y4, float[N,16] y5, float[N,4,16] y6,
        float[N,4,16] y7, float[N,16] y8, float[N,16] y9, float[N,4,16] y10)
        <float[1] scalar = {3}> {
        p1 = MatMul(x, w)
        y1 = Add(p1, b)
        p2 = MatMul(x, w)
        y2 = Add(p2, c)
        p3 = Gemm(c, w)
        y3 = Transpose(p3)
        y4 = Gemm<transB = 1, alpha = -0.5, beta = 2.0>(x, w, b)
        y5 = Gemm<beta = 3.0>(x, w, c)
        turned = Transpose(w)
        p6 = MatMul(rows, turned)
        y6 = Add(scalar, p6)
        y7 = MatMul(rows, batched)
        columns = Transpose(x)
        y8 = Gemm<transA = 1, transB = 1>(columns, turned, scalar)
        hidden = Relu(y1)
        y9 = MatMul(hidden, w)
        forked = MatMul(rows, w)
        inner = MatMul(forked, w)
        y10 = Sub(inner, forked)
    }"""
    model = parse(text, w=normal(16, 16), b=normal(16, seed=1), batched=normal(1, 16, 16))
    data = {"x": normal(9, 16), "rows": normal(9, 4, 16), "c": normal(9, 16, seed=2)}
    q = Quantized(tmp_path, model, data)
    assert not q.left and not FLOAT_LAYERS & set(q.fused_ops())
    assert "w" not in q.stored and q.error() < 0.025


def test_in_a_transformer_only_products_with_weights_are_quantized(tmp_path):
    data = {"x": normal(8, 6, 16), "mask": np.ones((8, 6), np.int64)}
    q = Quantized(tmp_path, attention(), data)
    assert set(q.left) == {"scores", "mix"} and q.ops["QuantizeLinear"] == 2
    fused = q.fused_ops()
    assert fused["MatMulIntegerToFloat"] + fused["QGemm"] == 3 and q.error() < 0.01


@pytest.mark.parametrize("mask_type", ["int64", "float"])
def test_an_npu_gets_all_but_the_mask_which_calibration_never_saw_at_work(tmp_path, mask_type):
    mask = np.ones((8, 6), np.int64 if mask_type == "int64" else np.float32)
    data = {"x": normal(8, 6, 16), "mask": mask}
    q = Quantized(tmp_path, attention(mask_type), data, "--ep", "qnn", "--precision", "w8a16")
    for name in "norm", "query", "bias", "scores", "mix", "skip":
        assert q.reads_integers(name, 0) and q.reads_integers(name, 1)
    assert not any(q.reads_integers(name) for name in ("widen", "penalize"))
    assert not q.reads_integers("invert", 1) and not q.reads_integers("apply", 1)
    assert q.left["apply"] == "it handles a mask"
    assert q.error(fused=[False]) < 0.01
    mask[:, 4:] = 0
    (before,) = session(q.model).run(None, data)
    data["x"][:, 4:] *= -1
    assert np.array_equal(session(q.model).run(None, data)[0][:, :4], before[:, :4])


def test_an_npu_leaves_sizes_small_divisors_and_mixed_ranges_exact(tmp_path):
    text = """g (float[N,64] x, int64[N] ids) => (float[N,?] part, float[N,64] ratio,
        float[N,128] both, float[N,64] embedded) <int64[1] one = {1}, int64[1] zero = {0},
        float[2] factors = {1000, 0.375}, float big = {2000}> {
        y = MatMul(x, w)
        shape = Shape(y)
        real = Cast<to = 1>(shape)
        [resize] scaled = Mul(real, factors)
        whole = Cast<to = 7>(scaled)
        width = Gather(whole, one)
        part = Slice(y, zero, width, one)
        [square] squares = Mul(x, x)
        [divide] ratio = Div(x, squares)
        boxes = Mul(x, big)
        scores = Sigmoid(x)
        [join] both = Concat<axis = 1>(boxes, scores)
        [embed] embedded = Gather(table, ids)
    }"""
    model = parse(text, w=normal(64, 64), table=normal(20, 64))
    data = {"x": normal(8, 64), "ids": np.arange(8)}
    q = Quantized(tmp_path, model, data, "--ep", "openvino", "--device", "npu")
    assert set(q.left) == {"resize", "square", "divide", "join"}
    assert q.operand("embed", 0)[0].dtype == np.uint8 and q.error(fused=[False]) < 0.02


def test_tensorrt_gets_symmetric_inputs_and_float_biases(tmp_path):
    q = Quantized(tmp_path, network(), IMAGES, "--ep", "tensorrt")
    assert q.ops["QuantizeLinear"] == 5 and q.ops["Relu"] == 2
    zeros = [value for name, value in q.stored.items() if "zero_point" in name]
    assert zeros and all(zero.dtype == np.int8 and not zero.any() for zero in zeros)
    assert q.stored[q.node("first").input[2]].dtype == np.float32
    assert q.error(fused=[False]) < 0.03


def test_awkward_weights_and_biases(tmp_path):
    text = """g (float[N,4,4,4] x, float[N,4,4,4] loud) => (float[N,6,2,2] y1, float[N,6,2,2] y2,
        float[N,2,4,4] y3, float[N,2,4,4] y4, float[N,2,4,4] y5, float[N] later) {
        [quiet_reader] y1 = Conv(x, w, b)
        [loud_reader] c2 = Conv(loud, w, b)  y2 = Neg(c2)
        c3 = Conv(x, minute, b2)  y3 = Neg(c3)
        nothing = Conv(x, zeros)
        c4 = Conv(nothing, minute, b2)  y4 = Neg(c4)
        later = Einsum<equation = "nchw,nchw,ndij->n">(c3, c4, c2)
        [broken] infinite = Conv(x, bad)
        y5 = Tanh(infinite)
    }"""
    w, bad = normal(6, 4, 3, 3, scale=0.2), normal(2, 4, 1, 1)
    w[0], w[1], bad[0, 0] = 0, 1e-9, np.inf
    small = {"minute": normal(2, 4, 1, 1, scale=1e-9), "zeros": np.zeros((4, 4, 1, 1), np.float32)}
    model = parse(text, w=w, b=normal(6, scale=3), b2=np.float32([5, -4]), bad=bad, **small)
    data = {"x": normal(8, 4, 4, 4), "loud": normal(8, 4, 4, 4, scale=300)}
    q = Quantized(tmp_path, model, data)
    assert q.left == {"broken": "its weights hold an infinity or NaN"}
    assert q.operand("quiet_reader", 1)[0] is q.operand("loud_reader", 1)[0]
    assert all((value > 0).all() for name, value in q.stored.items() if "scale" in name)
    assert q.fused_ops()["QLinearConv"] == 5 and q.error() < 0.025


def test_branches_and_parts_that_are_quantized_already(tmp_path):
    text = """g (float[N,16] x) => (float[N,16] y) <float step = {0.04}, uint8 zero = {128},
        float low = {-1e6}> {
        codes = QuantizeLinear(x, step, zero)
        real = DequantizeLinear(codes, step, zero)
        old = DequantizeLinear(stored, step)
        [done] a = MatMul(real, old)
        [new] b = MatMul(real, w)
        sum = Add(a, b)
        total = ReduceSum<keepdims = 0>(x)
        taken = Greater(total, low)
        y = If(taken) <then_branch = t () => (float[N,16] r) { [inner] r = MatMul(sum, w) },
                       else_branch = e () => (float[N,16] s) {
                           negated = Neg(sum)
                           [unseen] s = MatMul(negated, w) }>
    }"""
    model = parse(text, w=normal(16, 16), stored=normal(16, 16, scale=15).astype(np.int8))
    q = Quantized(tmp_path, model, {"x": normal(8, 16)})
    unseen = "no calibration sample reached it; it shares rounded weights"
    assert q.left == {"done": "quantized already", "unseen": unseen}
    assert q.node("new").input[0] == "real" and q.reads_integers("inner")
    assert q.fused_ops()["MatMul"] <= 2 and q.error(fused=[False]) < 0.025


def test_the_opset_rises_only_as_far_as_needed(tmp_path):
    text = "g (float[N,3,8,8] x) => (float[N,4,6,6] y) { y = Conv(x, w) }"
    model = parse(text, opset=9, ir=4, w=normal(4, 3, 3, 3))
    assert Quantized(tmp_path, model, IMAGES).report["opset"] == 13
    assert Quantized(tmp_path, model, IMAGES, "--no-per-channel").report["opset"] == 12


def test_transposed_convolutions(tmp_path):
    text = """g (float[N,4,4,4] x) => (float[N,6,5,5] y1, float[N,6,5,5] y2) {
        [plain] y1 = ConvTranspose(x, w1, b)
        [grouped] y2 = ConvTranspose<group = 2>(x, w2, b)
    }"""
    model = parse(text, w1=normal(4, 6, 2, 2), w2=normal(4, 3, 2, 2), b=normal(6))
    q = Quantized(tmp_path, model, {"x": normal(8, 4, 4, 4)})
    assert q.operand("plain", 1)[1].shape == (6,) and q.operand("grouped", 1)[1].shape == ()
    assert q.error() < 0.025


def saturates():
    text = "g (uint8[1,64] x) => (int32[1,1] y) { y = MatMulInteger(x, w) }"
    model = parse(text, w=np.full((64, 1), 127, np.int8))
    return session(model).run(None, {"x": np.full((1, 64), 255, np.uint8)})[0] != 64 * 255 * 127


def bright_convolutions():
    """Large weights and inputs, for each kind of kernel that ONNX Runtime has.

    An Einsum reads each result too, so that none of them is a head.
    """
    kinds = [(3, 16, 3, 1), (5, 7, 2, 1), (16, 32, 3, 1), (8, 16, 1, 1), (6, 4, 3, 2), (3, 6, 3, 3)]
    kinds += [(16, 16, 3, 16), (5, 5, 3, 5)]
    rng = np.random.default_rng(0)
    weights, data, lines = {}, {}, []
    for i, (inputs, outputs, size, groups) in enumerate(kinds):
        shape = (outputs, inputs // groups, size, size)
        weights[f"w{i}"] = rng.uniform(-0.6, 1, shape).astype(np.float32)
        data[f"x{i}"] = rng.uniform(0.9, 1, (2, inputs, 5, 5)).astype(np.float32)
        lines.append(f"[conv{i}] c{i} = Conv<group = {groups}>(x{i}, w{i})  y{i} = Neg(c{i})")
        lines.append(f'z{i} = Einsum<equation = "nchw->n">(c{i})')
    inputs = ", ".join(f"float[N,{kind[0]},5,5] x{i}" for i, kind in enumerate(kinds))
    outputs = ", ".join(f"float[N,{kind[1]},?,?] y{i}" for i, kind in enumerate(kinds))
    outputs += "".join(f", float[N] z{i}" for i in range(len(kinds)))
    return parse(f"g ({inputs}) => ({outputs}) {{ {' '.join(lines)} }}", **weights), data


def largest_disagreement(q):
    """Between integer kernels and float arithmetic on the same codes, in steps of the output."""
    names = [output.name for output in q.model.graph.output if output.name.startswith("y")]
    written, fused = (session(q.model, optimize).run(names, q.data) for optimize in (False, True))
    steps = [q.stored[q.producers["c" + name[1:]].input[1]] for name in names]
    return max(np.abs(a - b).max() / step for a, b, step in zip(written, fused, steps, strict=True))


def test_reduce_range_keeps_convolutions_from_saturating(tmp_path):
    q = Quantized(tmp_path, *bright_convolutions(), "--reduce-range")
    assert q.fused_ops()["QLinearConv"] == 8 and largest_disagreement(q) < 1.5
    for i in range(6):
        codes = q.operand(f"conv{i}", 1)[0].astype(int)
        in_order = codes.transpose(0, 2, 3, 1).reshape(len(codes), -1)
        # ONNX Runtime pairs through the whole filter, and OpenVINO within each tap.
        through = np.abs(in_order[:, :-1:2] + in_order[:, 1::2]).max()
        within = np.abs(codes[:, :-1:2] + codes[:, 1::2]).max(initial=0)
        assert max(through, within) in (127, 128)
    assert (np.abs(q.operand("conv6", 1)[0]).max((1, 2, 3)) == 127).all()


def test_the_full_range_saturates_without_vnni(tmp_path):
    if not saturates():
        pytest.skip("this processor adds in 32 bits")
    # For an accelerator hone keeps the full range on any machine.
    q = Quantized(tmp_path, *bright_convolutions(), "--ep", "openvino", "--device", "npu")
    assert q.error(fused=[False]) < 0.01 and largest_disagreement(q) > 10


@pytest.mark.parametrize("target", ["openvino", "openvino --device cpu", "xnnpack", "coreml"])
def test_the_range_is_reduced_for_any_provider_that_may_run_on_this_cpu(tmp_path, target):
    q = Quantized(tmp_path, *bright_convolutions(), "--ep", *target.split())
    assert q.report["reduce_range"] == saturates() and largest_disagreement(q) < 1.5


@pytest.mark.parametrize(("device", "rounds"), [("auto", False), ("cpu", False), ("npu", True)])
def test_openvino_on_a_cpu_keeps_a_normalization_in_float(tmp_path, device, rounds):
    text = """g (float[N,64] x) => (float[N,64] y)
              { [product] h = MatMul(x, w)  [norm] y = LayerNormalization(h, gain) }"""
    model = parse(text, w=normal(64, 64), gain=normal(64))
    q = Quantized(tmp_path, model, {"x": normal(8, 64)}, "--ep", "openvino", "--device", device)
    assert q.reads_integers("product", 1) and q.reads_integers("norm") == rounds


def test_a_build_for_openvino_reduces_the_range_as_well(tmp_path):
    model, data = bright_convolutions()
    np.savez(tmp_path / "data.npz", **data)
    words = ("build", save(model, tmp_path / "m.onnx"), "--input-data", tmp_path / "data.npz")
    words += ("--precision", "int8", "--no-compile", "--ep", "openvino")
    found = hone_json(*words, "-o", tmp_path / "out")
    assert found["recipe"]["quant"]["reduce_range"] == saturates()


def test_xnnpack_gets_types_that_it_has_kernels_for(tmp_path):
    text = """g (float[N,16,8,8] x) => (float[N,16,9,9] y) {
        [up] a = ConvTranspose(x, u)  b = Relu(a)  [mix] y = Conv(b, w)
    }"""
    model = parse(text, u=normal(16, 16, 2, 2), w=normal(16, 16, 1, 1))
    data = {"x": np.random.default_rng(0).uniform(0, 1, (16, 16, 8, 8)).astype(np.float32)}
    q = Quantized(tmp_path, model, data, "--ep", "xnnpack")
    assert {q.report["recipe"][key] for key in ("weight_type", "activation_type")} == {"int8"}
    assert q.operand("mix", 1)[1].shape == (16,) and q.operand("up", 1)[1].shape == ()
    assert q.error() < 0.02
    flags = ("--ep", "xnnpack", "--activation-type", "uint8", "--no-verify")
    assert "XNNPACK leaves these layers" in hone("quantize", tmp_path / "m.onnx", *flags).stderr


def test_a_bias_that_switches_classes_off_is_a_mask(tmp_path):
    text = """g (float[N,8,4,4] x) => (float[N,8,4,4] y) {
        [body] h = Conv(x, w)  [head] c = Conv(h, w, b)  y = Softmax<axis = 1>(c)
    }"""
    model = parse(text, w=normal(8, 8, 1, 1, scale=0.3), b=np.float32([0, -1e4] * 4))
    q = Quantized(tmp_path, model, {"x": normal(8, 8, 4, 4)})
    assert q.reads_integers("body", 1) and "mask" in q.left["head"]
    assert q.error() < 0.025


def test_a_spectrum_is_not_rounded_before_its_logarithm(tmp_path):
    text = """g (float[N,8,16] x) => (float[N,8,16] y) <float floor = {1e-6}> {
        [spectrum] c = Conv(x, w)  p = Mul(c, c)  s = Add(p, floor)  l = Log(s)
        [body] y = Conv(l, v)
    }"""
    model = parse(text, w=normal(8, 8, 1), v=normal(8, 8, 1, seed=1))
    q = Quantized(tmp_path, model, {"x": normal(8, 8, 16, seed=2)})
    assert q.reads_integers("body", 1) and "near 0" in q.left["spectrum"]
    assert q.error() < 0.025
