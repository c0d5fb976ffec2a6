"""Motifs that move elements: reshapes, transposes, slices, joins, fills and sequences."""

import itertools

import numpy as np
from onnx import numpy_helper

from support.random_graph import (
    BOOL,
    F32,
    I32,
    I64,
    ONE,
    each,
    element_type,
    fixed,
    is_fixed,
    need,
    product,
    replaced,
)
from support.random_math import binary, dense, reduction, softmax, unary

FAR = 2**63 - 1


def any_axis(g, x):
    return g.pick(range(x.rank))


def fixed_axis(g, x, least=2):
    return g.pick(a for a, dim in enumerate(x.shape) if is_fixed(dim) and dim[0] >= least)


def any_perm(g, x):
    need(x.rank >= 2)
    return g.random.sample(range(x.rank), x.rank)


# Reshapes and transposes


def regrouped(g, shape):
    """Another shape of the same count."""
    shape = list(shape)
    for _ in range(g.between(0, 2)):
        axis, choice = g.pick(range(len(shape))), g.between(0, 4)
        factors = [n for n in (2, 3) if all(size % n == 0 for size in shape[axis])]
        if choice <= 1:
            shape[axis : axis + 2] = [product(shape[axis : axis + 2])]
        elif choice == 2 and factors:
            parts = [fixed(factors[0]), tuple(size // factors[0] for size in shape[axis])]
            shape = replaced(shape, axis, *g.random.sample(parts, 2))
        elif choice == 3:
            shape.insert(axis, ONE)
        else:
            shape[axis : axis + 2] = reversed(shape[axis : axis + 2])
    return shape


def reshape(g, x):
    return g.reshape(x, regrouped(g, x.shape))


def flatten(g, x):
    need(x.dtype.kind == "f" or g.opset >= 9)
    axis = any_axis(g, x)
    shape = [product(x.shape[:axis]), product(x.shape[axis:])]
    return g.node("Flatten", [x], shape, axis=g.axis(axis, x.rank))


def unsqueeze(g, x):
    return g.unsqueeze(x, g.between(0, x.rank))


def squeeze(g, x):
    if all(dim == ONE or 1 not in dim for dim in x.shape) and g.chance(0.2):
        return g.node("Squeeze", [x], [dim for dim in x.shape if dim != ONE])
    axis = g.pick(a for a, dim in enumerate(x.shape) if dim == ONE)
    lists = {"axes": [g.axis(axis, x.rank)]}
    return g.with_lists("Squeeze", x, [replaced(x.shape, axis)], lists)[0]


def transpose(g, x):
    return g.transpose(x, any_perm(g, x))


def reshape_pair(g, x):
    need(x.rank >= 2)
    middle = [product(x.shape[:-1]), x.shape[-1]] if g.chance(0.6) else regrouped(g, x.shape)
    y = g.reshape(x, middle)
    for _ in range(g.between(1, 3)):
        if g.chance(0.2) and x.dtype != BOOL and y.shape == middle:
            y = g.node("Sub", [y, g.reshape(g.like(x.shape, x.dtype), middle)], exact=False)
        y = g.apply([unary, binary, dense], y) if y.dtype == x.dtype else y
    shape = [*x.shape[:-1], y.shape[-1]] if product(y.shape) != product(x.shape) else x.shape
    need(product(shape) == product(y.shape))
    return g.reshape(y, shape)


def transposed_operand(g, x):
    need(x.dtype != BOOL)
    perm = any_perm(g, x) if g.chance(0.5) else list(reversed(range(x.rank)))
    made = [node for node in g.nodes if node.op_type == "Transpose" and node.attribute]
    if made and len(made[-1].attribute[0].ints) == x.rank:
        perm = list(made[-1].attribute[0].ints)
    need(perm)
    other = g.transpose(g.like([x.shape[a] for a in np.argsort(perm)], x.dtype), perm)
    if g.chance(0.3):
        return g.concat([x, other], any_axis(g, x))
    return g.node("Sub", [x, other], exact=False)


def transpose_pair(g, x):
    perm = any_perm(g, x)
    y = g.transpose(x, perm)
    g.values.append(y)
    between = [unary, binary, binary, transposed_operand, reduction, softmax, cut, pad, concat]
    for _ in range(g.between(1, 4)):
        y = g.apply([*between, split, reshape], y)
    undoes = y.rank == x.rank and g.chance(0.8)
    return g.transpose(y, np.argsort(perm).tolist() if undoes else any_perm(g, y))


def reduced_transpose(g, x):
    return g.apply([transpose], reduction(g, transpose(g, x)))


def transpose_between_reshapes(g, x):
    return reshape(g, transpose(g, reshape(g, x)))


# Parts


def cut(g, x):
    if g.chance(0.2):
        return g.cut(
            x, any_axis(g, x), g.pick([-1, -2, 2, FAR]), g.pick([-FAR, -99, 0]), g.pick([-1, -2])
        )
    start, end = (
        g.pick([0, 0, 0, 1, 1, 2, -1, -2, -99]),
        g.pick([FAR, FAR, 99, 2**31 - 1, 1, 2, 3, -1]),
    )
    return g.cut(x, any_axis(g, x), start, end, g.pick([1, 1, 1, 2]))


def cut_by_size(g, x):
    need(g.opset >= 10)
    axis = any_axis(g, x)
    end = g.pick([x.shape[axis], *(dim for value in g.values for dim in value.shape)])
    shape = replaced(x.shape, axis, each(min, end, x.shape[axis]))
    return g.node("Slice", [x, g.constant([0]), g.size(end, x), g.constant([axis])], shape)


def pick_from(g, x, axis, indices):
    shape = replaced(x.shape, axis, *map(fixed, np.shape(indices)))
    constant = g.constant(indices, g.pick([I64, I64, I32]))
    return g.node("Gather", [x, constant], shape, axis=g.axis(axis, x.rank))


def gather(g, x):
    axis = any_axis(g, x)
    size = min(x.shape[axis])
    indices = g.numbers.integers(
        -size if g.opset >= 11 else 0, size, g.pick([(), (), (1,), (2,), (2, 1)])
    )
    return pick_from(g, x, axis, np.arange(size) if g.chance(0.2) else indices)


def borders(g, size):
    return [0, *sorted(g.random.sample(range(1, size), min(size - 1, g.between(0, 2)))), size]


def recombine(g, parts, axis):
    if g.chance(0.4):
        parts = [g.apply([unary], part) for part in parts]
        need(len({part.dtype for part in parts}) == 1)
    if g.chance(0.3):
        parts = g.random.sample(parts, g.between(1, len(parts)))
    return g.concat(parts, axis)


def split_at(g, x, axis, sizes):
    shapes = [replaced(x.shape, axis, fixed(size)) for size in sizes]
    options = {"axis": g.axis(axis, x.rank)}
    if len(set(sizes)) == 1 and g.chance(0.5):
        return g.several(
            "Split", [x], shapes, num_outputs=len(sizes) if g.opset >= 18 else None, **options
        )
    return g.with_lists("Split", x, shapes, {"split": sizes}, **options)


def split(g, x):
    axis = fixed_axis(g, x)
    return recombine(g, split_at(g, x, axis, np.diff(borders(g, x.shape[axis][0])).tolist()), axis)


def pieces(g, x):
    if g.chance(0.2):
        axis, at = any_axis(g, x), g.pick([1, -1])
        return recombine(g, [g.cut(x, axis, 0, at), g.cut(x, axis, at, FAR)], axis)
    axis = fixed_axis(g, x)
    parts = [
        g.cut(x, axis, start, end + g.chance(0.1))
        if g.chance(0.7)
        else pick_from(g, x, axis, range(start, end))
        for start, end in itertools.pairwise(borders(g, x.shape[axis][0]))
    ]
    return recombine(g, parts, axis)


def unbind(g, x):
    axis = fixed_axis(g, x)
    items = [pick_from(g, x, axis, index) for index in range(x.shape[axis][0])]
    place = g.between(0, x.rank - 1)
    return recombine(g, [g.unsqueeze(item, place) for item in items], place)


def neighbours(g, x, axis):
    sizes = [x.shape[axis], x.shape[axis], ONE, fixed(2), fixed(0)]
    parts = [
        g.like(replaced(x.shape, axis, g.pick(sizes)), x.dtype) for _ in range(g.between(0, 3))
    ]
    parts.insert(g.between(0, len(parts)), x)
    return parts


def concat(g, x):
    axis = any_axis(g, x)
    return g.concat(neighbours(g, x, axis), axis)


def part_of_concat(g, x):
    axis = fixed_axis(g, x, 1)
    parts = neighbours(g, x, axis)
    joined, sizes = g.concat(parts, axis), [part.shape[axis][0] for part in parts]
    start, choice = sum(sizes[: parts.index(x)]), g.between(0, 2)
    if choice == 0:
        return pick_from(g, joined, axis, start)
    if choice == 1:
        return g.cut(joined, axis, start + g.chance(0.2), start + x.shape[axis][0])
    need(min(sizes) > 0)
    return g.pick(split_at(g, joined, axis, sizes if g.chance(0.8) else sizes[::-1]))


# Fills


def expand(g, x):
    need(g.opset >= 8)
    shape = [g.any_shape(1)[0] if dim == ONE else dim for dim in x.shape]
    shape = g.any_shape(g.chance(0.3)) + shape
    target = [
        ONE if a < x.rank and x.shape[~a] == dim and g.chance(0.5) else dim
        for a, dim in enumerate(shape[::-1])
    ]
    return g.node("Expand", [x, g.sizes(target[::-1], x)], shape)


def expanded_operand(g, x):
    need(g.opset >= 9 and x.dtype != BOOL)
    shape = [fixed(2) if dim == ONE and g.chance(0.2) else dim for dim in x.shape]
    target = g.sizes(shape, x)
    if g.chance(0.3):
        fill = numpy_helper.from_array(np.array([g.between(0, 2)], x.dtype))
        wide = g.node("ConstantOfShape", [target], shape, dtype=x.dtype, value=fill)
    else:
        wide = g.node("Expand", [g.like(g.narrowed(shape), x.dtype), target], shape)
    if x.rank >= 2 and x.dtype == F32 and g.chance(0.3):
        turned = g.transpose(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])
        need(x.shape[-1] == shape[-1])
        return g.node("MatMul", [wide, turned], [*shape[:-1], x.shape[-2]], exact=False)
    return g.node(g.pick(["Add", "Mul", "Sub"]), g.random.sample([x, wide], 2), shape, exact=False)


def tile(g, x):
    need(x.rank > 0)
    repeats = [g.pick([1, 1, 2]) for _ in x.shape]
    shape = [product([dim, fixed(n)]) for dim, n in zip(x.shape, repeats, strict=True)]
    return g.node("Tile", [x, g.constant(repeats)], shape)


def pad(g, x):
    need(x.rank > 0 and (x.dtype == F32 or (g.opset >= 11 and x.dtype != BOOL)))
    mode = g.pick(["constant"] * 4 + ["edge"])
    choices = g.pick([[0], [0, 0, 1], [0, 1, 2], [0, 1, -1] if mode == "constant" else [1]])
    pads = np.array([[g.pick(choices) for _ in x.shape] for _ in "ab"])
    need(all(min(dim) + pads[:, a].clip(max=0).sum() > 0 for a, dim in enumerate(x.shape)))
    shape = [tuple(int(size + pads[:, a].sum()) for size in dim) for a, dim in enumerate(x.shape)]
    fill = g.pick([None, 0.0, 2.0])
    if g.opset < 11:
        return g.node("Pad", [x], shape, pads=pads.ravel().tolist(), mode=mode, value=fill)
    axes = g.random.sample(range(x.rank), x.rank) if g.opset >= 18 and g.chance(0.4) else None
    inputs = [x, g.constant(pads[:, axes or slice(None)].ravel())]
    inputs += [None if fill is None else g.constant(fill, x.dtype), axes and g.constant(axes)]
    return g.node("Pad", inputs, shape, mode=mode)


def scatter(g, x):
    need(g.opset >= 11 and x.rank > 0 and x.dtype == F32)
    if is_fixed(x.shape[0]):
        rows = g.constant(np.arange(x.shape[0][0])[:: g.pick([1, 1, -1]), None])
    else:
        count = g.node("Gather", [g.size(x.shape[0], x), g.constant(0)], [])
        rows = g.unsqueeze(g.node("Range", [g.constant(0), count, g.constant(1)], x.shape[:1]), 1)
    mode = "add" if g.opset >= 16 and g.chance(0.2) else None
    return g.node("ScatterND", [x, rows, g.like(x.shape, x.dtype)], reduction=mode, exact=not mode)


# Sequences, whose values carry the shape of an item


def listed(g, x):
    need(g.opset >= 11 and x.rank > 0)
    count = g.between(0, 2)
    if count:
        items = g.node("SequenceConstruct", [x, g.like(x.shape, x.dtype)][:count])
    else:
        items = g.node("SequenceEmpty", [], x.shape, dtype=x.dtype)
        g.nodes[-1].attribute.add(name="dtype", type=2, i=element_type(x.dtype))
    for _ in range(g.between(count == 0, 2)):
        position = g.constant(g.between(-count, count)) if g.chance(0.3) else None
        items, count = (
            g.node("SequenceInsert", [items, g.like(x.shape, x.dtype), position]),
            count + 1,
        )
    if count > 1 and g.chance(0.3):
        position = g.constant(g.between(-count, count - 1)) if g.chance(0.7) else None
        items, count = g.node("SequenceErase", [items, position]), count - 1
    if g.chance(0.15):
        return g.node("SequenceLength", [items], [], dtype=I64)
    if g.chance(0.4):
        return g.node("SequenceAt", [items, g.constant(g.between(-count, count - 1))])
    axis, stacks = any_axis(g, x), g.between(0, 1)
    dims = [fixed(count), x.shape[axis]]
    shape = replaced(x.shape, axis, *(dims if stacks else [product(dims)]))
    return g.node(
        "ConcatFromSequence", [items], shape, axis=g.axis(axis, len(shape)), new_axis=stacks
    )


def chunks(g, x):
    need(g.opset >= 11 and x.dtype in (F32, I64))
    axis, size, keeps = any_axis(g, x), g.pick([None, 1, 2, "list"]), 1
    if size == "list":
        need(is_fixed(x.shape[axis]))
        size = np.diff(borders(g, x.shape[axis][0])).tolist()
        last = [fixed(size[-1])]
    elif size:
        last = [each(lambda length: (length - 1) % size + 1, x.shape[axis])]
    else:
        keeps = g.between(0, 1)
        last = [ONE] * keeps
    inputs = [x, size and g.constant(size)]
    items = g.node("SplitToSequence", inputs, axis=g.axis(axis, x.rank), keepdims=keeps)
    return g.node("SequenceAt", [items, g.constant(-1)], replaced(x.shape, axis, *last))


def twice(motif):
    return lambda g, x: motif(g, motif(g, x))


FAMILIES = [
    [reshape, reshape, flatten, squeeze, unsqueeze, transpose, gather, reshape_pair],
    [
        transpose,
        transpose_pair,
        transpose_pair,
        transposed_operand,
        transpose_between_reshapes,
        reduced_transpose,
    ],
    [cut, twice(cut), cut_by_size, gather, twice(gather), squeeze, split, pieces, unbind],
    [concat, twice(concat), part_of_concat, pieces, listed, chunks],
    [expand, twice(expand), expanded_operand, tile, twice(tile), pad, twice(pad), scatter],
]
