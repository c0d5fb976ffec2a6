"""The folding kernels, against ONNX's node tests and against ONNX Runtime on seeded cases."""

from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidGraph
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel
from support import ints, session
from support.editing import assert_same, edit_all
from support.onnx_cases import cases

REALS = ["float32", "float64", "float16"]
INTEGERS = ["int64", "int32", "int16", "int8", "uint64", "uint32", "uint16", "uint8"]
NUMBERS = REALS + INTEGERS
ANY = [*NUMBERS, "bool", "object"]
LOWEST, HIGHEST = -(2**63), 2**63 - 1


def one_node(op, *inputs, opset=21, outputs=1, **attributes):
    names = ["" if array is None else f"x{i}" for i, array in enumerate(inputs)]
    results = [f"y{i}" for i in range(outputs)]
    stored = [
        numpy_helper.from_array(np.asarray(a), n) for a, n in zip(inputs, names, strict=True) if n
    ]
    node = helper.make_node(op, names, results, **attributes)
    declared = [onnx.ValueInfoProto(name=name) for name in results]
    graph = helper.make_graph([node], op, [], declared, stored)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)])


def folded_outputs(model):
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    return [numpy_helper.to_array(stored[output.name]) for output in model.graph.output]


class Cases:
    """Each method named case_* makes one random node for an operator."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def shape(self, least_rank=0, least_size=0):
        sizes = [size for size in (0, 1, 1, 2, 2, 3, 3, 4, 5) if size >= least_size]
        return [self.pick(*sizes) for _ in range(self.between(least_rank, 4))]

    def narrowed(self, shape):
        """A shape that broadcasts to the given one."""
        return [self.pick(size, size, 1) for size in shape[self.between(0, len(shape)) :]]

    def axis(self, rank):
        return self.between(-rank, rank - 1)

    def axes(self, rank):
        chosen = self.random.permutation(rank)[: self.between(1, rank)]
        return [int(axis) - self.pick(0, rank) for axis in chosen]

    def array(self, shape, dtype, extremes=True):
        values = np.asarray(self.random.standard_normal(shape) * 4)
        if dtype == "object":
            return values.astype(str).astype(object)
        if dtype == "bool":
            return np.asarray(values > 0)
        if dtype in REALS:
            special = [0, 1, -1, 0.5, 2.5, np.inf, -np.inf, np.nan]
        else:
            values = np.asarray(abs(values) if dtype[0] == "u" else values)
            limits = np.iinfo(dtype)
            special = [limits.min, limits.max, limits.max - 1, limits.max // 3]
        values = values.astype(dtype)
        if extremes and self.pick(False, True):
            chosen = self.random.choice(np.array(special, dtype), shape)
            values = np.where(self.random.random(shape) < 0.3, chosen, values)
        return values

    def data(self, least_rank=0, least_size=0, types=ANY, extremes=True):
        return self.array(self.shape(least_rank, least_size), self.pick(*types), extremes)

    def operands(self, count, types):
        shape, dtype = self.shape(), self.pick(*types)
        return [self.array(self.narrowed(shape), dtype) for _ in range(count)]

    def indices(self, shape, size, types=("int64", "int32")):
        return np.asarray(self.random.integers(-size, size, shape)).astype(self.pick(*types))

    def case_real(self, op):
        return one_node(op, self.data(types=REALS))

    def case_unary(self, op):
        types = {"Not": ["bool"], "BitwiseNot": INTEGERS}.get(op, NUMBERS)
        return one_node(op, self.data(types=types))

    def case_infinity(self, op):
        signs = {"detect_negative": self.pick(0, 1), "detect_positive": self.pick(0, 1)}
        return one_node(op, self.data(types=REALS), **signs)

    def case_binary(self, op):
        types = ["bool"] if op in ("And", "Or", "Xor") else INTEGERS if "Bit" in op else NUMBERS
        return one_node(op, *self.operands(2, types))

    def case_division(self, op):
        a, b = self.operands(2, NUMBERS)
        if b.dtype.kind != "f":
            b = np.where((b == 0) | (b == -1), 3, b).astype(b.dtype)
        fmod = {"fmod": 1 if b.dtype.kind == "f" else self.pick(0, 1)} if op == "Mod" else {}
        return one_node(op, a, b, **fmod)

    def case_shift(self, op):
        a, b = self.operands(2, ["uint8", "uint32", "uint64"])
        return one_node(op, a, (b % 8).astype(b.dtype), direction=self.pick("LEFT", "RIGHT"))

    def case_power(self, op):
        types = ["float32", "float64", "int32", "int64"]
        base = self.data(types=types, extremes=False)
        exponent = self.array(self.narrowed(base.shape), self.pick(*types), extremes=False)
        return one_node(op, base, abs(exponent) if base.dtype.kind == "i" else exponent)

    def case_variadic(self, op):
        types = NUMBERS if op in ("Min", "Max") else ["float32", "float64"]
        return one_node(op, *self.operands(self.between(1, 4), types))

    def case_clip(self, op):
        if self.pick(False, False, True):
            return one_node(op, self.data(types=["float32"]), opset=9, min=-1.5)
        x = self.data(types=NUMBERS)
        return one_node(op, x, *(self.pick(None, self.array([], x.dtype.name)) for _ in "ab"))

    def case_cast(self, op):
        x, to = self.data(types=ANY[:-1]), np.dtype(self.pick(*ANY[:-1]))
        if op == "CastLike":
            return one_node(op, x, np.zeros(1, to))
        return one_node(op, x, to=helper.np_dtype_to_tensor_dtype(to))

    def case_where(self, op):
        x, y = self.operands(2, ANY)
        return one_node(op, self.array(self.narrowed(x.shape), "bool"), x, y)

    def case_reshape(self, op):
        x = self.data(1, 1)
        if op == "Flatten":
            return one_node(op, x, axis=self.axis(x.ndim))
        extra = {"Reshape": [ints(0, -1)], "Unsqueeze": [ints(*self.axes(x.ndim))]}
        return one_node(op, x, *extra.get(op, []))

    def case_shape(self, op):
        return one_node(op, self.data(), start=self.between(-5, 5), end=self.between(-5, 5))

    def case_transpose(self, op):
        x = self.data(1)
        if self.pick(False, True):  # larger than a tile
            x = self.array([self.pick(1, 3), 67, self.pick(1, 2), 131], x.dtype.name)
        return one_node(op, x, perm=self.pick(None, self.random.permutation(x.ndim).tolist()))

    def case_concat(self, op):
        shape, dtype, parts = self.shape(1), self.pick(*ANY), []
        axis = self.axis(len(shape))
        for _ in range(self.between(1, 3)):
            shape[axis] = self.between(0, 3)
            parts.append(self.array(shape, dtype))
        return one_node(op, *parts, axis=axis)

    def case_split(self, op):
        x = self.data(1, 2)
        axis = self.axis(x.ndim)
        first = self.between(0, x.shape[axis])
        sizes = [first, x.shape[axis] - first]
        return self.pick(
            one_node(op, x, ints(*sizes), axis=axis, outputs=2),
            one_node(op, x, split=sizes, axis=axis, outputs=2, opset=11),
            one_node(op, x, num_outputs=2, axis=axis, outputs=2),
        )

    def case_slice(self, op):
        x = self.data(1)
        axes = self.axes(x.ndim)
        starts, ends = ([self.pick(*range(-6, 7), LOWEST, HIGHEST) for _ in axes] for _ in range(2))
        if self.pick(False, False, True):
            axes = [axis % x.ndim for axis in axes]
            return one_node(op, x, starts=starts, ends=ends, axes=axes, opset=9)
        steps = [self.pick(1, 1, 2, 3, -1, -2, 100, -100) for _ in axes]
        return one_node(op, x, ints(*starts), ints(*ends), ints(*axes), ints(*steps))

    def case_gather(self, op):
        x = self.data(1, 1, ANY[:-1])  # of a row of strings ONNX Runtime copies only the first
        axis = self.axis(x.ndim)
        shape = self.shape()[:2] if op == "Gather" else [self.between(1, n) for n in x.shape]
        return one_node(op, x, self.indices(shape, x.shape[axis]), axis=axis)

    def case_gather_nd(self, op):
        x = self.data(1, 1)
        batch = self.between(0, x.ndim - 1)
        sizes = x.shape[batch : self.between(batch + 1, x.ndim)]
        shape = [*x.shape[:batch], *self.shape(0, 1)[:2]]
        indices = np.stack([self.indices(shape, size, ["int64"]) for size in sizes], -1)
        return one_node(op, x, indices, batch_dims=batch)

    def case_scatter_nd(self, op):
        x = self.data(1, 1)
        depth = self.between(1, x.ndim)
        indices = self.random.permutation(ints(*np.ndindex(x.shape[:depth])))[:3]
        indices -= self.pick(0, 1) * ints(*x.shape[:depth])
        return one_node(op, x, indices, self.array([len(indices), *x.shape[depth:]], x.dtype.name))

    def case_repeat(self, op):
        shape = self.shape(1, 1)
        if op == "Tile":
            repeats = [self.between(0, 3) for _ in shape]
            return one_node(op, self.array(shape, self.pick(*ANY)), ints(*repeats))
        x = self.array(self.narrowed(shape), self.pick(*ANY))
        return one_node(op, x, ints(*self.narrowed(shape)))

    def case_fill(self, op):
        value = numpy_helper.from_array(self.array([1], self.pick(*ANY[:-1])))
        return one_node(op, ints(*self.shape()), value=self.pick(None, value, value))

    def case_range(self, op):
        dtype = self.pick("float32", "float64", "int64", "int32", "int16")
        delta = self.pick(-1, 1) * (0.1 if dtype in REALS else self.between(1, 4))
        bounds = [self.array([], dtype, extremes=False) for _ in range(2)]
        return one_node(op, *bounds, np.array(delta, dtype))

    def case_trilu(self, op):
        k = self.pick(None, np.int64(self.between(-6, 6)))
        return one_node(op, self.data(2, types=ANY[:-1]), k, upper=self.pick(0, 1))

    def case_pad(self, op):
        x, mode = self.data(1, 3, ANY[:-1]), self.pick("constant", "edge", "reflect", "wrap")
        axes = self.pick(None, ints(*self.axes(x.ndim)))
        count = 2 * (x.ndim if axes is None else len(axes))
        pads = [self.between(-1 if mode == "constant" else 0, 2) for _ in range(count)]
        if axes is None and x.dtype.name in REALS and mode != "wrap":
            return one_node(op, x, pads=pads, mode=mode, value=1.5, opset=10)
        fill = self.pick(None, self.array([], x.dtype.name))
        return one_node(op, x, ints(*pads), fill, axes, mode=mode)

    def case_reduction(self, op):
        x = self.data(1, 1, ["float32", "float64", "int32", "int64"], op[-3:] in ("Min", "Max"))
        axes, keep = self.pick(None, self.axes(x.ndim)), self.pick(0, 1)
        if self.pick(False, True):
            return one_node(op, x, axes=axes, keepdims=keep, opset=12)
        return one_node(op, x, axes and ints(*axes), keepdims=keep)

    def case_cumulative(self, op):
        x = self.data(1, types=["float32", "float64", "int32", "int64"])
        flags = {"exclusive": self.pick(0, 1), "reverse": self.pick(0, 1)}
        return one_node(op, x, np.int64(self.axis(x.ndim)), **flags)

    def case_matmul(self, op):
        batch, dtype = self.shape(0, 1)[:2], self.pick("float32", "float64", "int32", "int64")
        rows, depth, columns = (self.between(1, 4) for _ in range(3))
        a = self.pick([depth], [*self.narrowed(batch), rows, depth], [*batch, rows, depth])
        b = self.pick([depth], [*self.narrowed(batch), depth, columns], [depth, columns])
        return one_node(op, *(self.array(shape, dtype, dtype not in REALS) for shape in (a, b)))


FAMILIES = {
    "real": "Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor IsNaN Log Reciprocal "
    "Round Sigmoid Sin Sinh Sqrt Tan Tanh",
    "unary": "Abs BitwiseNot Neg Not Relu Sign",
    "infinity": "IsInf",
    "binary": "Add And BitwiseAnd BitwiseOr BitwiseXor Equal Greater GreaterOrEqual Less "
    "LessOrEqual Mul Or Sub Xor",
    "division": "Div Mod",
    "shift": "BitShift",
    "power": "Pow",
    "variadic": "Max Mean Min Sum",
    "clip": "Clip",
    "cast": "Cast CastLike",
    "where": "Where",
    "reshape": "Flatten Identity Reshape Size Squeeze Unsqueeze",
    "shape": "Shape",
    "transpose": "Transpose",
    "concat": "Concat",
    "split": "Split",
    "slice": "Slice",
    "gather": "Gather GatherElements",
    "gather_nd": "GatherND",
    "scatter_nd": "ScatterND",
    "repeat": "Expand Tile",
    "fill": "ConstantOfShape",
    "range": "Range",
    "trilu": "Trilu",
    "pad": "Pad",
    "reduction": "ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
    "ReduceSumSquare",
    "cumulative": "CumSum",
    "matmul": "MatMul",
}
NATIVE = {op for ops in FAMILIES.values() for op in ops.split()}
APPROXIMATE = {"real", "power", "variadic", "reduction", "matmul"}
ROUNDS = 60


@pytest.mark.parametrize("family", FAMILIES)
def test_random_nodes_fold_to_what_onnx_runtime_computes(family, tmp_path):
    ops = FAMILIES[family].split()
    make = getattr(Cases(seed=1), f"case_{family}")
    models = [make(op) for op in ops for _ in range(max(ROUNDS // len(ops), ROUNDS // 5))]
    compared = Counter()
    for model, edited in zip(
        models, edit_all(tmp_path, [("fold", m) for m in models]), strict=True
    ):
        assert edited.model, edited.error
        if edited.model.graph.node:
            continue
        try:
            expected = session(model).run(None, {})
        except (NoKernel, InvalidGraph):  # for that element type
            continue
        tolerance = 2e-3 if expected[0].dtype == np.float16 else 1e-5
        tolerance *= family in APPROXIMATE
        label = onnx.printer.to_text(model)[:2000]
        assert_same(folded_outputs(edited.model), expected, label, tolerance, tolerance)
        compared[model.graph.name] += 1
    assert set(compared) == set(ops)
    assert compared.total() > len(models) / 3


def test_node_tests_fold_to_their_expected_outputs(tmp_path):
    chosen = []
    for case in cases():
        model = case.model() if case.kind == "node" else None
        if not model or len(model.graph.node) != 1 or model.graph.node[0].op_type not in NATIVE:
            continue
        if all(info.type.HasField("tensor_type") for info in model.graph.input):
            for info, file in zip(model.graph.input, case.files("input"), strict=True):
                model.graph.initializer.append(onnx.load_tensor(file))
                model.graph.initializer[-1].name = info.name
            del model.graph.input[:]
            chosen.append((case, model))
    seen = Counter()
    results = edit_all(tmp_path, [("fold", model) for _, model in chosen])
    for (case, model), edited in zip(chosen, results, strict=True):
        assert edited.model, edited.error
        if not edited.model.graph.node:
            expected = list(case.outputs().values())
            assert_same(folded_outputs(edited.model), expected, case.name, case.rtol, case.atol)
            seen[model.graph.node[0].op_type] += 1
    assert set(seen) == NATIVE
    assert seen.total() > 0.7 * len(chosen)


def test_undefined_results_are_left_in_place(tmp_path):
    row = np.arange(3, dtype=np.float32)
    models = [
        one_node("Div", ints(1, 2), ints(1, 0)),
        one_node("Div", ints(LOWEST), ints(-1)),
        one_node("Div", np.int32(-(2**31)), np.int32(-1)),
        one_node("Mod", ints(1), ints(0)),
        one_node("Mod", ints(LOWEST), ints(-1)),
        one_node("Pow", ints(0), ints(-1)),
        one_node("Pow", np.int32(2), np.int32(31)),
        one_node("BitShift", np.uint8(1), np.uint8(8), direction="LEFT"),
        one_node("Cast", np.float32("nan"), to=onnx.TensorProto.INT64),
        one_node("Cast", np.float32(2**63), to=onnx.TensorProto.INT64),
        one_node("Cast", np.float32(-1), to=onnx.TensorProto.UINT8),
        one_node("Cast", np.float64(128), to=onnx.TensorProto.INT8),
        one_node("Gather", row, ints(3)),
        one_node("Gather", row, ints(LOWEST)),
        one_node("GatherElements", row, ints(-4)),
        one_node("GatherND", row, ints(3)),
        one_node("ScatterND", row, ints([3]), row[:1]),
    ]
    for model, edited in zip(
        models, edit_all(tmp_path, [("fold", m) for m in models]), strict=True
    ):
        assert edited.model.graph.node, model.graph.name
        # Inference may have found an index out of range before the kernel does.
        assert edited.count == 1 or model.graph.name == "Gather", model.graph.name


def test_results_at_the_edge_of_their_types(tmp_path):
    halfway = 2**60 + 2**36 + 1  # as a double it lies halfway between two floats
    expected = [
        (one_node("Add", ints(2**62), ints(1)), ints(2**62 + 1)),
        (one_node("Div", ints(HIGHEST, -7), ints(3, 2)), ints(HIGHEST // 3, -3)),
        (one_node("Mul", ints(HIGHEST), ints(2)), ints(-2)),
        (one_node("Equal", ints(2**62), ints(2**62 + 1)), np.array([False])),
        (one_node("Cast", ints(halfway), to=1), np.float32([2**60 + 2**37])),
        (one_node("Cast", np.float64([1 + 2**-11 + 2**-40]), to=10), np.float16([1])),
        (one_node("Slice", ints(1, 2, 3), *map(ints, (-1, LOWEST, 0, LOWEST))), ints(3)),
    ]
    results = edit_all(tmp_path, [("fold", model) for model, _ in expected])
    for (model, wanted), edited in zip(expected, results, strict=True):
        assert_same(folded_outputs(edited.model), [wanted], model.graph.name, 0, 0)
