"""Inference on seeded random graphs, against what ONNX Runtime computes at several sizes."""

import os
import random

import numpy as np
import onnx
import pytest
from support import parse, session
from support.inference import fits, infer_all

ROUNDS = int(os.environ.get("HONE_INFER_ROUNDS", "120"))
EXTREMES = [2**31 - 1, 2**63 - 1, -(2**31), -(2**63) + 1]


def ints(*values):
    return f"Constant <value = int64[{len(values)}] {{{', '.join(map(str, values))}}}> ()"


def window(r):
    op = r.choice(["MaxPool", "AveragePool", "LpPool", "Conv", "ConvTranspose"])
    opset, k = r.choice([11, 19, 22]), r.randint(1, 4)
    attrs = [f"kernel_shape = [{k}, 1]", f"strides = [{r.randint(1, 4)}, 1]"]
    if r.random() < 0.4:
        attrs.append(f'auto_pad = "{r.choice(["VALID", "SAME_UPPER", "SAME_LOWER"])}"')
    else:
        attrs.append(f"pads = [{r.randrange(k)}, 0, {r.randrange(k)}, 0]")
    if opset > 11 or op not in ("AveragePool", "LpPool"):
        attrs.append(f"dilations = [{r.choice([1, 1, 2])}, 1]")
        attrs += [f"ceil_mode = {r.randrange(2)}"] * ("Pool" in op)
    attrs += [f"output_padding = [{r.randrange(2)}, 0]"] * (op == "ConvTranspose")
    weights = f"w = Constant <value = float[1, 1, {k}, 1] {{{', '.join('1' * k)}}}> ()"
    return opset, [
        f"ends = {ints(0, 0, 8, 0, 0, 0, 0, 0)}",
        f"axes = {ints(0, 1)}",
        "image = Unsqueeze (x, axes)" if opset > 11 else "image = Unsqueeze <axes = [0, 1]> (x)",
        "tall = Pad (image, ends)",
        weights,
        f"y = {op} <{', '.join(attrs)}> (tall{', w' * ('Conv' in op)})",
    ]


def arithmetic(r):
    """Lines that compute vectors of one integer from x's shape, and the names of those."""
    lines = ["v0 = Shape <end = 1> (x)", "v1 = Shape <start = 1> (x)"]
    lines += [f"v{i} = {ints(r.randint(-4, 6))}" for i in (2, 3)] + [
        f"d = {ints(r.choice([2, 3, -2]))}"
    ]
    for i in range(4, 10):
        a, b, c = (f"v{r.randrange(i)}" for _ in range(3))
        test = r.choice(["Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"])
        narrow = r.choice([2, 3, 6, 9])
        lines.append(
            r.choice(
                [
                    f"v{i} = {r.choice(['Add', 'Sub', 'Mul', 'Min', 'Max'])} ({a}, {b})",
                    f"v{i} = {r.choice(['Add', 'Sub', 'Mul'])} ({a}, {b})",
                    f"v{i} = {r.choice(['Div', 'Mod', 'Mod <fmod = 1>'])} ({a}, d)",
                    f"v{i} = {r.choice(['Neg', 'Abs'])} ({a})",
                    f"t{i} = {test} ({a}, {b}) v{i} = Where (t{i}, {b}, {c})",
                    f"t{i} = Cast <to = {narrow}> ({a}) v{i} = Cast <to = 7> (t{i})",
                ]
            )
        )
    return lines, [f"v{i}" for i in range(10)]


def computed_shapes(r):
    lines, names = arithmetic(r)
    a, b = r.choice(names), r.choice(names)
    lines += [f"pair = Concat <axis = 0> ({a}, {b})", f"zero = {ints(0)}"]
    scalars = f"p = Squeeze ({a}) q = Squeeze ({b}) s = Squeeze (d)"
    uses = [
        f"y = Slice (x, {a}, {b}, zero)",
        f"y = Slice (x, {a}, {b}, zero, d)",
        "y = ConstantOfShape (pair)",
        "y = Tile (x, pair)",
        'y = Pad (x, pair, "", zero)',
        f"{scalars} y = Range (p, q, s)",
        "y, z = Split <num_outputs = 2> (x)",
        "y = ReduceProd (pair)",
    ]
    return 18, [*lines, r.choice(uses)]


def slicing(r):
    start, end = (r.choice(EXTREMES) if r.random() < 0.3 else r.randint(-9, 9) for _ in range(2))
    return 13, [
        f"start = {ints(start)} end = {ints(end)} step = {ints(r.choice([1, 1, 2, 3, -1, -2]))}",
        f"axis = {ints(r.choice([0, -1]))} y = Slice (x, start, end, axis, step)",
        "table = Constant <value = int64[3, 4] {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}> ()",
        "part = Slice (table, start, end, axis, step) turned = Transpose (part)",
        "both = Concat <axis = 1> (turned, turned)",
        f"rows = {ints(-1, 0)} picked = Gather <axis = {r.randrange(2)}> (table, rows)",
    ]


def resizing(r):
    scales = [r.choice([0.5, 0.7, 0.75, 1, 1.1, 1.5, 2, 3]) for _ in range(2)]
    return 19, [
        f"scales = Constant <value = float[2] {{{scales[0]}, {scales[1]}}}> ()",
        f"sizes = {ints(r.randint(2, 9), r.randint(2, 9))}",
        'y = Resize (x, "", scales)',
        f'z = Resize <keep_aspect_ratio_policy = "{r.choice(["not_larger", "not_smaller"])}">'
        ' (x, "", "", sizes)',
    ]


def reshaping(r):
    parts = r.sample(["a", "b", "rest", "copy", "two", "both", "less"], r.randint(1, 3))
    return 17, [
        "a = Shape <end = 1> (x) b = Shape <start = 1> (x) both = Mul (a, b)",
        f"rest = {ints(-1)} copy = {ints(0)} two = {ints(2)} less = Sub (a, two)",
        f"target = Concat <axis = 0> ({', '.join(parts)}) y = Reshape (x, target)",
    ]


def build(opset, lines, dims):
    model = parse(f"g (float[{dims}] x) => () {{ {' '.join(lines)} }}", opset, ir=10)
    names = [name for node in model.graph.node for name in node.output]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return model, names


def run(runner, a, b):
    try:
        return runner.run(None, {"x": np.ones((a, b), np.float32)})
    except Exception:  # many random graphs are invalid at some sizes
        return None


@pytest.mark.parametrize("make", [window, computed_shapes, slicing, resizing, reshaping])
def test_what_is_inferred_is_what_the_runtime_computes(make, tmp_path):
    r, trials = random.Random(make.__name__), []
    for _ in range(ROUNDS):
        opset, lines = make(r)
        symbolic, names = build(opset, lines, "a, b")
        try:
            runner = session(symbolic)
        except Exception:
            continue
        for a, b in [(r.randint(1, 4), r.randint(1, 4)), (r.randint(4, 12), 10)]:
            if results := run(runner, a, b):
                values, fixed = (
                    dict(zip(names, results, strict=True)),
                    build(opset, lines, f"{a}, {b}"),
                )
                trials += [(m, values, {"a": a, "b": b}, lines) for m in (symbolic, fixed[0])]
    known = 0
    for (_, values, sizes, lines), report in zip(
        trials, infer_all([trial[0] for trial in trials], tmp_path), strict=True
    ):
        assert not report["error"] and report["stable"], (lines, sizes)
        for name, value in values.items():
            assert fits(report["values"][name], value, sizes), (name, value.shape, sizes, lines)
        known += "?" not in report["values"]["y"].get("dims", "?")
    assert len(trials) > ROUNDS / 2 and known > len(trials) * 0.7
