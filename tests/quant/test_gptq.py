"""Second moments, the rounding that uses them, and 4 and 8 bits in one model."""

import json
import os

import numpy as np
import pytest
from support import hone, normal, parse
from support.quantizing import counts, error, quantize, samples, stored


def linear(inputs, filters=70, transposed=0):
    text = f"""g (float[N,{inputs}] x) => (float[N,{filters}] y)
        {{ y = Gemm<transB = {transposed}>(x, w) }}"""
    w = normal(inputs, filters)
    return parse(text, w=w.T.copy() if transposed else w)


def related(rows, inputs, seed):
    """Channels that mostly follow a few common causes."""
    return normal(rows, 12, seed=seed) @ normal(12, inputs) + normal(rows, inputs, seed=seed + 1)


def moments_in(path):
    (value,) = json.loads(path.read_text())["values"]
    moments = value["moments"]
    products = np.frombuffer(bytes.fromhex(moments["products"]), ">f4")
    return moments["rows"], np.array(moments["means"]), products


def test_moments_agree_with_numpy_and_merge_over_shards(tmp_path):
    x = related(700, 1100, 1) + np.float32(1000)
    for name, part in ("a", x[:1]), ("b", x[1:300]), ("c", x[300:]):
        flags = samples(tmp_path, x=part)
        quantize(tmp_path, linear(1100), *flags, "--calibration-save", tmp_path / f"{name}.json")
    files = [tmp_path / f"{name}.json" for name in "abc"]
    flags = "--calibration-save", tmp_path / "all.json", "--no-verify"
    found, _ = quantize(tmp_path, linear(1100), *flags, "--calibration-load", *files)
    rows, means, products = moments_in(tmp_path / "all.json")
    assert found["recipe"]["gptq"] and rows == 700
    np.testing.assert_allclose(means, x.mean(0, float), rtol=1e-9)
    spans = [np.cov(part.T, bias=True) * 700 for part in (x[:, :768], x[:, 768:])]
    expected = np.concatenate([span[np.tril_indices(len(span))] for span in spans])
    np.testing.assert_allclose(products, expected, atol=1e-5 * expected.max())


def test_saved_moments_give_the_same_model_and_others_do_without(tmp_path):
    file, flags = tmp_path / "c.json", samples(tmp_path, x=related(300, 64, 1))
    _, first = quantize(tmp_path, linear(64), *flags, "--calibration-save", file, precision="int4")
    load = "--no-verify", "--calibration-load", file
    assert quantize(tmp_path, linear(64), *load, precision="int4")[1] == first

    saved = json.loads(file.read_text())
    moments = saved["values"][0].pop("moments")
    file.write_text(json.dumps(saved | {"version": 1}))
    found, second = quantize(tmp_path, linear(64), *load, precision="int4")
    assert not found["recipe"]["gptq"]
    assert second == quantize(tmp_path, linear(64), *flags, "--no-gptq", precision="int4")[1]
    command = "quantize", tmp_path / "m.onnx", "-p", "int4", "--gptq", *load
    assert "no second moments" in hone(*command, status=2).stderr

    for damage in {"products": moments["products"][8:]}, {"means": []}, {"rows": -1}:
        saved["values"][0]["moments"] = moments | damage
        file.write_text(json.dumps(saved))
        assert "damaged" in hone(*command, status=2).stderr


@pytest.mark.parametrize(
    ("inputs", "block", "transposed"), [(67, 16, 0), (300, 256, 1), (1100, 32, 0)]
)
def test_gptq_lowers_the_error_on_new_samples(tmp_path, inputs, block, transposed):
    model = linear(inputs, transposed=transposed)
    flags = [*samples(tmp_path, x=related(1000, inputs, 1)), "--block-size", block]
    errors = [
        error(
            model,
            quantize(tmp_path, model, *flags, flag, precision="int4")[1],
            x=related(99, inputs, 5),
        )
        for flag in ("--gptq", "--no-gptq")
    ]
    assert errors[0] < 0.65 * errors[1]


def test_a_few_samples_do_no_harm(tmp_path):
    model, x = linear(256), normal(99, 256, seed=2)
    flags = samples(tmp_path, x=normal(5, 256, seed=1))
    errors = [
        error(model, quantize(tmp_path, model, *flags, flag, precision="int4")[1], x=x)
        for flag in ("--gptq", "--no-gptq")
    ]
    assert errors[0] < 1.05 * errors[1]


@pytest.mark.parametrize("weight_type", ["int8", "uint8"])
def test_bytes_make_up_for_their_errors_and_never_saturate(tmp_path, weight_type):
    w = np.sign(normal(128, 70)) * (1 + normal(128, 70, seed=1, scale=0.02))
    model = parse("g (float[N,128] x) => (float[N,70] y) { y = MatMul(x, w) }", w=w)
    x = related(1000, 128, 1)
    flags = [*samples(tmp_path, x=x), "--no-equalization", "--weight-type", weight_type]
    flags += ["--reduce-range"] if weight_type == "int8" else []
    errors = []
    for flag in "--gptq", "--no-gptq":
        _, out = quantize(tmp_path, model, *flags, flag, "--activation-scale", "tensor")
        codes = stored(out, "w_quantized").astype(int) - stored(out, "w_zero_point")
        assert weight_type == "uint8" or np.abs(codes[::2] + codes[1::2]).max() <= 128
        errors.append(np.linalg.norm(x @ (codes * stored(out, "w_scale") - w)))
    assert errors[0] < 0.65 * errors[1]


@pytest.mark.parametrize("precision", ["dynamic", "int4"])
def test_neither_threads_nor_vectors_change_a_byte(tmp_path, precision):
    flags = [*samples(tmp_path, x=related(300, 1100, 1)), "--threads", 3]
    one, other = (
        quantize(tmp_path, linear(1100, 200), *flags, precision=precision, env=os.environ | env)[1]
        for env in ({"HONE_THREADS": "1", "HONE_VECTORS": "baseline"}, {"HONE_THREADS": "3"})
    )
    assert one == other


def bits_of(model):
    blocked = (node for node in model.graph.node if node.op_type == "MatMulNBits")
    return {node.name: a.i for node in blocked for a in node.attribute if a.name == "bits"}


@pytest.mark.parametrize("tied", [False, True])
def test_the_head_and_the_named_nodes_get_8_bits(tmp_path, tied):
    text = f"""g (int64[N,4] ids) => (float[N,4,4096] y) {{ e = Gather(table, ids)
        [first] a = MatMul(e, v)  b = Tanh(a)  [second] c = MatMul(b, w)
        {"out = Transpose(table)" if tied else ""}  [head] y = MatMul(c, out) }}"""
    weights = {"v": normal(64, 64, scale=0.1), "w": normal(64, 64, seed=1)}
    weights |= {} if tied else {"out": normal(64, 4096, seed=2)}
    model, ids = parse(text, table=normal(4096, 64), **weights), np.arange(400).reshape(100, 4)

    def int4(*flags):
        return quantize(tmp_path, model, *flags, precision="int4")[1]

    narrow, usual = int4("--no-wide-head"), int4()
    assert bits_of(narrow) == {"first": 4, "second": 4, "head": 4}
    assert bits_of(usual) == {"first": 4, "second": 4, "head": 8}
    wide = int4("--wide-nodes", "first,second", *samples(tmp_path, ids=ids))
    assert bits_of(wide) == {"first": 8, "second": 8} and counts(wide)["MatMulInteger"] == 1
    errors = [error(model, out, ids=ids) for out in (narrow, usual, wide)]
    assert errors[0] > 1.1 * errors[1] and errors[1] > 1.2 * errors[2]
