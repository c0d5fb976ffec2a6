"""A weight that quantized and float nodes share is stored once."""

import numpy as np
import pytest
from support import hone_json, normal, parse, session
from support.qdq import FLOAT_LAYERS, Quantized

IDS = {"ids": np.random.default_rng(0).integers(0, 200, (16, 8))}


def copies(q, size):
    """The types of the stored tensors with that many elements."""
    return [tensor.dtype.name for tensor in q.stored.values() if tensor.size == size]


def branches(layer):
    def branch(s):
        body = layer.replace("@", s)
        return f"{s} () => (float[N,8,?] y{s}) {{ e{s} = Gather(table, ids)  {body} }}"

    text = f"""g (int64[N,8] ids, bool[1] later) => (float[N,8,?] y) <int64[2] flat = {{-1, 64}},
        int64[3] back = {{-1, 8, 96}}> {{
        y = If(later) <then_branch = {branch("next")}, else_branch = {branch("first")}>
    }}"""
    weights = {"w": normal(64, 96), "rows": normal(96, 64), "filters": normal(8, 8, 96)[..., :64]}
    used = {name: w for name, w in weights.items() if f"{name})" in layer}
    return parse(text, table=normal(200, 64, seed=1), **used)


@pytest.mark.parametrize("flags", [[], ["--ep", "qnn"], ["--weight-type", "uint8"]])
@pytest.mark.parametrize(
    ("layer", "size"),
    [
        ("y@ = MatMul(e@, w)", 6144),
        ("t@ = Transpose(rows)  y@ = MatMul(e@, t@)", 6144),
        ("f@ = Reshape(e@, flat) g@ = Gemm<alpha = -2.0>(f@, w) y@ = Reshape(g@, back)", 6144),
        ("y@ = Conv(e@, filters)", 4096),
    ],
)
def test_a_branch_that_no_sample_entered_reads_the_same_integers(tmp_path, layer, size, flags):
    q = Quantized(tmp_path, branches(layer), IDS | {"later": np.zeros((16, 1), bool)}, *flags)
    assert copies(q, size) in (["int8"], ["uint8"])
    assert copies(q, 200 * 64) == ["uint8" if "qnn" in flags else "float32"]
    assert any(reason.endswith("it shares rounded weights") for reason in q.left.values())
    for later in False, True:
        assert q.error(IDS | {"later": np.array([later])}) < 0.03
    # The runtime has made the floats once, as it loaded the model.
    assert q.ops["Cast"] > 0 and q.fused_ops()["Cast"] == 0


def test_branches_with_16_bit_activations_load(tmp_path):
    samples = IDS | {"later": np.zeros((16, 1), bool)}
    q = Quantized(tmp_path, branches("y@ = MatMul(e@, w)"), samples, "--precision", "w8a16")
    assert all(q.error(IDS | {"later": np.array([later])}) < 0.03 for later in (False, True))


def tied():
    text = """g (int64[N,8] ids) => (float[N,8,200] y, float[N,8,64] e) {
        [lookup] e = Gather(table, ids)  [mix] h = MatMul(e, w)
        turned = Transpose(table)  [project] y = MatMul(h, turned)
    }"""
    w = normal(64, 64, seed=1) * np.geomspace(0.1, 3, 64, dtype=np.float32)
    return parse(text, table=normal(200, 64), w=w)


def test_a_tied_table_is_stored_once(tmp_path):
    q = Quantized(tmp_path, tied(), IDS)
    assert copies(q, 200 * 64) == ["int8"] and q.error() < 0.04
    assert not FLOAT_LAYERS & set(q.fused_ops())
    words = "quantize", tmp_path / "m.onnx", "--input-data", tmp_path / "data.npz"
    hone_json(*words, "-o", tmp_path / "optimized.onnx")
    assert (tmp_path / "optimized.onnx").stat().st_size < 0.35 * q.original.ByteSize()


@pytest.mark.parametrize("flags", ["--exclude-nodes lookup", "--op-types MatMul"])
def test_an_excluded_reader_keeps_exact_floats_and_the_others_their_kernels(tmp_path, flags):
    q = Quantized(tmp_path, tied(), IDS, *flags.split())
    assert copies(q, 200 * 64) == ["float32"] and q.error() < 0.04
    assert np.array_equal(*(session(m, True).run(["e"], IDS)[0] for m in (q.original, q.model)))
    fused = q.fused_ops()
    assert not FLOAT_LAYERS & set(fused) and fused["QuantizeLinear"] <= 2


def test_a_convolution_whose_twin_is_excluded(tmp_path):
    text = """g (float[N,8,6,6] x) => (float[N,8,2,2] y) {
        [rounded] h = Conv(x, w)  r = Relu(h)  [exact] y = Conv(r, w)
    }"""
    model = parse(text, w=normal(8, 8, 3, 3))
    q = Quantized(tmp_path, model, {"x": normal(8, 8, 6, 6)}, "--exclude-nodes", "exact")
    assert copies(q, 576) == ["float32"] and q.node("exact").input[1] == "w"
    assert q.fused_ops()["QLinearConv"] == 1 and q.error() < 0.025


@pytest.mark.parametrize(("flags", "kept"), [([], "int8"), (["--exclude-nodes", "e"], "float32")])
def test_a_transposed_copy_is_tied_and_its_layer_still_equalized(tmp_path, flags, kept):
    text = """g (int64[N,8] ids, float[N,8,64] x) => (float[N,8,64] e, float[N,8,200] y) {
        e = Gather(table, ids)  y = MatMul(x, copy)
    }"""
    table, x = normal(200, 64), normal(16, 8, 64, seed=1)
    x[..., 3] *= 100
    table[:, 3] *= 0.02
    model, data = parse(text, table=table, copy=table.T.copy()), IDS | {"x": x}
    assert Quantized(tmp_path, model, data, *flags, "--no-equalization").error() > 0.15
    q = Quantized(tmp_path, model, data, *flags)
    assert copies(q, 200 * 64) == [kept] and q.error() < 0.04
    assert not FLOAT_LAYERS & set(q.fused_ops())


def test_a_copy_that_differs_in_one_element_is_not_tied(tmp_path):
    text = "g (int64[N,8] ids) => (float[N,8,200] y) { e = Gather(table, ids) y = MatMul(e, copy) }"
    table = normal(200, 64)
    copy = table.T.copy()
    copy[-1, -1] += 1
    q = Quantized(tmp_path, parse(text, table=table, copy=copy), IDS)
    assert sorted(copies(q, 200 * 64)) == ["float32", "int8"]
