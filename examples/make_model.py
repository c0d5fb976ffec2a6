"""Write a small transformer encoder with random weights, spelled out as exporters spell one.

With --samples it also writes padded batches of tokens for it.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

VOCABULARY, HEADS, LAYERS = 2000, 6, 3


class Encoder:
    """Each method adds nodes or weights, and returns the name of its result."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(0)

    def op(self, kind: str, *inputs: str, **attributes: int | list[int]) -> str:
        name = f"{kind}_{len(self.nodes)}"
        node = helper.make_node(kind, inputs, [f"{name}_output"], name)
        node.attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
        self.nodes.append(node)
        return f"{name}_output"

    def constant(self, values: ArrayLike, dtype: str = "float32") -> str:
        name = f"weight_{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def weight(self, *shape: int, mean: float = 0, spread: float = 0.03) -> str:
        return self.constant(self.random.normal(mean, spread, shape))

    def linear(self, x: str, inputs: int, outputs: int) -> str:
        return self.op(
            "Add", self.op("MatMul", x, self.weight(inputs, outputs)), self.weight(outputs)
        )

    def layer_norm(self, x: str) -> str:
        centred = self.op("Sub", x, self.op("ReduceMean", x, axes=[-1]))
        variance = self.op("ReduceMean", self.op("Pow", centred, self.constant(2)), axes=[-1])
        deviation = self.op("Sqrt", self.op("Add", variance, self.constant(1e-5)))
        scaled = self.op("Mul", self.op("Div", centred, deviation), self.weight(self.width, mean=1))
        return self.op("Add", scaled, self.weight(self.width))

    def gelu(self, x: str) -> str:
        erf = self.op("Erf", self.op("Div", x, self.constant(2**0.5)))
        gated = self.op("Mul", x, self.op("Add", erf, self.constant(1)))
        return self.op("Mul", gated, self.constant(0.5))

    def heads(self, x: str, order: list[int]) -> str:
        shape = self.constant([0, 0, HEADS, self.width // HEADS], "int64")
        split = self.op("Reshape", self.linear(x, self.width, self.width), shape)
        return self.op("Transpose", split, perm=order)

    def attention(self, x: str, penalty: str) -> str:
        scores = self.op("MatMul", self.heads(x, [0, 2, 1, 3]), self.heads(x, [0, 2, 3, 1]))
        scaled = self.op("Div", scores, self.constant((self.width / HEADS) ** 0.5))
        shares = self.op("Softmax", self.op("Add", scaled, penalty), axis=-1)
        mixed = self.op("MatMul", shares, self.heads(x, [0, 2, 1, 3]))
        joined = self.op("Transpose", mixed, perm=[0, 2, 1, 3])
        merged = self.op("Reshape", joined, self.constant([0, 0, self.width], "int64"))
        return self.linear(merged, self.width, self.width)

    def encode(self, tokens: str, mask: str) -> str:
        wide_mask = self.op("Unsqueeze", mask, self.constant([1, 2], "int64"))
        padding = self.op("Sub", self.constant(1), self.op("Cast", wide_mask, to=TensorProto.FLOAT))
        penalty = self.op("Mul", padding, self.constant(-10000))
        x = self.layer_norm(self.op("Gather", self.weight(VOCABULARY, self.width), tokens))
        for _ in range(LAYERS):
            x = self.layer_norm(self.op("Add", x, self.attention(x, penalty)))
            hidden = self.gelu(self.linear(x, self.width, 4 * self.width))
            x = self.layer_norm(self.op("Add", x, self.linear(hidden, 4 * self.width, self.width)))
        return x


def make_model(width: int) -> onnx.ModelProto:
    encoder = Encoder(width)
    names, axes = ["input_ids", "attention_mask"], ["batch", "sequence"]
    encoder.nodes.append(helper.make_node("Identity", [encoder.encode(*names)], ["hidden_state"]))
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, axes) for name in names]
    output = helper.make_tensor_value_info("hidden_state", TensorProto.FLOAT, [*axes, width])
    graph = helper.make_graph(encoder.nodes, "encoder", inputs, [output], encoder.weights)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def save_samples(path: Path, length: int, count: int = 128) -> None:
    random = np.random.default_rng(1)
    mask = np.arange(length) < random.integers(length // 4, length + 1, (count, 1))
    tokens = random.integers(1, VOCABULARY, (count, length)) * mask
    np.savez(path, input_ids=tokens, attention_mask=mask.astype(np.int64))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--samples", type=Path, help="an .npz file")
    parser.add_argument("--width", type=int, default=384, help=f"a multiple of {HEADS}")
    parser.add_argument("--length", type=int, default=32, help="of a sample, in tokens")
    arguments = parser.parse_args()
    output = arguments.output
    output.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(make_model(arguments.width), output)
    if arguments.samples:
        save_samples(arguments.samples, arguments.length)


if __name__ == "__main__":
    main()
