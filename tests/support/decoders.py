"""A small decoder with a cache, laid out as those that Optimum exports."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

MOST_POSITIONS = 512


class _Graph:
    def __init__(self, seed):
        self.nodes, self.weights = [], []
        self.random = np.random.default_rng(seed)

    def constant(self, value):
        self.weights.append(numpy_helper.from_array(np.asarray(value), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def ints(self, value):
        return self.constant(np.array(value, np.int64))

    def normal(self, shape, scale=1.0):
        return self.constant((scale * self.random.standard_normal(shape)).astype(np.float32))

    def op(self, kind, *inputs, name=None, **attributes):
        name = name or f"{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name=f"/{name}", **attributes))
        return name

    def linear(self, x, rows, columns, name=None):
        return self.op("MatMul", x, self.normal((rows, columns), rows**-0.5), name=name)

    def norm(self, x, width):
        return self.op("LayerNormalization", x, self.constant(np.ones(width, np.float32)))

    def size(self, x, axis):
        return self.op("Gather", self.op("Shape", x), self.ints(axis))


def _bias(g, places, total):
    """Hides from each token the padding and the tokens after it."""
    keys = g.op("Range", g.ints(0), total, g.ints(1))
    later = g.op("Greater", keys, g.op("Unsqueeze", places, g.ints([1])))
    mask = g.op("Cast", g.op("Unsqueeze", "attention_mask", g.ints([1, 2])), to=TensorProto.FLOAT)
    padding = g.op("Sub", g.constant(np.float32(1)), mask)
    hidden = g.op("Add", padding, g.op("Cast", later, to=TensorProto.FLOAT))
    return g.op("Mul", hidden, g.constant(np.float32(-1e9)))


def _attention(g, x, bias, layer, heads, width):
    def project():
        split = g.op("Reshape", g.linear(x, width, width), g.ints([0, 0, heads, width // heads]))
        return g.op("Transpose", split, perm=[0, 2, 1, 3])

    key, value = (
        g.op("Concat", f"past_key_values.{part}", project(), axis=2, name=f"present.{part}")
        for part in (f"{layer}.key", f"{layer}.value")
    )
    scores = g.op("MatMul", project(), g.op("Transpose", key, perm=[0, 1, 3, 2]))
    scores = g.op("Mul", scores, g.constant(np.float32((width // heads) ** -0.5)))
    mixed = g.op("MatMul", g.op("Softmax", g.op("Add", scores, bias)), value)
    joined = g.op("Reshape", g.op("Transpose", mixed, perm=[0, 2, 1, 3]), g.ints([0, 0, width]))
    return g.linear(joined, width, width)


def tiny_decoder(layers=2, heads=2, width=32, vocabulary=96, position_ids=True, seed=0):
    """Without `position_ids`, the tokens are numbered from the length of the cache."""
    g = _Graph(seed)
    past = g.size("past_key_values.0.key", 2)
    total = g.op("Add", past, g.size("input_ids", 1))
    places = g.op("Range", past, total, g.ints(1))
    bias = _bias(g, places, total)
    positions = "position_ids" if position_ids else places
    x = g.op(
        "Add",
        g.op("Gather", g.normal((vocabulary, width)), "input_ids"),
        g.op("Gather", g.normal((MOST_POSITIONS, width), 0.5), positions),
    )
    for layer in range(layers):
        x = g.op("Add", x, _attention(g, g.norm(x, width), bias, layer, heads, width))
        inner = g.op("Relu", g.linear(g.norm(x, width), width, 4 * width))
        x = g.op("Add", x, g.linear(inner, 4 * width, width))
    g.linear(g.norm(x, width), width, vocabulary, name="logits")

    def integers(name, length):
        return helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", length])

    def cache(prefix, length):
        shape = ["batch", heads, length, width // heads]
        names = [f"{prefix}.{layer}.{part}" for layer in range(layers) for part in ("key", "value")]
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in names]

    both = "past_sequence + sequence"
    inputs = [integers("input_ids", "sequence"), integers("attention_mask", both)]
    inputs += [integers("position_ids", "sequence")] if position_ids else []
    inputs += cache("past_key_values", "past_sequence")
    shape = ["batch", "sequence", vocabulary]
    outputs = [helper.make_tensor_value_info("logits", TensorProto.FLOAT, shape)]
    outputs += cache("present", both)
    graph = helper.make_graph(g.nodes, "tiny_decoder", inputs, outputs, g.weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.checker.check_model(model, full_check=True)
    return model
