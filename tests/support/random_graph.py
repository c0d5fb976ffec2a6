"""Builds random valid graphs out of motifs, which random_layout.py and random_math.py supply.

A graph is run at three sets of sizes, so a dimension here is a triple, and a fixed one has the same
size three times. A motif extends the graph from one value, or raises Unfit.
"""

import math
import random
from dataclasses import dataclass

import numpy as np
from onnx import helper, numpy_helper

from support import nodes

RUNS = 3
SYMBOLS = [(2, 5, 1), (3, 2, 4), (4, 1, 3)]
OPSETS = [7, 9, 10, 11, 12, 13, 13, 14, 15, 17, 17, 18, 18, 20, 21, 23, 24]
MOST_ELEMENTS = 4000
MOST_RANK = 5
F16, F32, F64, I32, I64, BOOL = map(np.dtype, ["f2", "f4", "f8", "i4", "i8", "?"])
# The opset from which a list is an input and no longer an attribute.
LIST_INPUT_SINCE = {"Slice": 10, "Pad": 11, "ReduceSum": 13, "Split": 13}
LIST_INPUT_SINCE |= {"Squeeze": 13, "Unsqueeze": 13, "ReduceMean": 18, "ReduceMax": 18}


class Unfit(Exception):
    """The motif does not apply to this value or opset."""


def need(condition):
    if not condition:
        raise Unfit


def fixed(size):
    return (int(size),) * RUNS


ONE = fixed(1)


def is_fixed(*dims):
    return all(len(set(dim)) == 1 for dim in dims)


def each(function, *dims):
    """The dimension that a function of sizes gives."""
    return tuple(int(function(*(dim[run] for dim in dims))) for run in range(RUNS))


def product(dims):
    return each(lambda *sizes: math.prod(sizes), *dims)


def at_run(shape, run=0):
    return [dim[run] for dim in shape]


def replaced(shape, axis, *dims):
    return [*shape[:axis], *dims, *shape[axis + 1 :]]


def broadcast(*shapes):
    runs = [np.broadcast_shapes(*(at_run(shape, run) for shape in shapes)) for run in range(RUNS)]
    return list(zip(*runs, strict=True))


def element_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@dataclass(eq=False)
class Value:
    name: str
    dtype: np.dtype
    shape: list
    # No rewrite may round it differently, so it is safe to compare, floor or cast to an integer.
    exact: bool = True

    @property
    def rank(self):
        return len(self.shape)

    def info(self, dims=None):
        dims = [None] * self.rank if dims is None else dims
        return helper.make_tensor_value_info(self.name, element_type(self.dtype), dims)


class Graph:
    def __init__(self, seed, families):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.families = families
        self.opset = self.pick(OPSETS)
        self.inputs, self.feeds = [], [{} for _ in range(RUNS)]
        self.nodes, self.initializers, self.values = [], [], []
        self.names = self.depth = 0
        self.float16_names = set()

    def pick(self, options):
        options = list(options)
        need(options)
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def between(self, low, high):
        return self.random.randint(low, high)

    def name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def axis(self, axis, rank):
        """The axis as a node may spell it."""
        return axis - rank if self.opset >= 11 and self.chance(0.4) else axis

    def draw(self, sizes, dtype, scale=1.0):
        if dtype.kind == "f":
            return np.asarray(self.numbers.standard_normal(sizes) * scale, dtype)
        return np.asarray(
            self.numbers.integers(*((0, 2) if dtype == BOOL else (-4, 5)), sizes), dtype
        )

    # Sources

    def input(self, shape, dtype, feeds=None):
        value = Value(self.name("in"), dtype, list(shape))
        names = ["d" + "_".join(map(str, dim)) if self.chance(0.9) else None for dim in shape]
        dims = [dim[0] if is_fixed(dim) else name for dim, name in zip(shape, names, strict=True)]
        self.inputs.append(value.info(dims))
        for run, feed in enumerate(self.feeds):
            drawn = self.draw(at_run(shape, run), dtype) if feeds is None else feeds[run]
            feed[value.name] = np.asarray(drawn, dtype)
        return value

    def constant(self, array, dtype=I64, other=None):
        """Now and then it is only a default, which one run overrides with `other`."""
        array = np.asarray(array, dtype)
        value = Value(self.name("c"), array.dtype, [fixed(size) for size in array.shape])
        tensor = numpy_helper.from_array(array, value.name)
        if self.opset >= 9 and self.chance(0.15):
            self.nodes.append(helper.make_node("Constant", [], [value.name], value=tensor))
            return value
        self.initializers.append(tensor)
        if self.depth == 0 and self.chance(0.02):
            self.inputs.append(value.info(array.shape))
            self.feeds[1][value.name] = array if other is None else np.asarray(other, dtype)
        return value

    def weight(self, sizes, dtype, scale=0.5):
        return self.constant(self.draw(sizes, dtype, scale), dtype, self.draw(sizes, dtype, scale))

    def like(self, shape, dtype):
        """A value of that shape: one at hand, a weight or an input."""
        known = [v for v in self.values if v.shape == list(shape) and v.dtype == dtype]
        if known and self.chance(0.5):
            return self.pick(known)
        if is_fixed(*shape) and self.chance(0.6):
            return self.weight(at_run(shape), dtype)
        return self.input(shape, dtype)

    def narrowed(self, shape):
        """A shape that broadcasts to the given one."""
        kept = self.pick([1, 0.7, 0.3])
        shape = [dim if self.chance(kept) else ONE for dim in shape]
        if shape and self.chance(0.1):  # an axis that is 1 only in some runs
            axis = self.between(0, len(shape) - 1)
            shape[axis] = (1, *shape[axis][1:])
        return shape[self.between(0, len(shape)) :] if self.chance(0.4) else shape

    def any_shape(self, rank):
        return [
            self.pick(SYMBOLS) if self.chance(0.3) else fixed(self.pick([1, 1, 2, 2, 3, 3, 4, 6]))
            for _ in range(rank)
        ]

    # Nodes

    def several(self, op, inputs, shapes, dtype=None, exact=True, **attributes):
        """A node with outputs of these shapes. An input that is None is omitted."""
        given = [value for value in inputs if value]
        need(all(len(s) <= MOST_RANK and max(product(s)) <= MOST_ELEMENTS for s in shapes))
        dtype = given[0].dtype if dtype is None else np.dtype(dtype)
        exact = dtype.kind != "f" or (exact and all(value.exact for value in given))
        outputs = [Value(self.name("v"), dtype, list(shape), exact) for shape in shapes]
        names = [value.name if value else "" for value in inputs]
        while names and not names[-1]:
            names.pop()
        self.nodes.append(helper.make_node(op, names, [v.name for v in outputs], **attributes))
        if dtype == F16:
            self.float16_names |= {value.name for value in outputs}
        return outputs

    def node(self, op, inputs, shape=None, **options):
        shape = inputs[0].shape if shape is None else shape
        return self.several(op, inputs, [shape], **options)[0]

    def with_lists(self, op, x, shapes, lists, **options):
        """A node whose lists are attributes or inputs, as the opset has it."""
        if self.opset < LIST_INPUT_SINCE[op]:
            return self.several(op, [x], shapes, **lists, **options)
        inputs = [None if items is None else self.constant(items) for items in lists.values()]
        return self.several(op, [x, *inputs], shapes, **options)

    def unsqueeze(self, x, axis):
        shape = [*x.shape[:axis], ONE, *x.shape[axis:]]
        return self.with_lists("Unsqueeze", x, [shape], {"axes": [self.axis(axis, x.rank + 1)]})[0]

    def transpose(self, x, perm):
        default = list(perm) == list(reversed(range(x.rank))) and self.chance(0.5)
        shape = [x.shape[axis] for axis in perm]
        return self.node("Transpose", [x], shape, perm=None if default else list(perm))

    def concat(self, parts, axis):
        length = each(lambda *sizes: sum(sizes), *(part.shape[axis] for part in parts))
        shape = replaced(parts[0].shape, axis, length)
        return self.node("Concat", parts, shape, axis=self.axis(axis, parts[0].rank))

    def cut(self, x, axis, start, end, step=1):
        length = each(lambda size: len(range(size)[start:end:step]), x.shape[axis])
        need(min(length) > 0 and (step == 1 or self.opset >= 10))
        lists = {"starts": [start], "ends": [end], "axes": [self.axis(axis, x.rank)]}
        lists["steps"] = [step] if step != 1 or (self.opset >= 10 and self.chance(0.5)) else None
        return self.with_lists("Slice", x, [replaced(x.shape, axis, length)], lists)[0]

    def reshape(self, x, shape):
        """Spells each size as a number, a copy, the rest, or shape arithmetic."""
        entries = list(shape)
        for axis, dim in enumerate(shape):
            if x.shape[axis : axis + 1] == [dim] and self.chance(0.3):
                entries[axis] = fixed(0)
        if shape and self.chance(0.5):
            entries[self.between(0, len(shape) - 1)] = fixed(-1)
        literal = self.opset >= 14 and not {fixed(0), fixed(-1)} & {*entries} and self.chance(0.3)
        return self.node("Reshape", [x, self.sizes(entries, x)], shape, allowzero=literal or None)

    # Shape arithmetic

    def size(self, dim, near):
        """A vector of one element, computed as exporters do."""
        sources = [v for v in [*self.values, near] if dim in v.shape]
        if is_fixed(dim) and (not sources or self.chance(0.8)):
            return self.constant([dim[0]])
        if not sources:
            factors = [(a, b) for a in near.shape for b in near.shape if product([a, b]) == dim]
            if factors:
                return self.node("Mul", [self.size(factor, near) for factor in factors[0]])
            if self.chance(0.3):
                return self.input([ONE], I64, [[size] for size in dim])
            sources = [self.input([dim], F32)]
        source = sources[-1] if self.chance(0.6) else self.pick(sources)
        axis = source.shape.index(dim)
        if self.opset >= 15 and self.chance(0.3):
            return self.node("Shape", [source], [ONE], dtype=I64, start=axis, end=axis + 1)
        shape = self.node("Shape", [source], [fixed(source.rank)], dtype=I64)
        if self.chance(0.3):
            return self.cut(shape, 0, axis, axis + 1)
        return self.unsqueeze(self.node("Gather", [shape, self.constant(axis)], []), 0)

    def sizes(self, dims, near):
        if not dims or (is_fixed(*dims) and self.chance(0.8)):
            return self.constant(at_run(dims))
        twins = [value for value in self.values if value.shape == list(dims)]
        if twins and self.chance(0.6):
            return self.node("Shape", [self.pick(twins)], [fixed(len(dims))], dtype=I64)
        return self.concat([self.size(dim, near) for dim in dims], 0)

    # Growing

    def attempt(self, build):
        """The value that `build` makes, or None with whatever it had added taken back."""
        lists = [self.inputs, self.nodes, self.initializers, self.values]
        lengths = [len(items) for items in lists]
        try:
            self.values.append(build())
        except Unfit:
            for items, length in zip(lists, lengths, strict=True):
                del items[length:]
            return None
        return self.values[-1]

    def apply(self, motifs, x):
        """The result of some motif that fits, or else `x`."""
        results = (self.attempt(lambda: self.pick(motifs)(self, x)) for _ in range(20))
        return next(filter(None, results), x)

    def any_input(self):
        dtype = self.pick([F32] * 12 + [F16, F16, F64, F64, I32, I64, I64])
        self.values.append(self.input(self.any_shape(self.pick([1, 2, 2, 3, 3, 4, 4])), dtype))
        return self.values[-1]

    def any_source(self):
        return self.obscured(self.any_input()) if self.chance(0.1) else self.any_input()

    def start(self, motif):
        """Looks for an input that the motif fits, so that the demanding ones get their share."""
        results = (self.attempt(lambda: motif(self, self.any_source())) for _ in range(40))
        return next(filter(None, results), None) or self.any_input()

    def subgraph(self, inputs, build):
        """A graph whose outputs `build` returns. It sees the values so far."""
        outer = self.nodes, self.initializers, self.values
        self.nodes, self.initializers, self.values = [], [], list(self.values)
        self.depth += 1
        try:
            made = build()
            local = {name for node in self.nodes for name in node.output}
            outputs = [
                value
                if value.name in local and value not in made[:i]
                else self.node("Identity", [value])
                for i, value in enumerate(made)
            ]
            ports = ([value.info() for value in side] for side in (inputs, outputs))
            return helper.make_graph(self.nodes, self.name("body"), *ports, self.initializers)
        finally:
            self.nodes, self.initializers, self.values = outer
            self.depth -= 1

    def obscured(self, x):
        """The same tensor, with its sizes and perhaps its rank known only at run time."""
        target = self.input([fixed(x.rank)], I64, [at_run(x.shape, run) for run in range(RUNS)])
        if self.chance(0.4):
            self.inputs[-1].CopyFrom(target.info())
        return self.node("Reshape", [x, target])

    def grow(self):
        family, ends = self.pick(self.families), []
        x = self.start(self.pick(family))
        for _ in range(self.between(1, 8)):
            if self.chance(0.4):
                family = self.pick(self.families)
            if self.chance(0.15):
                ends.append(x)
                x = self.pick(self.values)
            x = self.apply(family, self.obscured(x) if x.rank and self.chance(0.06) else x)
        return [*ends, self.node("Identity", [x]) if self.chance(0.2) or not self.nodes else x]

    def has_float16(self):
        """Whether a node that was not taken back makes float16, here or in a subgraph."""
        made = {
            name
            for node in nodes(helper.make_graph(self.nodes, "", [], []))
            for name in node.output
        }
        return bool(made & self.float16_names)

    def model(self):
        outputs = self.grow() + [value for value in self.values if self.chance(0.05)]
        names = {info.name for info in self.inputs}
        self.feeds = [{name: feed[name] for name in names & {*feed}} for feed in self.feeds]
        infos = [value.info() for value in dict.fromkeys(outputs)]
        graph = helper.make_graph(self.nodes, "random", self.inputs, infos, self.initializers)
        opsets = [helper.make_opsetid("", self.opset)]
        version = max(4, helper.find_min_ir_version_for(opsets))
        return helper.make_model(graph, opset_imports=opsets, ir_version=version)
