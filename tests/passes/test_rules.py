"""Runs the cases of tests/passes/rules/*.onnxtxt. `pytest -k NAME` picks a file or a case.

A case is a graph in ONNX text, without a header, that ends with `}` at the start of a line. A value
that it declares between < > and never computes is a seeded random weight: `<float[4, 3] w>`.
Its expectations are comments, and each may be repeated:

    # FLAGS: --ep cpu          more words for `hone optimize --no-verify`
    # OPSET: 11 18             the case runs at each; the default is 17
    # FIRES: identity !fold    rules that must fire, and after a ! rules that must not
    # OPS: Conv Relu           all the operators left, in any order; `Mul*2` is two, `none` is none
    # COUNT: Conv=1 Mul=0      just these operators
    # CHECK: y = Relu (x)      in the printed result, after the last CHECK; spaces do not count
    # CHECK-NOT: Erf           nowhere in the printed result
    # WHY: gelu_fusion opset   a capability, and words in a reason that `--why` gives for it
    # SIZES: B=1 S=5           one run; by default there are two, where all symbols differ
    # LET: var = abs(var)      NumPy for an input or a weight; the name holds its random values,
                               and for an input the symbols hold their sizes
    # COMPARE: 0.01            another tolerance, or `no` for a model that is not to be run

The result must pass ONNX's checker and agree with the original on ONNX Runtime. So must the results
for near misses: an inner value made an output, or a constant made overridable and fed other values.
One of each kind is drawn; with HONE_NEAR_MISSES=all every one is tried. A case in which a rule
fires that is meant to change results has none.
"""

import functools
import os
import random
import re
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from support import ROOT, copy_of, hone_json, nodes, save
from support.rewriting import CASES, build, draw, run, without_private_operators

DEFAULT_SIZES = [(2, 3, 5, 7, 4, 6, 8, 9), (5, 4, 3, 2, 9, 8, 7, 6)]
TOLERANCES = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-9}


@functools.cache
def capabilities():
    return hone_json("optimize", "--list-capabilities")["capabilities"]


def feeds_for(case, graph):
    dims = [d for info in graph.input for d in info.type.tensor_type.shape.dim]
    symbols = dict.fromkeys(d.dim_param for d in dims if d.dim_param)
    runs = [dict(zip(symbols, sizes, strict=False)) for sizes in DEFAULT_SIZES]
    given = [re.findall(r"(\w+)=(\d+)", line) for line in case.lines("SIZES")]
    runs = [runs[0] | {name: int(size) for name, size in pairs} for pairs in given] or runs
    return [{info.name: draw(case, info, sizes) for info in graph.input} for sizes in runs]


def assert_close(case, got, want, label):
    if isinstance(want, list):
        for got_item, want_item in zip(got, want, strict=True):
            assert_close(case, got_item, want_item, label)
        return
    assert (got.dtype, got.shape) == (want.dtype, want.shape), label
    if want.dtype.name not in TOLERANCES:
        np.testing.assert_array_equal(got, want, err_msg=label)
        return
    tolerance = float((case.words("COMPARE") or [TOLERANCES[want.dtype.name]])[0])
    finite = np.abs(want[np.isfinite(want)]).astype(np.float64)
    typical = min(finite.max(initial=0), 10 * np.median(finite) + 1) if finite.size else 0
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * typical, err_msg=label)


def optimize(case, model, folder):
    """The optimized model, and the names of the rules that fired."""
    source, target = save(model, folder / "in.onnx"), folder / "out.onnx"
    target.unlink(missing_ok=True)
    report = hone_json("optimize", "-m", source, "-o", target, "--no-verify", *case.words("FLAGS"))
    result = onnx.load(target)
    for side in ("input", "output"):
        before, after = ([info.name for info in getattr(m.graph, side)] for m in (model, result))
        assert after == before
    onnx.checker.check_model(without_private_operators(result), full_check=True)
    return result, {entry["rule"] for entry in report["rules"]}


def check_expectations(case, result, fired):
    printed = onnx.printer.to_text(result.graph)
    shown = f"fired: {sorted(fired)}\n" + re.sub(r"\{[^{}\n]{200,}\}", "{...}", printed)
    for word in case.words("FIRES"):
        assert (word.lstrip("!") in fired) != word.startswith("!"), f"FIRES: {word}\n{shown}"
    counts = Counter(node.op_type for node in nodes(result.graph))
    if case.lines("OPS"):
        terms = [word.partition("*") for word in case.words("OPS") if word != "none"]
        assert counts == Counter(op for op, _, n in terms for _ in range(int(n or 1))), shown
    for word in case.words("COUNT"):
        op, count = word.split("=")
        assert counts[op] == int(count), f"COUNT: {word}\n{shown}"
    rest = whole = printed.replace(" ", "")
    for line in case.lines("CHECK"):
        _, found, rest = rest.partition(line.replace(" ", ""))
        assert found, f"CHECK: {line}\n{shown}"
    for line in case.lines("CHECK-NOT"):
        assert line.replace(" ", "") not in whole, f"CHECK-NOT: {line}\n{shown}"


def check_reasons(case, folder):
    for capability, words in (line.split(maxsplit=1) for line in case.lines("WHY")):
        target = folder / "why.onnx"
        target.unlink(missing_ok=True)
        flags = ["-o", target, "--no-verify", "--why", capability, *case.words("FLAGS")]
        misses = hone_json("optimize", "-m", folder / "in.onnx", *flags)["why"]["misses"]
        assert any(words in miss["reason"] for miss in misses), f"WHY: {words}\n{misses}"


def with_output(model, feeds, name):
    model = copy_of(model)
    model.graph.output.add(name=name)
    value = run(model, feeds[:1])[0][-1]
    if not isinstance(value, np.ndarray):
        return None
    dtype = helper.np_dtype_to_tensor_dtype(value.dtype)
    model.graph.output[-1].CopyFrom(helper.make_tensor_value_info(name, dtype, [None] * value.ndim))
    return model, feeds


def other_values(values):
    if values.dtype.kind == "b":
        return ~values
    if values.dtype.kind in "iu":  # never 0, which some operators divide by
        return np.where(values > 1, values - 1, np.where(values < 0, 1, values + 1))
    return values * 0.75 + 0.125 if values.dtype.kind == "f" else values


def with_overridable(model, feeds, name):
    model = copy_of(model)
    graph = model.graph
    tensor = next(tensor for tensor in graph.initializer if tensor.name == name)
    graph.input.append(helper.make_tensor_value_info(name, tensor.data_type, tensor.dims))
    del graph.value_info[:]  # other values may give other sizes
    for info in graph.output:
        for dim in info.type.tensor_type.shape.dim:
            dim.Clear()
    values = numpy_helper.to_array(tensor)
    others = [feed | {name: np.asarray(other_values(values), values.dtype)} for feed in feeds]
    try:
        run(model, others)
    except Exception:  # ONNX Runtime's errors share no other base; the default must still work
        return model, feeds
    return model, feeds + others


def near_misses(case, model, feeds):
    graph = model.graph
    public = {info.name for info in [*graph.input, *graph.output]}
    inner = [name for node in graph.node for name in node.output if name]
    constants = [tensor.name for tensor in graph.initializer]
    for derive, names in ((with_output, inner), (with_overridable, constants)):
        names = [name for name in names if name not in public]
        if names and os.environ.get("HONE_NEAR_MISSES") != "all":
            names = [random.Random(case.name).choice(names)]
        for name in names:
            if derived := derive(model, feeds, name):
                yield f"{derive.__name__} '{name}'", *derived


@pytest.mark.parametrize(
    ("case", "opset"),
    [
        pytest.param(case, int(opset), id=f"{case.name}@{opset}")
        for case in CASES
        for opset in case.words("OPSET") or [17]
    ],
)
def test_case(case, opset, tmp_path):
    model = build(case, opset)
    result, fired = optimize(case, model, tmp_path)
    check_expectations(case, result, fired)
    check_reasons(case, tmp_path)
    if case.words("COMPARE") == ["no"]:
        return
    feeds = feeds_for(case, model.graph)
    assert_close(case, run(result, feeds), run(model, feeds), "as written")
    exact = not any(c["changes_results"] and fired & set(c["rules"]) for c in capabilities())
    if exact and case.words("OPSET")[-1:] in ([], [str(opset)]):
        for label, variant, its_feeds in near_misses(case, model, feeds):
            result, _ = optimize(case, variant, tmp_path)
            assert_close(case, run(result, its_feeds), run(variant, its_feeds), label)


def test_every_rule_has_a_case():
    expected = {word for case in CASES for word in case.words("FIRES")}
    rules = {rule for capability in capabilities() for rule in capability["rules"]}
    assert not rules - expected, f"no case expects these to fire: {sorted(rules - expected)}"
    assert not {word.lstrip("!") for word in expected} - rules, "a case names an unknown rule"


def test_every_function_of_the_syntax_is_documented():
    table = (ROOT / "src/rewrite/functions.inc").read_text(encoding="utf-8")
    page = (ROOT / "docs/rules.md").read_text(encoding="utf-8")
    names = set(re.findall(r'^FUNCTION\("(\w+)"', table, re.M)) - {"is"}
    assert "rank" in names
    assert not names - set(re.findall(r"`(\w+)\(", page))
