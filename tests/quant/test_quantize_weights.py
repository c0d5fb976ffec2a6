"""Embeddings, fused attention and smoothing in dynamic int8, and weights in blocks."""

import os

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from support import hone, normal, parse, save, session
from support.quantizing import counts, error, quantize, reasons, samples, stored

IDS = np.array([[0, 99, -1, 7], [3, 3, -100, 50]])
TIED = """g (int64[N,S] ids) => (float[N,S,D] rows, float[N,S,100] y) {
    rows = Gather(table, ids)
    h = LayerNormalization(rows, gain, shift)
    %s
}"""
UNIT = "q = Mul(x, x)  m = ReduceMean(q)  r = Sqrt(m)  u = Div(x, r)"
LIMITS = {"dynamic": 0.025, "int4": 0.11, "w8": 0.025}


def with_outliers(count):
    sizes = np.ones(count, np.float32)
    sizes[[3, count - 2]] = 60
    return sizes


def int4(folder, model, *flags):
    return quantize(folder, model, *flags, precision="int4")


@pytest.mark.parametrize("precision", LIMITS)
@pytest.mark.parametrize("head", ["y = MatMul(h, copy)", "t = Transpose(table) y = MatMul(h, t)"])
def test_a_tied_table_is_stored_once(tmp_path, precision, head):
    table = normal(100, 128) / with_outliers(128)
    weights = {"gain": with_outliers(128), "shift": normal(128, seed=1, scale=0.1)}
    weights |= {"copy": table.T.copy()} if "copy" in head else {}
    model = parse(TIED % head, table=table, **weights)
    found, out = quantize(tmp_path, model, "--no-verify", precision=precision)
    assert len(found["quantized"]) == 2 and not found["left"]
    assert sum(np.prod(t.dims) >= table.size / 2 for t in out.graph.initializer) == 1
    assert error(model, out, ids=IDS) < 1.4 * LIMITS[precision]

    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "loaded.onnx")
    ort.InferenceSession(out.SerializeToString(), options)
    loaded = onnx.load(tmp_path / "loaded.onnx").graph
    moved = {node.input[0] for node in loaded.node if node.op_type in ("Transpose", "Reshape")}
    assert not moved & {t.name for t in loaded.initializer}


@pytest.mark.parametrize("width", [32, 35])
def test_a_projection_that_differs_from_the_table_in_one_weight_is_not_tied(tmp_path, width):
    table, ones = normal(100, width), np.ones(width, np.float32)
    copy = table.T.copy()
    copy[-1, 98] = 40
    model = parse(TIED % "y = MatMul(h, copy)", table=table, copy=copy, gain=ones, shift=ones)
    assert error(model, quantize(tmp_path, model, "--no-verify")[1], ids=IDS) < 0.025


def test_the_last_weight_of_a_row_of_odd_length_counts(tmp_path):
    text = """g (int64[N] i) => (float[N,17] a, float[N,17] b) {
        a = Gather(peaked, i)  b = Gather(broken, i)
    }"""
    peaked, broken = normal(64, 17), normal(64, 17, seed=1)
    peaked[:, -1], broken[5, -1] = 40, np.nan
    found, out = quantize(tmp_path, parse(text, peaked=peaked, broken=broken), "--no-verify")
    assert "NaN" in reasons(found)["b"]
    rows = session(out).run(["a"], {"i": np.arange(64)})[0]
    assert 0 < np.abs(rows - peaked).max() <= 40 / 127 / 2 * 1.001


@pytest.mark.parametrize("precision", LIMITS)
def test_tables_that_must_stay(tmp_path, precision):
    text = """g (int64[N] i, float[N,32] x) => (float[N,32] a, float[N,32] b, int64[N,32] c,
        float[N,32] d, float[N,8] e, float[64,N] f, float[N,32] h, float[N,64] k) {
        a = Gather(plain, i)
        turn = Gather(cosines, i)  b = Mul(x, turn)
        code = Gather(codes, i)  c = Cast<to = 7>(code)
        d = Gather(mask, i)
        e = Gather(narrow, i)
        f = Gather<axis = 1>(columns, i)
        h = Gather(tied, i)
        [head] k = Gemm<transB = 1>(x, tied)
    }"""
    tables = {n: normal(64, 32, seed=s) for s, n in enumerate(["plain", "columns", "tied"])}
    tables["cosines"] = np.cos(np.outer(np.arange(64), np.arange(32)), dtype=np.float32)
    tables["codes"] = np.arange(2048, dtype=np.float32).reshape(64, 32)
    tables["mask"] = np.triu(np.full((64, 32), -3e38, np.float32), 1)
    model = parse(text, narrow=normal(128, 8), **tables)
    flags = "--exclude-nodes", "head", "--no-verify"
    found, _ = quantize(tmp_path, model, *flags, precision=precision)
    assert [entry["node"] for entry in found["quantized"]] == ["a"]
    causes = {"turn": "rotations", "code": "indices", "d": "mask", "e": "short", "f": "rows"}
    assert all(cause in reasons(found)[n] for n, cause in (causes | {"h": "another"}).items())


@pytest.mark.parametrize(
    ("precision", "flags", "fused"),
    [
        ("dynamic", ["--activation-scale", "tensor"], {"QAttention": 2, "Attention": 1}),
        ("dynamic", [], {"MultiHeadAttention": 3}),
        ("w8", [], {"MultiHeadAttention": 3}),
    ],
)
def test_attention_with_packed_weights(tmp_path, precision, flags, fused):
    text = """g (float[2,5,32] x, int32[2,5] mask, float[2,2,4,3,8] past, float[2,4,5,5] bias)
        => (float[2,5,32] a, float[2,5,32] b, float[2,2,4,8,8] present, float[2,5,32] c) {
        a = com.microsoft.Attention<num_heads = 4, scale = 0.2>(x, w, shift, mask)
        b, present = com.microsoft.Attention<num_heads = 4, unidirectional = 1,
            qkv_hidden_sizes = [32, 32, 32]>(x, w, shift, "", past)
        c = com.microsoft.Attention<num_heads = 4>(x, w, shift, "", "", bias)
    }"""
    model = parse(text, w=normal(32, 96, scale=0.15), shift=normal(96, scale=0.3))
    found, out = quantize(tmp_path, model, "--no-verify", *flags, precision=precision)
    assert {op: count for op, count in counts(out).items() if "Attention" in op} == fused
    assert "attention bias" in reasons(found)["c"] if flags else not found["left"]
    mask = np.int32([[1, 1, 1, 0, 0], [0, 1, 1, 1, 1]])
    others = {"past": normal(2, 2, 4, 3, 8), "bias": normal(2, 4, 5, 5)}
    assert error(model, out, x=normal(2, 5, 32, seed=1), mask=mask, **others) < 0.025


@pytest.mark.parametrize("precision", LIMITS)
@pytest.mark.parametrize(
    ("source", "extra_muls"),
    [
        ("h = LayerNormalization(x, gain, shift) z = Identity(x)", 0),
        (f"{UNIT} s = Mul(gain, u) h = Add(s, shift) z = Neg(x)", 0),
        (f"{UNIT} s = Mul(gain, u) h = Add(s, shift) z = Neg(s)", 1),
        ("h = LayerNormalization(x, gain, shift) z = Add(h, x)", 1),
    ],
)
def test_a_normalizations_outliers_are_smoothed_without_data(
    tmp_path, precision, source, extra_muls
):
    text = f"""g (float[N,64] x) => (float[N,48] a, float[N,48] b, float[N,64] z) {{
        {source}  a = MatMul(h, v)  b = Gemm<transB = 1>(h, w) }}"""
    sizes, x = with_outliers(64), normal(40, 64, seed=3)
    v, w = normal(64, 48) / sizes[:, None], normal(48, 64, seed=1) / sizes
    model = parse(text, gain=sizes, shift=normal(64, seed=2, scale=0.2), v=v, w=w)
    plain, smooth = (
        quantize(tmp_path, model, "--no-verify", *flags, precision=precision)[1]
        for flags in (["--no-equalization"], [])
    )
    assert counts(smooth)["Mul"] == counts(plain)["Mul"] + extra_muls
    assert error(model, smooth, x=x) < 0.7 * error(model, plain, x=x)


@pytest.mark.parametrize("precision", LIMITS)
def test_calibration_finds_outliers_that_no_constant_shows(tmp_path, precision):
    sizes = with_outliers(64)
    text = "g (float[N,64] x) => (float[N,48] y) { y = MatMul(x, w) }"
    model, x = parse(text, w=normal(64, 48) / sizes[:, None]), normal(40, 64, seed=1) * sizes
    blind, informed = (
        quantize(tmp_path, model, *flags, precision=precision)[1]
        for flags in (["--no-verify"], samples(tmp_path, x=normal(16, 64, seed=2) * sizes))
    )
    assert error(model, informed, x=x) < 0.7 * error(model, blind, x=x)


@pytest.mark.parametrize("precision", LIMITS)
def test_constants_that_standardize_the_inputs_say_nothing_of_their_sizes(tmp_path, precision):
    text = """g (float[N,64] x) => (float[N,48] y)
        { s = Mul(x, gain)  h = Add(s, shift)  y = Gemm(h, w, b) }"""
    deviations, means = np.logspace(-2, 2, 64, dtype=np.float32), normal(64, scale=50)
    model = parse(
        text, gain=1 / deviations, shift=-means / deviations, w=normal(64, 48), b=normal(48)
    )
    _, out = quantize(tmp_path, model, "--no-verify", "--no-optimize", precision=precision)
    assert error(model, out, x=normal(40, 64, seed=1) * deviations + means) < LIMITS[precision]


@pytest.mark.parametrize("precision", LIMITS)
def test_channels_that_were_quiet_in_calibration_may_wake_up(tmp_path, precision):
    model = parse("g (float[N,64] x) => (float[N,48] y) { y = MatMul(x, w) }", w=normal(64, 48))
    quiet = normal(400, 64, seed=1) * np.where(np.arange(64) < 40, 1e-4, 1).astype(np.float32)
    _, out = quantize(tmp_path, model, *samples(tmp_path, x=quiet), precision=precision)
    assert error(model, out, x=normal(40, 64, seed=2)) < 2 * LIMITS[precision]


def test_a_layer_too_narrow_for_a_block_stays_and_a_wide_node_needs_weights(tmp_path):
    text = """g (float[N,2] x) => (float[N,32] y)
        { h = MatMul(x, v)  [bend] r = Relu(h)  y = MatMul(r, w) }"""
    model = parse(text, v=normal(2, 1024), w=normal(1024, 32))
    assert "too few inputs" in reasons(quantize(tmp_path, model, precision="w8")[0])["h"]
    done = hone("quantize", tmp_path / "m.onnx", "-p", "int4", "--wide-nodes", "bend", status=2)
    assert "has no weights" in done.stderr


def unpack(model, name, block):
    """The [K, N] matrix that a packed weight stands for, padded to whole blocks."""
    values, scales, zeros = (
        stored(model, f"{name}_{part}") for part in ("quantized", "scale", "zero_point")
    )
    codes, zeros = (
        np.stack([a & 15, a >> 4], -1).reshape(len(a), -1).astype(float) for a in (values, zeros)
    )
    codes = codes.reshape(*scales.shape, block) - zeros[:, : scales.shape[1], None]
    return (codes * scales[..., None]).reshape(len(scales), -1).T


@pytest.mark.parametrize("block", [16, 32, 256])
def test_the_search_beats_plain_rounding_in_every_block(tmp_path, block):
    w = normal(512, 70)
    model = parse("g (float[N,512] x) => (float[N,70] y) { y = MatMul(x, w) }", w=w)
    _, out = int4(tmp_path, model, "--block-size", block, "--no-verify")
    blocks = w.reshape(-1, block, 70)
    low, high = np.minimum(blocks.min(1), 0)[:, None], np.maximum(blocks.max(1), 0)[:, None]
    step = (high - low) / 15
    zero = np.round(-low / step)
    rounded = (np.clip(np.round(blocks / step) + zero, 0, 15) - zero) * step
    stakes = 1 + 10 * (block > 32) * (blocks / np.maximum(high, -low)) ** 2
    ours, plain = (
        (stakes * (guess - blocks) ** 2).sum(1)
        for guess in (unpack(out, "w", block).reshape(blocks.shape), rounded)
    )
    assert (ours <= 1.001 * plain).all()
    assert ours.sum() < (0.92 if block <= 32 else 0.95) * plain.sum()
    assert error(model, out, x=normal(9, 512, seed=1)) < 0.12


@pytest.mark.parametrize("transposed", [0, 1])
def test_ragged_zero_constant_and_extreme_blocks(tmp_path, transposed):
    w = normal(67, 131) * np.logspace(-30, 30, 131, dtype=np.float32)
    w[:, 0], w[:, 1], w[:, 2], w[:32, 3], w[:, 4] = 0, 1, -3e38, 0, np.abs(w[:, 4])
    text = f"g (float[N,67] x) => (float[N,131] y) {{ y = Gemm<transB = {transposed}>(x, w) }}"
    _, out = int4(tmp_path, parse(text, w=w.T.copy() if transposed else w), "--no-verify")
    got, exact = unpack(out, "w", 32), w.astype(float)
    assert not got[67:].any() and not got[:32, 3].any()
    np.testing.assert_allclose(got[:67, :3], exact[:, :3], rtol=1e-6)
    assert (np.linalg.norm(got[:67] - exact, axis=0) <= 0.12 * np.linalg.norm(exact, axis=0)).all()


@pytest.mark.parametrize("precision", ["int4", "w8"])
@pytest.mark.parametrize("dtype", ["float", "float16"])
def test_blocks_in_every_form_of_product_and_lookup(tmp_path, dtype, precision):
    text = """g (T[5,80] x, T[80,5] t, T[5,1] c, bool k, int64[2,4] ids)
        => (T[5,100] y1, T[5,100] y2, T[5,33] y3, T[5,33] y4, T[2,4,80] y5) {
        y1 = Gemm<transB = 1>(x, rows, b)
        y2 = Gemm<transA = 1, transB = 1, alpha = -0.25, beta = 3.0>(t, rows, b)
        y3 = Gemm<beta = 8.0>(x, w, c)
        y4 = If(k) <then_branch = a () => (T[5,33] r) { r = MatMul(x, w) },
                    else_branch = b () => (T[5,33] s) { n = Neg(x) s = MatMul(n, w) }>
        y5 = Gather(rows, ids)
    }""".replace("T[", f"{dtype}[")
    kind = np.float32 if dtype == "float" else np.float16
    shapes = {
        "rows": (100, 80),
        "w": (80, 33),
        "b": (100,),
        "x": (5, 80),
        "t": (80, 5),
        "c": (5, 1),
    }
    arrays = {n: normal(*s, seed=i).astype(kind) for i, (n, s) in enumerate(shapes.items())}
    model = parse(text, **{name: arrays.pop(name) for name in ("rows", "w", "b")})
    found, out = quantize(tmp_path, model, "--no-verify", precision=precision)
    assert counts(out)["MatMulNBits"] == 5 and not counts(out)["GatherBlockQuantized"]
    assert not found["left"] and sum(len(t.dims) == 3 for t in out.graph.initializer) == 2
    for branch in next(node for node in out.graph.node if node.op_type == "If").attribute:
        assert set(branch.g.node[-1].input[3:]) <= {t.name for t in branch.g.initializer}
    for k in (True, False):
        assert error(model, out, k=np.array(k), ids=IDS, **arrays) < LIMITS[precision]


def test_int4_spares_what_is_too_small_to_matter_or_not_finite(tmp_path):
    text = """g (int64[N] i, float[N,32] x) => (float[N,2] y, float[N,32] z, float[N,32] u) {
        a = Gather(words, i)  b = Gather(places, i)  z = Add(a, b)
        y = MatMul(x, classes)
        u = MatMul(x, broken)
    }"""
    broken = normal(32, 32)
    broken[5, 7] = np.nan
    tables = {"words": normal(3000, 32), "places": normal(40, 32, seed=1)}
    found, out = int4(tmp_path, parse(text, classes=normal(32, 2), broken=broken, **tables))
    assert "few outputs" in reasons(found)["y"] and "NaN" in reasons(found)["u"]
    assert [stored(out, f"{n}_quantized").dtype.name for n in tables] == ["uint4", "int8"]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("width", [64, 80, 96])
def test_int4_tables_have_forms_that_old_runtimes_run(tmp_path, width, dtype):
    """Before 1.23, GatherBlockQuantized has no `bits`, and no zero points with bytes."""
    text = f"""g (int64[N,S] ids, T[1,{width}] x) => (T[N,S,D] a, T[N,S,D] b, T[1,101] y) {{
        a = Gather(alone, ids)  b = Gather(tied, ids)  y = Gemm<transB = 1>(x, tied)
    }}""".replace("T[", "float[" if dtype == np.float32 else "float16[")
    table = (normal(101, width) + normal(101, 1, seed=1)).astype(dtype)
    model = parse(text, alone=table, tied=table[::-1].copy())
    _, out = int4(tmp_path, model, "--no-verify", "--no-equalization")
    (lookup,) = (node for node in out.graph.node if node.op_type == "GatherBlockQuantized")
    assert {a.name for a in lookup.attribute} == {"block_size", "gather_axis", "quantize_axis"}
    assert {stored(out, lookup.input[i]).dtype.name for i in (0, 3)} == {"uint4"}
    assert out.ir_version == 10 and out.opset_import[0].version == 17

    feed = {"ids": np.arange(-101, 0)[None], "x": np.ones((1, width), dtype)}
    a, b, _ = session(out).run(None, feed)
    assert np.linalg.norm(a[0] - table) < 0.1 * np.linalg.norm(table)
    np.testing.assert_allclose(a[0], b[0, ::-1], atol=0.01 if dtype == np.float16 else 1e-6)
    assert session(out).run(["b"], feed | {"ids": np.zeros((2, 0), int)})[0].shape == (2, 0, width)


def test_the_scales_of_a_tied_int4_table_are_not_taken_for_a_table(tmp_path):
    ones = np.ones(512, np.float32)
    text = TIED % "y = Gemm<transB = 1>(z, table)"
    text = text.replace("ids) =>", "ids, float[1,512] z) =>").replace("[N,S,100]", "[1,100]")
    _, once = int4(tmp_path, parse(text, table=normal(100, 512), gain=ones, shift=ones))
    done = hone("quantize", save(once, tmp_path / "once.onnx"), "--precision", "int4", status=1)
    assert "quantized already" in done.stdout


@pytest.mark.parametrize("precision", ["int8", "dynamic", "int4"])
def test_each_precision_knows_a_quantized_weight_behind_a_transpose(tmp_path, precision):
    text = """g (float[N,32] x) => (float[N,32] y) <float step = {0.1}> {
        real = DequantizeLinear(codes, step)  turned = Transpose(real)
        h = MatMul(x, turned)  y = MatMul(h, w) }"""
    model = parse(text, codes=np.eye(32, dtype=np.int8), w=normal(32, 32))
    found, _ = quantize(tmp_path, model, "--no-optimize", "--no-verify", precision=precision)
    assert reasons(found) == {"h": "quantized already"}


def test_a_block_size_that_the_runtime_lacks_is_refused(tmp_path):
    text = "g (float[N,32] x) => (float[N,8] y) { y = MatMul(x, w) }"
    source = save(parse(text, w=normal(32, 8)), tmp_path / "m.onnx")
    for size in (8, 48, 512):
        done = hone("quantize", source, "--precision=int4", "--block-size", size, status=2)
        assert "--block-size" in done.stderr


@pytest.mark.parametrize("precision", ["dynamic", "fp16", "int4"])
def test_neither_threads_nor_vectors_change_a_byte(tmp_path, precision):
    text = """g (float[N,301] x) => (float[N,901] y, float[N,300] z) {
        h = Mul(x, gain)  y = MatMul(h, v)  z = Gemm<transB = 1>(h, w) }"""
    v = normal(301, 901) * np.logspace(-9, 1, 901, dtype=np.float32)
    model = parse(text, gain=with_outliers(301), v=v, w=normal(300, 301, seed=1))
    one, other = (
        quantize(tmp_path, model, "--no-verify", precision=precision, env=os.environ | settings)[1]
        for settings in ({"HONE_THREADS": "1", "HONE_VECTORS": "baseline"}, {"HONE_THREADS": "3"})
    )
    assert one.SerializeToString() == other.SerializeToString()
