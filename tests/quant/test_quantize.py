"""`hone quantize --precision dynamic`."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import numpy_helper
from support import hone, hone_json, normal, parse, save, session
from support.quantizing import counts, error, quantize, stored

LINEAR = "g (float[N,K] x) => (float[N,M] y) { [layer] y = MatMul(x, w) }"
ONE_SCALE = "--activation-scale", "tensor"


def assert_close(original, quantized, **inputs):
    assert error(original, quantized, **inputs) < 0.025


@pytest.mark.parametrize(
    ("scale", "finder"), [("token", "Abs"), ("tensor", "DynamicQuantizeLinear")]
)
def test_every_form_of_gemm(tmp_path, scale, finder):
    text = """g (float[5,48] x, float[48,5] t, float[5,1] c)
        => (float[5,70] y1, float[5,70] y2, float[5,70] y3, float[5,70] y4, float[5,70] y5) {
        y1 = Gemm<transB = 1>(x, rows, b)
        y2 = Gemm<transA = 1, transB = 1, alpha = -0.25, beta = 3.0>(t, rows, b)
        y3 = Gemm<beta = 8.0>(x, w, c)
        y4 = Gemm<beta = 0.0>(x, w, b)
        y5 = Gemm<transA = 1>(t, w)
    }"""
    model = parse(text, rows=normal(70, 48), w=normal(48, 70, seed=1), b=normal(70, scale=4))
    _, out = quantize(tmp_path, model, "--no-verify", "--activation-scale", scale)
    assert counts(out)["MatMulInteger"] == 5 and counts(out)[finder] == 2
    matrices = [t for t in out.graph.initializer if len(t.dims) == 2]
    assert [t.data_type for t in matrices] == [onnx.TensorProto.INT8] * 2
    assert_close(model, out, x=normal(5, 48), t=normal(48, 5, seed=2), c=normal(5, 1, seed=3))


def test_a_square_weight_read_both_ways_and_one_behind_a_transpose(tmp_path):
    text = """g (float[N,32] x) => (float[N,32] y1, float[N,32] y2, float[N,8] w_quantized) {
        y1 = Gemm(x, w)
        y2 = Gemm<transB = 1>(x, w)
        turned = Transpose(v)
        w_quantized = MatMul(x, turned)
    }"""
    model = parse(text, w=normal(32, 32), v=normal(8, 32))
    found, out = quantize(tmp_path, model)
    assert len(found["quantized"]) == 3 and found["comparison"]["cosine"] > 0.999
    assert_close(model, out, x=normal(3, 32, seed=1))


def test_with_one_scale_the_runtime_fuses_each_product_with_its_bias(tmp_path):
    text = """g (float[N,4,32] x, float[N,32] u) => (float[N,4,32] y, float[N,16] z) {
        p = MatMul(x, a)  q = Add(p, bias)
        r = MatMul(x, b)  s = Add(bias, r)
        y = Mul(q, s)
        z = Gemm<transB = 1, alpha = 2.0, beta = 0.5>(u, c, d)
    }"""
    weights = {"a": normal(32, 32), "b": normal(32, 32, seed=1), "c": normal(16, 32)}
    model = parse(text, bias=normal(32), d=normal(16), **weights)
    _, out = quantize(tmp_path, model, *ONE_SCALE)
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    ort.InferenceSession(out.SerializeToString(), options)
    assert counts(onnx.load(tmp_path / "fused.onnx")) == {
        "DynamicQuantizeLinear": 1,
        "MatMulIntegerToFloat": 2,
        "DynamicQuantizeMatMul": 1,
        "Mul": 1,
    }


@pytest.mark.parametrize("transposed", [0, 1])
def test_each_weight_is_within_half_a_step_and_no_pair_can_saturate(tmp_path, transposed):
    w = normal(67, 300) * np.logspace(-20, 20, 300, dtype=np.float32)
    w[:, 0], w[:, 1], w[:, 2], w[:, 3] = 0, 1, -3e38, 1e-42
    text = f"g (float[N,67] x) => (float[N,300] y) {{ y = Gemm<transB = {transposed}>(x, w) }}"
    model = parse(text, w=w.T.copy() if transposed else w)
    found, out = quantize(tmp_path, model, "--reduce-range", "--no-verify", *ONE_SCALE)
    values, scales = stored(out, "w_quantized").astype(int), stored(out, "w_scale").astype(float)
    assert found["reduce_range"] and (scales > 0).all()
    assert (np.abs(values * scales - w) <= 0.5001 * scales).all()
    pairs = np.abs(values[:-1:2] + values[1::2]).max(0)
    assert pairs.max() <= 128 and np.abs(values).max() <= 127
    assert (np.maximum(pairs, np.abs(values).max(0))[4:] >= 126).all()


def test_the_largest_activations_and_weights_do_not_saturate(tmp_path):
    model = parse(LINEAR, w=np.ones((64, 16), np.float32))
    _, out = quantize(tmp_path, model, "--no-verify")
    assert_close(model, out, x=np.ones((4, 64), np.float32))


def test_inside_branches(tmp_path):
    text = """g (float[N,64] x, bool c) => (float[N,64] y, float[N,64] z) {
        y = If(c) <then_branch = t () => (float[N,64] r) { r = MatMul(x, outer) },
                   else_branch = e () => (float[N,64] s) { s = MatMul(x, inner) }>
        z = MatMul(y, outer)
    }"""
    model = parse(text, outer=normal(64, 64))
    branch = onnx.helper.get_node_attr_value(model.graph.node[0], "else_branch")
    branch.initializer.append(numpy_helper.from_array(normal(64, 64, seed=1), "inner"))
    _, out = quantize(tmp_path, model)
    assert counts(out)["MatMulInteger"] == 3 and out.ByteSize() < model.ByteSize() / 2
    for c in (True, False):
        assert_close(model, out, x=normal(3, 64, seed=2), c=np.array(c))


def test_an_old_opset_is_raised(tmp_path):
    text = """g (float[N,32] x, float[32,8] w) => (float[N,8] y) {
        h = MatMul(x, w)
        y = Clip<min = -2.0>(h)
    }"""
    model = parse(text, opset=7, ir=3, w=normal(32, 8))
    _, out = quantize(tmp_path, model)
    assert out.opset_import[0].version == 11 and [i.name for i in out.graph.input] == ["x"]
    assert_close(model, out, x=normal(9, 32, seed=1))


def test_what_is_left_and_why(tmp_path):
    text = """g (float[4,4] x, double[4,4] d, float[4,4] loose, float[1,132000] long)
        => (float[4,4] a, float[4,4] b, float[4,4] c, double[4,4] e, float[2,4,4] f, float[4,4] g,
            float[4,4] h, float[4,4] i, float[4,4] j, float[1,1] k, float[4,512] l) {
        l = MatMul(x, broad)
        a = MatMul(x, w)
        b = MatMul(x, infinite)
        c = MatMul(x, x)
        e = MatMul(d, wide)
        f = MatMul(x, stack)
        g = MatMul(x, loose)
        h = MatMul(w, x)
        [head] i = MatMul(a, w)
        j = Gemm(x, w)
        k = MatMul(long, ones)
    }"""
    w, ones = normal(4, 4), np.resize(np.float32([1, -1]), (132000, 1))
    odd = {
        "infinite": np.where(w > 1, np.inf, w),
        "wide": w.astype(float),
        "stack": normal(2, 4, 4),
    }
    model = parse(text, w=w, loose=w + 1, ones=ones, broad=normal(4, 512), **odd)
    flags = ["--exclude-nodes", "head", "--op-types", "matmul", "--no-verify"]
    found, _ = quantize(tmp_path, model, *flags)
    assert [entry["node"] for entry in found["quantized"]] == ["l", "a"]
    causes = {"b": "infinity", "c": "no constant", "e": "not float32", "f": "not a matrix"}
    causes |= {
        "g": "override",
        "h": "left",
        "head": "--exclude",
        "j": "--op-types",
        "k": "overflow",
    }
    reasons = {entry["node"]: entry["reason"] for entry in found["left"]}
    assert reasons.keys() == causes.keys() and all(causes[n] in reasons[n] for n in causes)


def test_an_excluded_node_is_not_merged_into_one_that_is_quantized(tmp_path):
    text = """g (float[N,32] x) => (float[N,8] y, float[N,8] z) {
        [first] a = MatMul(x, w)  y = Relu(a)
        [twin] b = MatMul(x, w)  z = Neg(b)
    }"""
    model, x = parse(text, w=normal(32, 8)), normal(3, 32, seed=1)
    _, out = quantize(tmp_path, model, "--exclude-nodes", "twin", "--no-verify")
    assert np.array_equal(*(session(m).run(["z"], {"x": x})[0] for m in (model, out)))


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("--exclude-nodes layer", 1, "nothing to quantize"),
        ("--min-cosine 0.9999999", 1, "budget is missed"),
        ("--exclude-nodes lyaer", 2, "did you mean 'layer'?"),
        ("--op-types Conv", 2, "covers MatMul, Gemm"),
        ("--min-cosine 0.9 --no-verify", 2, "drop one"),
        ("--input-data absent.npz", 2, "absent.npz"),
        ("--ort-lib absent.so", 2, "absent.so"),
    ],
)
def test_no_model_is_written_unless_the_answer_is_yes(tmp_path, flags, status, cause):
    source = save(parse(LINEAR.replace("K", "32"), w=normal(32, 8)), tmp_path / "m.onnx")
    done = hone("quantize", source, "--precision=dynamic", *flags.split(), status=status)
    assert cause in done.stdout + done.stderr and list(tmp_path.iterdir()) == [source]


def test_a_model_that_cannot_run_is_quantized_and_called_unverified(tmp_path):
    text = "g (float[N,32] x) => (float[N,8] y) { h = MatMul(x, w) y = com.example.Odd(h) }"
    source = save(parse(text, w=normal(32, 8)), tmp_path / "m.onnx")
    assert "not verified" in hone("quantize", source, "--precision", "dynamic").stdout
    assert hone_json("inspect", tmp_path / "m_qdq.onnx")["precision"] == "dynamic"
