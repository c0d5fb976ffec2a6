"""Weights that are not a float32 constant on the right of their layer."""

import numpy as np
import pytest
from support import normal, parse
from support.quantizing import counts, error, quantize, reasons, samples

LIMITS = {"int8": 0.03, "dynamic": 0.03, "int4": 0.12}


def large_floats(model):
    return [t.name for t in model.graph.initializer if t.data_type == 1 and np.prod(t.dims) > 1000]


@pytest.mark.parametrize("precision", LIMITS)
def test_weights_on_the_left(tmp_path, precision):
    text = """g (float[N,64,5] x, float[N,64] u)
        => (float[N,48,5] a, float[N,48,5] b, float[48,N] c, float[48,N] d) {
        a = MatMul(w, x)
        r = Relu(x)  b = MatMul(w, r)
        c = Gemm<transB = 1, alpha = 0.5, beta = 2.0>(w2, u, column)
        t = Transpose(u)  d = Gemm<transA = 1>(w3, t)
    }"""
    weights = {"w": normal(48, 64), "w2": normal(48, 64, seed=1), "w3": normal(64, 48, seed=2)}
    model = parse(text, column=normal(48, 1, seed=3), **weights)
    data = {"x": normal(16, 64, 5, seed=4), "u": normal(16, 64, seed=5)}
    flags = *samples(tmp_path, **data), "--no-optimize"
    found, out = quantize(tmp_path, model, *flags, precision=precision)
    assert [entry["node"] for entry in found["quantized"]] == list("abcd")
    assert not large_floats(out)
    assert error(model, out, **data) < LIMITS[precision]


@pytest.mark.parametrize("precision", LIMITS)
def test_weights_stored_as_float16(tmp_path, precision):
    text = """g (float[N,64] x) => (float[N,48] a, float[N,48] b, float[48,N] c) {
        w = Cast<to = 1>(half)  a = MatMul(x, w)
        v = Cast<to = 1>(other)  b = MatMul(x, v)
        c = Gemm<transB = 1>(left, x)
    }"""
    half, other = normal(2, 64, 48).astype(np.float16)
    model, x = parse(text, half=half, other=other, left=normal(48, 64)), normal(16, 64, seed=1)
    flags = *samples(tmp_path, x=x), "--no-optimize", "--exclude-nodes", "b,c"
    found, out = quantize(tmp_path, model, *flags, precision=precision)
    assert [entry["node"] for entry in found["quantized"]] == ["a"]
    assert {"b", "c"} <= reasons(found).keys()
    assert large_floats(out) == ["left"] and not counts(out)["Transpose"]
    assert error(model, out, x=x) < LIMITS[precision]


@pytest.mark.parametrize("precision", LIMITS)
def test_products_that_compute_in_float16(tmp_path, precision):
    text = """g (float16[N,64] x) => (float16[N,64] a, float16[N,64] b) {
        a = Gemm<beta = 2.0>(x, w, bias)  b = Gemm(a, w)
    }"""
    w, x = normal(2, 64, 64, scale=0.2).astype(np.float16)
    model = parse(text, w=w, bias=w[0])
    found, out = quantize(tmp_path, model, *samples(tmp_path, x=x), precision=precision)
    assert [entry["node"] for entry in found["quantized"]] == ["a", "b"]
    assert sum(len(t.raw_data) for t in out.graph.initializer) < 0.75 * w.nbytes
    assert error(model, out, x=x) < 1.5 * LIMITS[precision]
