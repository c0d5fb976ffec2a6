"""Random graphs keep their results when they are optimized without verification.

HONE_RANDOM_SEEDS=0:5000 runs a campaign over those seeds, and with `pytest -s` prints how often
each rule fired. A failure names its seed, and leaves the two models in the test's folder.
"""

import os
from collections import Counter

import numpy as np
import onnx
import pytest
from support import hone_json, random_layout, random_math, save
from support.random_graph import Graph
from support.rewriting import run, without_private_operators

SEEDS = range(*map(int, os.environ.get("HONE_RANDOM_SEEDS", "0:120").split(":")))
ON_REQUEST = """conv-activation-fusion embed-layer-norm-fusion skip-layer-norm-fusion blocked-layout
    merged-projections patch-conv-to-matmul space-to-depth-stem"""
EXPANDABLE = (
    "Gelu,HardSwish,HardSigmoid,Softplus,Softsign,Elu,LeakyRelu,LayerNormalization,Softmax,"
    "LogSoftmax,InstanceNormalization,BatchNormalization,ReduceL2,Sum,Mean,Neg,Reciprocal,Clip,Gemm"
)


def flags_for(graph):
    flags = ["--ep", "cpu"] if graph.chance(0.3) else []
    if flags and graph.chance(0.5):
        flags += [f"--enable-{name}" for name in ON_REQUEST.split()]
    elif graph.chance(0.2):
        flags += graph.pick([["--ep", "qnn"], ["--ep", "coreml"], ["--avoid-ops", EXPANDABLE]])
    if graph.chance(0.4):
        flags += ["--opset", max(graph.opset, graph.pick([graph.between(8, 22), 23, 24]))]
    return flags


def assert_same(got, want, tolerance):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if want.dtype.kind != "f":
        np.testing.assert_array_equal(got, want)
        return
    largest = float(np.abs(want[np.isfinite(want)]).max(initial=1))
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * largest)


def check_seed(seed, folder):
    """The rules that fired, or None if ONNX Runtime cannot run the original."""
    graph = Graph(seed, random_layout.FAMILIES + random_math.FAMILIES)
    model = graph.model()
    source, target = save(model, folder / f"{seed}.onnx"), folder / f"{seed}.optimized.onnx"
    onnx.checker.check_model(model, full_check=True)
    try:
        expected = run(model, graph.feeds)
    except Exception:  # ONNX Runtime's errors share no other base
        return None
    flags, tolerance = flags_for(graph), 3e-2 if graph.has_float16() else 3e-4
    report = hone_json("optimize", "-m", source, "-o", target, "--no-verify", *flags)
    fired = [entry["rule"] for entry in report["rules"]]
    result = onnx.load(target)
    try:
        assert [o.name for o in result.graph.output] == [o.name for o in model.graph.output]
        onnx.checker.check_model(without_private_operators(result), full_check=True)
        for outputs, wanted in zip(run(result, graph.feeds), expected, strict=True):
            for got, want in zip(outputs, wanted, strict=True):
                assert_same(got, want, tolerance)
    except Exception as error:
        raise AssertionError(f"with {flags}, after {fired}: {error}") from error
    source.unlink()
    target.unlink()
    return fired


def test_random_graphs_keep_their_results(tmp_path):
    fired, failures, ran = Counter(), [], 0
    for seed in SEEDS:
        try:
            rules = check_seed(seed, tmp_path)
        except Exception as error:  # a campaign goes on, to list every finding
            failures.append(f"seed {seed}: {' '.join(str(error).split())[:700]}")
            continue
        fired.update(rules or [])
        ran += rules is not None
    print(f"\n{ran} of {len(SEEDS)} graphs agreed; rules: {dict(fired.most_common())}")
    if failures:
        pytest.fail("\n".join([f"models are in {tmp_path}", *failures]), pytrace=False)
    assert ran >= 0.95 * len(SEEDS)
    assert len(fired) >= min(40, len(SEEDS) // 4)
