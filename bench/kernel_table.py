"""kernel_table.py LIBRARY PEAK: prints each kernel's speed against ONNX Runtime's, and the peak."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tables
from onnx import TensorProto, helper, numpy_helper
from sessions import open_session, take_turns

RANDOM = np.random.default_rng(0)
SECONDS = 1.5


@dataclass
class Operator:
    name: str  # with its domain
    inputs: list[Any]  # names of what is fed, and weights
    attributes: dict[str, Any]


@dataclass
class Case:
    name: str
    feed: dict[str, Any]
    ours: Operator
    theirs: Operator
    peak: str  # that bounds it
    work: int  # in the peak's unit
    copies: int  # each with weights of its own, so that those come from memory, as in a model


def floats(*shape: int) -> Any:
    return RANDOM.standard_normal(shape, np.float32)


def model_of(operator: Operator, case: Case) -> bytes:
    domain, _, op_type = operator.name.rpartition(".")
    nodes, weights = [], []
    for copy in range(case.copies):
        names = []
        for index, given in enumerate(operator.inputs):
            names.append(given if isinstance(given, str) else f"w{copy}_{index}")
            if not isinstance(given, str):
                weights.append(numpy_helper.from_array(np.roll(given, 64 * copy), names[-1]))
        node = helper.make_node(op_type, names, [f"y{copy}"], domain=domain, **operator.attributes)
        nodes.append(node)
    declare = partial(helper.make_tensor_value_info, elem_type=TensorProto.FLOAT)
    inputs = [declare(name, shape=value.shape) for name, value in case.feed.items()]
    outputs = [declare(node.output[0], shape=None) for node in nodes]
    graph = helper.make_graph(nodes, "case", inputs, outputs, weights)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid(domain, 1)]
    return bytes(helper.make_model(graph, ir_version=8, opset_imports=opsets).SerializeToString())


def linear(bits: int, tokens: int, inputs: int, width: int) -> Case:
    own = {"version": 1, "input_width": inputs, "widths": [width]}
    codes: Any
    if bits == 8:
        codes, scales = RANDOM.integers(-30, 31, (width, inputs), np.int8), floats(width)
        ours = Operator("hone.Linear1", ["x", codes, scales], own | {"run": 32})
        theirs = Operator("com.microsoft.DynamicQuantizeMatMul", ["x", codes.T, scales], {})
    else:
        codes = RANDOM.integers(0, 256, (width, inputs // 32, 16), np.uint8)
        zeros = RANDOM.integers(0, 256, (width, inputs // 64), np.uint8)
        weights = ["x", codes, floats(width, inputs // 32), zeros]
        ours = Operator("hone.BlockLinear1", weights, own)
        settings = {"K": inputs, "N": width, "bits": 4, "block_size": 32, "accuracy_level": 4}
        theirs = Operator("com.microsoft.MatMulNBits", weights, settings)
    stored = sum(weight.nbytes for weight in ours.inputs[1:])
    peak, work = ("memory", stored) if tokens == 1 else ("bytes", tokens * inputs * width)
    name = f"int{bits}, {tokens} × {inputs} × {width}"  # noqa: RUF001
    copies = (200 << 20) // stored if tokens == 1 else 24
    return Case(name, {"x": floats(1, tokens, inputs)}, ours, theirs, peak, work, copies)


def attention(tokens: int, heads: int, size: int) -> Case:
    feed = {name: floats(1, tokens, heads * size) for name in "qkv"}
    ours = Operator("hone.Attention1", [*feed], {"version": 1, "heads": heads, "scale": size**-0.5})
    theirs = Operator("com.microsoft.MultiHeadAttention", [*feed], {"num_heads": heads})
    name = f"attention, {tokens} tokens, {heads} heads of {size}"
    return Case(name, feed, ours, theirs, "words", 2 * tokens**2 * heads * size, 1)


def cases() -> Iterator[Case]:
    for shape in (128, 384, 1536), (128, 768, 768), (128, 3072, 768), (16, 768, 3072):
        yield linear(8, *shape)
    yield linear(4, 128, 768, 768)
    yield linear(8, 1, 768, 3072)
    yield linear(4, 1, 768, 3072)
    for shape in (128, 12, 32), (512, 12, 64), (1500, 6, 64):
        yield attention(*shape)


def row(case: Case, library: Path, peaks: dict[str, float]) -> list[str]:
    runs = {
        side: partial(open_session(model_of(operator, case), 1, library).run, None, case.feed)
        for side, operator in enumerate((case.ours, case.theirs))
    }
    rounds = take_turns(runs, SECONDS)
    ours, theirs = (statistics.median(r[side] for r in rounds) / case.copies for side in runs)
    rate, unit = case.work / ours, "GB/s" if case.peak == "memory" else "GMAC/s"
    return [
        case.name,
        f"{ours * 1e6:.0f}",
        f"{theirs * 1e6:.0f}",
        f"{theirs / ours:.2f}x",
        f"{rate / 1e9:.0f} of {peaks[case.peak] / 1e9:.0f} {unit}",
        f"{rate / peaks[case.peak]:.0%}",
    ]


if __name__ == "__main__":
    measured = json.loads(subprocess.check_output(sys.argv[2:]))
    head = ["Kernel", "hone µs", "Runtime µs", "Speed-up", "Rate and peak", "Of the peak"]
    print(tables.table(head, (row(case, Path(sys.argv[1]), measured) for case in cases())))
