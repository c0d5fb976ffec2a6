"""Activations of 8 and 16 bits, mixed by node."""

import numpy as np
import pytest
from support import hone, normal, parse, save
from support.qdq import Quantized

DATA = {"x": normal(16, 4, 8, 8)}
NODES = ["first", "second", "sum", "gate", "product", "mean", "head", "scores"]


def network():
    text = """g (float[N,4,8,8] x) => (float[N,6] y, float[N,8,8,8] features) {
        turned = Transpose<perm = [0,1,3,2]>(x)
        [first] a = Conv<pads = [1,1,1,1]>(turned, w1)
        r = Relu(a)
        [second] features = Conv(r, w2)
        [sum] s = Add(features, r)
        [gate] g = HardSigmoid(s)
        [product] p = Mul(s, g)
        [mean] m = GlobalAveragePool(p)
        f = Flatten(m)
        [head] logits = Gemm(f, w3)
        [scores] y = Softmax(logits)
    }"""
    shapes = {"w1": (8, 4, 3, 3), "w2": (8, 8, 1, 1), "w3": (8, 6)}
    return parse(text, **{name: normal(*shape, scale=0.3) for name, shape in shapes.items()})


def widths(q, node):
    """The bits of the activations that a node reads, and of those that it writes."""
    sources = [q.producers[name] for name in node.input]
    readers = [n for n in q.nodes if node.output[0] in n.input]
    assert {n.op_type for n in sources} == {"DequantizeLinear"}
    assert [n.op_type for n in readers] == ["QuantizeLinear"]
    pairs = [n for n in sources if n.input[0] not in q.stored] + readers
    return {8 * q.stored[n.input[2]].itemsize for n in pairs}


def conversions(q):
    quantizers = (n for n in q.nodes if n.op_type == "QuantizeLinear" and n.input[0] in q.producers)
    pairs = [(q.producers[n.input[0]], n) for n in quantizers]
    return [[q.stored[n.input[2]].dtype for n in p] for p in pairs if "Dequantize" in p[0].op_type]


@pytest.mark.parametrize("target", ["qnn", "vitisai", "openvino"])
@pytest.mark.parametrize("wide", [*NODES[:3], "head", "first,sum,product,head", "second,gate,mean"])
def test_each_node_has_one_width(tmp_path, target, wide):
    q = Quantized(tmp_path, network(), DATA, "--ep", target, "--wide-nodes", wide)
    assert q.report["opset"] == 21 and not q.left and q.error(fused=[False]) < 0.04
    for node in q.nodes:
        if "QuantizeLinear" not in node.op_type and node.op_type != "DequantizeLinear":
            (bits,) = widths(q, node)
            assert node.name not in NODES or (bits == 16) == (node.name in wide.split(","))
    assert conversions(q) and all(source != to for source, to in conversions(q))
    for layer in "first", "second", "head":
        assert q.operand(layer, 1)[0].itemsize == 1
        steps = q.operand(layer, 0)[1] * q.operand(layer, 1)[1]
        assert np.array_equal(q.operand(layer, 2)[1], steps)


def test_widening_loses_nothing(tmp_path):
    q = Quantized(tmp_path, network(), DATA, "--ep", "qnn", "--wide-nodes", "gate")
    (_, narrow, zero), (_, wide, wide_zero) = q.operand("product", 0), q.operand("gate", 0)
    assert wide * 256 == narrow and wide_zero == 256 * int(zero)


@pytest.mark.parametrize("target", ["qnn", "cpu"])
def test_with_every_node_wide_it_is_w8a16(tmp_path, target):
    flags = tmp_path, network(), DATA, "--ep", target
    mixed = Quantized(*flags, "--wide-nodes", ",".join(NODES))
    assert mixed.model == Quantized(*flags, "--precision", "w8a16").model
    assert mixed.error(fused=[False]) < 0.8 * Quantized(*flags).error(fused=[False])


@pytest.mark.parametrize("wide", NODES[:7])
def test_the_cpu_runs_it_and_keeps_the_other_kernels(tmp_path, wide):
    q = Quantized(tmp_path, network(), DATA, "--wide-nodes", wide)
    assert q.error() < 0.025
    assert q.fused_ops()["QLinearConv"] == 2 - (wide in ("first", "second"))


def test_providers_without_16_bits_say_so(tmp_path):
    words = ["quantize", save(network(), tmp_path / "m.onnx"), "-o", tmp_path / "q.onnx"]
    words += ["--wide-nodes", "first", "--samples", 2]
    assert "no kernels for 16-bit" in " ".join(hone(*words).stderr.split())
    assert "only symmetric int8" in hone(*words, "--ep", "tensorrt", status=2).stderr
