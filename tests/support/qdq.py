"""What the tests of static quantization share."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime as ort
from onnx import numpy_helper

from support import hone_json, nodes, save, session

FLOAT_LAYERS = {"Conv", "FusedConv", "Gemm", "FusedGemm", "MatMul", "FusedMatMul"}


class Quantized:
    """A model after `hone quantize`, calibrated on `data`. The graph is taken as it is written."""

    def __init__(self, folder, original, data, *flags):
        self.folder, self.original, self.data, self.flags = folder, original, data, flags
        np.savez(folder / "data.npz", **data)
        words = [save(original, folder / "m.onnx"), "--input-data", folder / "data.npz", *flags]
        self.report = hone_json(
            "quantize", *words, "-o", folder / "q.onnx", "--no-verify", "--no-optimize"
        )
        self.model = onnx.load(folder / "q.onnx")
        onnx.checker.check_model(self.model, full_check=True)
        self.nodes = list(nodes(self.model.graph))
        self.ops = Counter(node.op_type for node in self.nodes)
        self.left = {entry["node"]: entry["reason"] for entry in self.report["left"]}
        self.stored = {t.name: numpy_helper.to_array(t) for t in self.model.graph.initializer}
        self.producers = {name: node for node in self.nodes for name in node.output}

    def node(self, name):
        return next(node for node in self.nodes if node.name == name)

    def reads_integers(self, name, index=0):
        source = self.producers.get(self.node(name).input[index])
        return source is not None and source.op_type == "DequantizeLinear"

    def operand(self, name, index):
        """The codes (None for an activation), scale and zero point that a node reads."""
        assert self.reads_integers(name, index)
        inputs = [*self.producers[self.node(name).input[index]].input, ""]
        return [self.stored.get(value) for value in inputs[:3]]

    def fused_ops(self):
        """The operators that ONNX Runtime really runs."""
        options = ort.SessionOptions()
        options.optimized_model_filepath = str(self.folder / "fused.onnx")
        options.log_severity_level = 4
        ort.InferenceSession(self.model.SerializeToString(), options)
        return Counter(n.op_type for n in nodes(onnx.load(self.folder / "fused.onnx").graph))

    def error(self, data=None, fused=(False, True)):
        """The largest relative error of any output, as written and with integer kernels."""
        data = data or self.data
        expected = session(self.original).run(None, data)
        errors = []
        for optimize in fused:
            outputs = session(self.model, optimize).run(None, data)
            for want, got in zip(expected, outputs, strict=True):
                assert got.shape == want.shape
                errors.append(np.linalg.norm(got - want) / np.linalg.norm(want))
        return np.max(errors)
