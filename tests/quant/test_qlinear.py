"""Models in operator form become QDQ, and compute the same."""

import numpy as np
import onnx
import pytest
from onnxruntime import quantization
from support import normal, parse, save, session
from support.qdq import FLOAT_LAYERS, Quantized


class Reader(quantization.CalibrationDataReader):
    def __init__(self, data):
        self.batches = iter([data])

    def get_next(self):
        return next(self.batches, None)


def is_qlinear(op_type):
    return op_type.startswith("QLinear") or op_type == "QGemm"


def convert(folder, model, data):
    q = Quantized(folder, model, data)
    assert not any(map(is_qlinear, q.ops)) and not q.report["quantized"]
    assert len(q.report["converted"]) == sum(is_qlinear(n.op_type) for n in model.graph.node)
    read = {name for node in q.nodes for name in node.input}
    assert set(q.stored) <= read
    return q


@pytest.mark.parametrize(("opset", "per_channel"), [(11, False), (17, True)])
def test_what_onnx_runtimes_quantizer_makes(tmp_path, opset, per_channel):
    text = """g (float[N,4,6,6] x) => (float[N,5] y, float[N,8,3,3] z, float[N,8,3,4] rows) {
        c = Conv<pads = [1,1,1,1], group = 2>(x, w, b)
        leaky = LeakyRelu<alpha = 0.3>(c)
        gate = Sigmoid(c)
        gated = Mul(leaky, gate)
        sum = Add(gated, x)
        chosen = Where(flags, sum, leaky)
        joined = Concat<axis = 1>(chosen, gate)
        pooled = AveragePool<kernel_shape = [2,2], strides = [2,2]>(joined)
        z = Softmax<axis = 1>(pooled)
        rows = MatMul(pooled, w2)
        mean = GlobalAveragePool(pooled)
        flat = Flatten(mean)
        y = Gemm<transB = 1>(flat, w3, b3)
    }"""
    weights = {"w": normal(4, 2, 3, 3, scale=0.3), "b": normal(4), "w2": normal(3, 4)}
    weights |= {"w3": normal(5, 8), "b3": normal(5), "flags": normal(6) > 0}
    data = {"x": normal(4, 4, 6, 6)}
    quantization.quantize_static(
        save(parse(text, opset=opset, **weights), tmp_path / "float.onnx"),
        tmp_path / "operators.onnx",
        Reader(data),
        quant_format=quantization.QuantFormat.QOperator,
        activation_type=quantization.QuantType.QUInt8,
        per_channel=per_channel,
        reduce_range=True,
        extra_options={"ForceQuantizeNoInputCheck": True},
    )
    model = onnx.load(tmp_path / "operators.onnx")
    assert len({n.op_type for n in model.graph.node if is_qlinear(n.op_type)}) >= 11
    q = convert(tmp_path, model, data)
    assert not FLOAT_LAYERS & set(q.fused_ops()) and q.error() < 0.01


def test_forms_that_only_the_runtimes_optimizer_or_a_person_writes(tmp_path):
    text = """g (float[N,4,4,3] x, float[N,6] row) => (float[N,1,1,2] y, float[N,4] z,
        float[N,4] w) <float s = {0.03}, uint8 zero = {128}, int8 none = {0},
        float[2] each = {0.02, 0.01}, int32[2] b = {100, -900}, int32[4] c = {900, 0, -70, 5}> {
        q = QuantizeLinear(x, s, zero)
        conv = com.microsoft.QLinearConv<channels_last = 1>(
            q, s, zero, filters, each, none, s, zero, b)
        mean = com.microsoft.QLinearGlobalAveragePool<channels_last = 1>(conv, s, zero, s, zero)
        y = DequantizeLinear(mean, s, zero)
        r = QuantizeLinear(row, s, zero)
        z = com.microsoft.QGemm<alpha = 0.5>(r, s, zero, matrix, s, none, c)
        codes = QLinearMatMul(r, s, zero, matrix, s, none, s, zero)
        w = DequantizeLinear(codes, s, zero)
    }"""
    filters, matrix = normal(2, 3, 2, 2, scale=15), normal(6, 4, scale=15)
    model = parse(text, filters=filters.astype(np.int8), matrix=matrix.astype(np.int8))
    data = {"x": normal(4, 4, 4, 3), "row": normal(4, 6)}
    q = convert(tmp_path, model, data)
    outputs = zip(session(model).run(None, data), session(q.model).run(None, data), strict=True)
    for want, got in outputs:
        np.testing.assert_allclose(got, want, atol=1e-5)
