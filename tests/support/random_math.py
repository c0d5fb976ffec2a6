"""Motifs that compute: arithmetic, casts, layers, spelled-out fusions and control flow."""

import math

import numpy as np

from support.random_graph import (
    BOOL,
    F16,
    F32,
    F64,
    I32,
    I64,
    ONE,
    Value,
    broadcast,
    each,
    element_type,
    fixed,
    is_fixed,
    need,
    product,
    replaced,
)


def combine(g, op, a, b, **options):
    """A binary node, with numbers made constants and commuting operands in any order."""
    dtype = (a if isinstance(a, Value) else b).dtype
    operands = [v if isinstance(v, Value) else g.constant(v, dtype) for v in (a, b)]
    if op in ("Add", "Mul", "Min", "Max"):
        g.random.shuffle(operands)
    shape = broadcast(*(v.shape for v in operands))
    return g.node(op, operands, shape, **{"exact": op in ("Min", "Max"), **options})


def nearly(g, number):
    """Mostly the number that a pattern wants."""
    return number if g.chance(0.93) else number * 1.25


def is_wide_float(x):
    return x.dtype in (F32, F16)


# Arithmetic


def unary(g, x):
    if x.dtype == BOOL:
        return g.node("Not", [x])
    if not is_wide_float(x) or g.chance(0.3):
        return g.node(g.pick(["Neg", "Neg", "Abs", "Identity"]), [x])
    if x.exact and g.chance(0.3):
        return g.node(g.pick(["Floor", "Ceil", *(["Sign", "Round"] if g.opset >= 11 else [])]), [x])
    if g.chance(0.1):
        return g.node("Dropout", [x])
    op = g.pick(["Relu", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "HardSigmoid"])
    return g.node(op, [x], exact=op == "Relu")


def twice_unary(g, x):
    return unary(g, unary(g, x))


def binary(g, x):
    need(x.dtype != BOOL)
    shape = g.narrowed(x.shape) if g.chance(0.9) else [fixed(g.between(1, 2)), *x.shape]
    op = g.pick(["Add", "Add", "Sub", "Mul", "Mul", *(["Min", "Max"] if g.opset >= 12 else [])])
    return combine(g, op, *g.random.sample([x, g.like(shape, x.dtype)], 2))


def with_number(g, x):
    need(x.dtype != BOOL)
    op = g.pick(["Add", "Sub", "Mul", "Div"])
    number = g.pick([1, 1, 2, -1, 3, *([] if op == "Div" else [0, 0])])
    sizes = [dim[0] if is_fixed(dim) else 1 for dim in g.narrowed(x.shape)] if g.chance(0.4) else []
    constant = g.constant(np.full([1] * g.chance(0.1) + sizes, number), x.dtype, None)
    return combine(g, op, *([constant, x] if op == "Sub" and g.chance(0.3) else [x, constant]))


def power(g, x):
    need(x.dtype == F32)
    exponent = g.pick([0.5, 1, 2])
    base = combine(g, "Add", g.node("Abs", [x]), 0.5) if exponent == 0.5 else unary(g, x)
    return combine(g, "Pow", base, exponent)


def variadic(g, x):
    need(x.dtype == F32)
    operands = [x, g.pick([x, g.like(x.shape, F32)])][: g.between(1, 2)]
    return g.node(g.pick(["Sum", "Mean", "Max", "Min"]), operands, exact=False)


def clip(g, x, low, high):
    if g.opset < 11:
        need(None in (low, high) or low <= high)
        return g.node("Clip", [x], min=low, max=high)
    return g.node(
        "Clip", [x, *(None if b is None else g.constant(b, x.dtype) for b in (low, high))]
    )


def clamp(g, x):
    need(x.dtype == F32 or (x.dtype != BOOL and g.opset >= 12))
    if g.opset >= 8 and g.chance(0.3):
        return combine(g, g.pick(["Min", "Max"]), x, g.pick([-1, 0, 1, [2]]))
    return clip(g, x, g.pick([None, -1.0, 0.0, 1.0]), g.pick([None, 0.0, 1.0, 6.0]))


def where(g, x):
    need(g.opset >= 9 and x.dtype in (F32, I64))
    condition = g.like(g.narrowed(x.shape), BOOL)
    if x.exact and g.chance(0.4):
        condition = combine(g, "Greater", x, g.like(g.narrowed(x.shape), x.dtype), dtype=BOOL)
    for _ in range(g.between(0, 2)):
        condition = g.node("Not", [condition])
    if g.chance(0.2):
        condition = combine(g, g.pick(["And", "Or", "Xor"]), condition, g.chance(0.5))
    branches = g.random.sample([x, g.like(g.narrowed(x.shape), x.dtype)], 2)
    return g.node("Where", [condition, *branches], x.shape, dtype=x.dtype)


def cast(g, x):
    need(x.exact or x.dtype != F16)
    dtype = g.pick([F32, F32, F64, x.dtype, *([F16, I32, I64, BOOL] if x.exact else [])])
    if g.opset >= 15 and g.chance(0.2):
        return g.node("CastLike", [x, g.like([], dtype)], dtype=dtype, exact=dtype != F16)
    # ONNX Runtime may skip the rounding to float16 between two nodes that it runs in float.
    return g.node("Cast", [x], dtype=dtype, to=element_type(dtype), exact=dtype != F16)


def cast_chain(g, x):
    return cast(g, cast(g, x))


def requantize(g, x):
    need(g.opset >= 10 and x.dtype == F32 and x.exact)
    for _ in range(g.between(1, 2)):
        grid = [
            g.constant(g.pick([0.125, 0.125, 0.25]), F32),
            g.constant(g.pick([128, 128, 100]), "u1"),
        ]
        codes = g.node("QuantizeLinear", [x, *grid], dtype="u1")
        x = g.node("DequantizeLinear", [codes, *grid], dtype=F32)
    return x


def reduce(g, op, x, axes, keeps):
    shape = [ONE if a in axes else dim for a, dim in enumerate(x.shape) if keeps or a not in axes]
    lists = {"axes": [g.axis(axis, x.rank) for axis in axes]}
    return g.with_lists(op, x, [shape], lists, keepdims=keeps, exact=False)[0]


def reduction(g, x):
    need(x.rank > 0 and x.dtype in (F32, F64))
    axes = g.random.sample(range(x.rank), g.between(1, min(2, x.rank)))
    if x.exact and x.dtype == F32 and g.chance(0.15):
        return g.node("ArgMax", [x], replaced(x.shape, axes[0], ONE), dtype=I64, axis=axes[0])
    return reduce(g, g.pick(["ReduceSum", "ReduceMean", "ReduceMax"]), x, axes, g.between(0, 1))


def softmax(g, x):
    need(x.dtype == F32)
    axis = g.axis(g.pick(range(x.rank)), x.rank)
    return g.node(g.pick(["Softmax", "LogSoftmax"]), [x], axis=axis, exact=False)


# Layers


def batch_norm(g, x):
    need(x.rank >= 2 and is_fixed(x.shape[1]) and x.dtype == F32)
    size = x.shape[1][0]
    variance = g.constant(g.numbers.uniform(0.5, 2, size), F32)
    inputs = [x, *(g.weight([size], F32) for _ in range(3)), variance]
    return g.node("BatchNormalization", inputs, epsilon=g.pick([None, 0.25]), exact=False)


def per_axis(g, x):
    """A scale or a shift along one axis, most often that of the channels."""
    need(x.dtype.kind == "f" and x.rank >= 2)
    axis = g.pick([1, 1, x.rank - 1, g.between(0, x.rank - 1)])
    need(is_fixed(x.shape[axis]))
    sizes = [1] * g.pick([0, axis]) + [x.shape[axis][0]] + [1] * (x.rank - axis - 1)
    constant = g.constant(g.numbers.uniform(0.5, 1.5, sizes), x.dtype)
    return combine(g, g.pick(["Add", "Sub", "Mul", "Div"]), x, constant)


def with_neighbours(layer):
    def motif(g, x):
        x = layer(g, g.apply([per_axis, with_number], x) if g.chance(0.3) else x)
        for _ in range(g.between(0, 3)):
            x = g.apply(
                [per_axis, per_axis, batch_norm, with_number, unary, binary, gelu, swish], x
            )
        return x

    return motif


def dense(g, x):
    need(x.rank >= 1 and is_fixed(x.shape[-1]) and x.dtype != BOOL)
    need(x.dtype.kind == "f" or g.opset >= 9)
    depth, width = x.shape[-1][0], g.pick([x.shape[-1][0], 1, 3])
    shape = [*x.shape[:-1], fixed(width)]
    if x.rank != 2 or not is_wide_float(x) or g.chance(0.4):
        weight = g.weight([depth, width], x.dtype, depth**-0.5)
        if g.chance(0.2):
            weight = g.transpose(g.input([fixed(width), fixed(depth)], x.dtype), [1, 0])
        return g.node("MatMul", [x, weight], shape, exact=False)
    flips = {"transA": int(g.chance(0.2)), "transB": int(g.chance(0.3))}
    weight = g.weight([depth, width][:: -1 if flips["transB"] else 1], x.dtype, depth**-0.5)
    bias = g.like(g.narrowed(shape), x.dtype) if g.chance(0.3) else g.weight([width], x.dtype)
    inputs = [g.transpose(x, [1, 0]) if flips["transA"] else x, weight]
    inputs += [bias] if g.opset < 11 or g.chance(0.7) else []
    gains = {name: g.pick([None, None, 0.5]) for name in ("alpha", "beta")}
    return g.node("Gemm", inputs, shape, exact=False, **flips, **gains)


def zero_pad(g, x):
    spatial = x.rank - 2
    fronts, backs = ([0, 0] + [g.between(0, 1) for _ in range(spatial)] for _ in "ab")
    shape = [
        tuple(s + a + b for s in dim) for dim, a, b in zip(x.shape, fronts, backs, strict=True)
    ]
    return g.with_lists("Pad", x, [shape], {"pads": fronts + backs})[0]


def window(g, x):
    need(x.rank in (3, 4) and is_fixed(x.shape[1]) and is_wide_float(x))
    x = zero_pad(g, unary(g, x) if g.chance(0.3) else x) if g.chance(0.4) else x
    op = g.pick(["Conv", "Conv", "Conv", "ConvTranspose", "MaxPool", "AveragePool"])
    size, stride, spatial = g.between(1, 3), g.pick([1, 1, 2]), x.rank - 2
    margin = g.between(0, size // 2)
    options = {"kernel_shape": [size] * spatial, "strides": [stride] * spatial}
    options["pads"] = [margin] * 2 * spatial if margin or g.chance(0.5) else None
    if op == "ConvTranspose":
        dims = [each(lambda n: (n - 1) * stride + size - 2 * margin, d) for d in x.shape[2:]]
    else:
        dims = [each(lambda n: (n + 2 * margin - size) // stride + 1, d) for d in x.shape[2:]]
    need(min(map(min, dims)) > 0)
    if op == "AveragePool":
        options["count_include_pad"] = g.between(0, 1)
    if "Pool" in op:
        return g.node(op, [x], [*x.shape[:2], *dims], exact=False, **options)
    channels = x.shape[1][0]
    groups = g.pick([1, 1, channels])
    filters = groups * g.between(1, 3)
    sizes = [filters, channels // groups] if op == "Conv" else [channels, filters // groups]
    inputs = [x, g.weight(sizes + [size] * spatial, x.dtype, 0.3)]
    inputs += [g.weight([filters], x.dtype)] if g.chance(0.6) else []
    return g.node(
        op, inputs, [x.shape[0], fixed(filters), *dims], exact=False, group=groups, **options
    )


# What exporters spell out


def multiply(g, *factors):
    """In any order and grouping that starts from a value."""
    first, *rest = factors
    for factor in g.random.sample(rest, len(rest)):
        first = combine(g, "Mul", first, factor)
    return first


def gelu(g, x):
    need(g.opset >= 9 and is_wide_float(x))
    if g.chance(0.3):
        x = combine(g, "Add", x, g.like(x.shape[-1:], x.dtype))
    if g.chance(0.5):
        scaled = combine(g, *g.pick([("Div", x, nearly(g, 2**0.5)), ("Mul", x, 0.5**0.5)]))
        gate = g.node("Erf", [scaled])
    else:
        cube = combine(g, "Pow", x, 3) if g.chance(0.5) else multiply(g, x, x, x)
        inner = combine(g, "Add", x, multiply(g, cube, nearly(g, 0.044715)))
        gate = g.node("Tanh", [multiply(g, inner, math.sqrt(2 / math.pi))])
    return multiply(g, x, combine(g, "Add", gate, 1), nearly(g, 0.5))


def swish(g, x):
    need(is_wide_float(x))
    x = g.apply([window], x) if g.chance(0.3) else x
    choice = g.between(0, 3)
    if choice == 0:
        return multiply(g, x, g.node("HardSigmoid", [x], alpha=nearly(g, 1 / 6)))
    if choice == 1:
        gate = clip(g, combine(g, "Add", x, nearly(g, 3)), 0.0, 6.0)
        return combine(g, "Div", multiply(g, x, gate) if g.chance(0.5) else gate, 6)
    return multiply(g, x, g.node("Sigmoid", [multiply(g, x, 1.702) if choice == 2 else x]))


def norm(g, x):
    need(x.rank >= 1 and x.dtype in (F32, F64) and min(x.shape[-1]) > 1)
    if g.chance(0.4):
        x = combine(g, "Add", x, g.like(x.shape, x.dtype))
    axes = g.pick([[x.rank - 1]] * 5 + [[0], list(range(x.rank))[-2:]])
    if g.chance(0.6):
        x = combine(g, "Sub", x, reduce(g, "ReduceMean", x, axes, 1))
    square = combine(g, "Pow", x, 2) if g.chance(0.6) else multiply(g, x, x)
    mean = combine(g, "Add", reduce(g, "ReduceMean", square, axes, 1), g.pick([1e-3, 0.1]))
    root = g.node("Sqrt", [mean])
    y = combine(g, "Div", x, root) if g.chance(0.7) else multiply(g, x, combine(g, "Div", 1, root))
    for op in ("Mul", "Add")[: g.between(0, 2)]:
        y = combine(
            g, op, y, g.like(y.shape[-1:] if g.chance(0.8) else g.narrowed(y.shape), y.dtype)
        )
    return y


def distributed_norm(g, x):
    """Layer normalization as TensorFlow's exporter writes it."""
    need(x.rank >= 2 and x.dtype == F32 and is_fixed(x.shape[-1]) and x.shape[-1] != ONE)
    axes, width = [x.rank - 1 - g.chance(0.1)], x.shape[-1][0]
    mean = reduce(g, "ReduceMean", x, axes, 1)
    centred = combine(g, "Sub", x, mean)
    variance = reduce(g, "ReduceMean", multiply(g, centred, centred), axes, 1)
    root = g.node("Sqrt", [combine(g, "Add", variance, 0.01)])
    gain = multiply(g, g.node("Reciprocal", [root]), g.weight([width], F32))
    shift = combine(g, "Sub", g.weight([width], F32), multiply(g, mean, gain))
    return combine(g, "Add", multiply(g, x, gain), shift)


def embedding(g, x):
    need(g.opset >= 17 and x.rank >= 2 and x.dtype == F32)
    shape, total = [*x.shape[:2], fixed(4)], None
    for index in range(g.between(2, 3)):
        ids = g.input(shape[g.chance(0.3) : 2] if index else shape[:2], g.pick([I64, I32]))
        rows = g.node("Gather", [g.weight([5, 4], F32), ids], [*ids.shape, shape[2]])
        total = combine(g, "Add", total, rows) if total else rows
    return g.node("LayerNormalization", [total, g.weight([4], F32), g.weight([4], F32)])


def rotary(g, x):
    need(x.rank == 4 and x.dtype == F32 and is_fixed(x.shape[3]) and x.shape[3][0] % 2 == 0)
    half, interleaved, whole = x.shape[3][0] // 2, g.chance(0.3), g.chance(0.7)
    bounds = [(0, 99, 2), (1, 99, 2)] if interleaved else [(0, half), (half, 99)]
    first, second = (g.cut(x, 3, *each_bounds) for each_bounds in bounds)

    def join(a, b):
        if interleaved:
            return g.reshape(g.concat([g.unsqueeze(a, 4), g.unsqueeze(b, 4)], 4), x.shape)
        return g.concat([a, b], 3)

    angles = g.input([g.pick([ONE, x.shape[0]]), x.shape[2], fixed(half)], F32)
    if whole:
        angles = g.concat([angles, angles if g.chance(0.8) else g.like(angles.shape, F32)], 2)
    cos, sin = (g.unsqueeze(g.node(op, [angles], exact=False), 1) for op in ("Cos", "Sin"))
    if whole:
        turned = join(g.node("Neg", [second]) if g.chance(0.9) else second, first)
        return combine(g, "Add", multiply(g, x, cos), multiply(g, turned, sin))
    return join(
        combine(g, "Sub", multiply(g, first, cos), multiply(g, second, sin)),
        combine(g, "Add", multiply(g, second, cos), multiply(g, first, sin)),
    )


def project_heads(g, x, heads, width):
    weight = g.weight([x.shape[2][0], heads * width], F32, x.shape[2][0] ** -0.5)
    y = g.node("MatMul", [x, weight], [*x.shape[:2], fixed(heads * width)], exact=False)
    if g.chance(0.6):
        y = combine(g, "Add", y, g.weight([heads * width], F32))
    return g.transpose(g.reshape(y, [*x.shape[:2], fixed(heads), fixed(width)]), [0, 2, 1, 3])


def repeat_heads(g, x, times):
    wide = [*x.shape[:2], fixed(times), *x.shape[2:]]
    y = g.node("Expand", [g.unsqueeze(x, 2), g.sizes(wide, x)], wide)
    return g.reshape(y, replaced(x.shape, 1, product(wide[1:3])))


def masked(g, scores):
    batch, _, rows, columns = scores.shape
    shape = g.pick([[batch, ONE, ONE, columns], [rows, columns], g.narrowed(scores.shape)])
    choice = g.between(0, 4)
    if choice == 4:
        target = g.node("Shape", [scores], [fixed(4)], dtype=I64)
        return combine(
            g, "Add", scores, g.node("Expand", [g.like(shape, F32), target], scores.shape)
        )
    if choice == 0:
        return combine(g, "Add", scores, g.like(shape, F32))
    if choice == 1 and is_fixed(rows, columns):
        return combine(g, "Add", scores, np.triu(np.full((rows[0], columns[0]), -np.inf), 1))
    if choice == 2:
        low = g.constant(g.pick([-100, np.finfo(F32).min]), F32)
        bias = g.node("Where", [g.input(shape, BOOL), g.constant(0, F32), low], shape, dtype=F32)
        return combine(g, "Add", scores, bias)
    low = g.constant(np.finfo(F32).min, F32)
    return g.node("Where", [g.input(shape, BOOL), scores, low], scores.shape, dtype=F32)


def attention(g, x):
    need(g.opset >= 9 and x.rank == 3 and x.dtype == F32 and is_fixed(x.shape[2]))
    heads, sharing, width = g.between(1, 2), g.pick([1, 1, 2]), g.pick([2, 4])
    memory = x if g.chance(0.7) else g.input(replaced(x.shape, 1, *g.any_shape(1)), F32)
    query = project_heads(g, x, heads * sharing, width)
    key, value = (project_heads(g, memory, heads, width) for _ in "kv")
    if g.chance(0.2):
        query, key = rotary(g, query), rotary(g, key)
    if g.chance(0.25):
        past = replaced(key.shape, 2, *g.any_shape(1))
        key, value = (g.concat([g.input(past, F32), new], 2) for new in (key, value))
        g.values += [key, value]
    if sharing > 1:
        key, value = repeat_heads(g, key, sharing), repeat_heads(g, value, sharing)
    key, early = g.transpose(key, [0, 1, 3, 2]), g.chance(0.4)
    if early:
        query, key = multiply(g, query, width**-0.25), multiply(g, key, width**-0.25)
    scores = g.node("MatMul", [query, key], [*query.shape[:3], key.shape[3]])
    scores = scores if early else combine(g, "Div", scores, width**0.5)
    scores = masked(g, scores) if g.chance(0.7) else scores
    weights = g.node("Softmax", [scores], axis=g.axis(3 if g.chance(0.93) else 2, 4))
    if g.chance(0.2):
        broken = g.node("IsNaN", [weights], dtype=BOOL)
        weights = g.node("Where", [broken, g.constant(0, F32), weights], dtype=F32)
    y = g.transpose(g.node("MatMul", [weights, value], query.shape), [0, 2, 1, 3])
    return g.reshape(y, [*y.shape[:2], product(y.shape[2:])])


def one_token(g, x):
    """A last layer, of which a classifier or a generator reads one row."""
    need(g.opset >= 11 and x.rank >= 2 and x.dtype == F32)
    y = dense(g, attention(g, x) if x.rank == 3 and g.chance(0.4) else x)
    for _ in range(g.between(0, 3)):
        y = g.apply([dense, binary, unary, norm, gelu, softmax, where], y)
    need(y.rank >= 2)
    axis = g.between(0, y.rank - 2)
    row = g.constant(g.pick([0, -1, min(y.shape[axis]) - 1]))
    return g.node("Gather", [y, row], replaced(y.shape, axis), axis=g.axis(axis, y.rank))


# Control flow


def keeping_type(g, x):
    """The last value of a few motifs that has the type and shape of `x`."""
    kept = y = x
    for _ in range(g.between(1, 3)):
        y = g.apply(g.pick(g.families), y)
        kept = y if (y.dtype, y.shape) == (x.dtype, x.shape) else kept
    return kept


def branch(g, x):
    need(g.depth < 2 and g.opset >= 11)
    condition = g.constant(g.chance(0.5), BOOL) if g.chance(0.4) else g.input([], BOOL)
    if x.rank and g.chance(0.2):
        size = g.size(x.shape[0], x)
        condition = g.node("Equal", [size, g.constant([x.shape[0][0]])], dtype=BOOL)
    sides = {
        f"{side}_branch": g.subgraph([], lambda: [keeping_type(g, x)]) for side in ("then", "else")
    }
    return g.node("If", [condition], x.shape, dtype=x.dtype, exact=False, **sides)


def loop(g, x):
    need(g.depth < 2 and g.opset >= 11)
    turn, going = Value(g.name("turn"), I64, []), Value(g.name("going"), BOOL, [])
    state, turns = Value(g.name("state"), x.dtype, x.shape, exact=False), g.between(1, 2)
    body = g.subgraph(
        [turn, going, state], lambda: [going, keeping_type(g, state), keeping_type(g, x)]
    )
    inputs = [g.constant(turns), g.constant(True, BOOL), x]
    shapes = [x.shape, [fixed(turns), *x.shape]]
    return g.pick(g.several("Loop", inputs, shapes, dtype=x.dtype, exact=False, body=body))


FAMILIES = [
    [unary, twice_unary, binary, with_number, with_number, power, variadic, clamp, clamp, where],
    [cast, cast_chain, requantize, clamp, reduction, softmax],
    [with_neighbours(layer) for layer in (dense, dense, window, window, window, batch_norm)],
    [gelu, gelu, swish, swish, norm, norm, norm, distributed_norm, with_neighbours(dense)],
    [attention, attention, attention, rotary, embedding, norm, one_token],
    [branch, loop, unary, binary, binary],
]
