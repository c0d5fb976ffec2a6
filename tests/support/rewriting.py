"""What the tests of the optimizer's rules share."""

import re
import zlib
from dataclasses import dataclass

import numpy as np
from onnx import helper, numpy_helper

from support import ROOT, copy_of, nodes, parse, session

KEYS = {
    "FLAGS",
    "OPSET",
    "FIRES",
    "OPS",
    "COUNT",
    "CHECK",
    "CHECK-NOT",
    "WHY",
    "SIZES",
    "LET",
    "COMPARE",
}


@dataclass
class Case:
    name: str
    text: str
    expectations: list

    def lines(self, key):
        return [value for found, value in self.expectations if found == key]

    def words(self, key):
        return " ".join(self.lines(key)).split()


def read_cases(path):
    for chunk in re.findall(r".*?^}", path.read_text(encoding="utf-8"), re.S | re.M):
        expectations = re.findall(r"^\s*# ([A-Z-]{3,}): *(.*)", chunk, re.M)
        text = re.sub(r"^\s*#.*", "", chunk, flags=re.M).strip()
        name = f"{path.stem}/{re.match(r'[^ (]*', text)[0]}"
        assert {key for key, _ in expectations} <= KEYS, f"{name} has an unknown expectation"
        yield Case(name, text, expectations)


CASES = [c for path in sorted(ROOT.glob("tests/passes/rules/*.onnxtxt")) for c in read_cases(path)]


def draw(case, info, sizes):
    """Values for an input or a weight, which depend on its name and shape alone."""
    tensor = info.type.tensor_type
    shape = [
        d.dim_value if d.HasField("dim_value") else sizes.get(d.dim_param, 3)
        for d in tensor.shape.dim
    ]
    dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    rng = np.random.default_rng(zlib.crc32(info.name.encode()))
    if dtype.kind in "biu":
        values = rng.integers(-4 if dtype.kind == "i" else 0, 2 if dtype.kind == "b" else 5, shape)
    else:
        values = rng.standard_normal(shape)
    for line in case.lines("LET"):
        name, expression = line.split("=", 1)
        if name.strip() == info.name:
            values = eval(expression, {"np": np, **sizes, info.name: values})
    return np.broadcast_to(values, shape).astype(dtype)


def build(case, opset):
    model = parse(case.text, opset, ir=10)
    graph = model.graph
    made = {name for node in graph.node for name in node.output}
    made |= {tensor.name for tensor in graph.initializer}
    for info in [info for info in graph.value_info if info.name not in made]:
        graph.initializer.append(numpy_helper.from_array(draw(case, info, {}), info.name))
    weights = {tensor.name for tensor in graph.initializer}
    for info in [info for info in graph.value_info if info.name in weights]:
        graph.value_info.remove(info)
    return model


def run(model, feeds):
    runner = session(model)
    return [runner.run(None, feed) for feed in feeds]


def without_private_operators(model):
    """ONNX Runtime keeps one operator of its own in the standard domain, which ONNX rejects."""
    model = copy_of(model)
    for node in nodes(model.graph):
        if node.op_type == "SimplifiedLayerNormalization":
            node.domain = "private"
            model.opset_import.append(helper.make_opsetid("private", 1))
    return model
