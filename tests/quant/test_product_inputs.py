"""What dynamic int8 does to the inputs of products: scales, centring and channels in float."""

import json

import numpy as np
import pytest
from support import hone, hone_json, normal, parse, save, session
from support.building import TIMING
from support.decoders import tiny_decoder
from support.quantizing import counts, error, quantize, samples, stored

LINEAR = "g (float[N,128] x) => (float[N,48] y) { y = MatMul(x, w) }"
OWN = "z = com.microsoft.Gelu(x)"  # lets hone use more of the runtime's own operators


def run(model, optimize=True, **inputs):
    return session(model, optimize).run(None, inputs)[0]


@pytest.mark.parametrize("opset", [11, 18])
@pytest.mark.parametrize("other", ["z = Neg(x)", OWN])
def test_each_token_is_as_exact_as_it_is_alone(tmp_path, opset, other):
    text = f"""g (float[N,S,64] x) => (float[N,S,32] y, float[N,S,64] z) {{
        p = MatMul(x, w)  y = Add(p, b)  {other} }}"""
    model = parse(text, opset=opset, w=normal(64, 32), b=normal(32, scale=1e-5))
    _, out = quantize(tmp_path, model, "--no-verify")
    assert counts(out)["MatMulIntegerToFloat"] == (other == OWN)
    x = normal(3, 4, 64, seed=1) * np.logspace(-4, 4, 12, dtype=np.float32).reshape(3, 4, 1)
    x[1, 1] = 0
    want, together = run(model, x=x), run(out, x=x)
    assert (np.linalg.norm(together - want, axis=2) < 0.025 * np.linalg.norm(want, axis=2)).all()
    alone = [run(out, x=token[None, None]) for token in x.reshape(12, 64)]
    np.testing.assert_array_equal(np.reshape(alone, together.shape), together)
    (reduction,) = (node for node in out.graph.node if node.op_type == "ReduceMax")
    axes = stored(out, reduction.input[1]) if opset == 18 else reduction.attribute[0].ints
    assert list(axes) == [2]  # with -1, ONNX Runtime 1.24 fails on an empty tensor
    assert run(out, x=x[:, :0]).shape == (3, 0, 32)


@pytest.mark.parametrize(
    "function", ["Relu", "Gelu", "HardSwish", "com.microsoft.QuickGelu<alpha = 1.0>"]
)
def test_the_lowest_value_of_an_activation_function_fits(tmp_path, function):
    text = f"g (float[N,128] x) => (float[N,48] y) {{ h = {function}(x)  y = MatMul(h, w) }}"
    model = parse(text, opset=20, w=normal(128, 48))
    x = normal(64, 128, seed=1, scale=3) * np.linspace(0.7, 3, 128, dtype=np.float32)
    _, usual = quantize(tmp_path, model, *samples(tmp_path, x=x))
    assert error(model, usual, x=x / 1000) < 0.025
    _, out = quantize(tmp_path, model, *samples(tmp_path, x=x), "--activation-scale", "fixed")
    assert not counts(out)["Abs"] and error(model, out, x=x) < 0.02
    lowest = np.full((1, 128), -1.1, np.float32)
    lowest[0, 0] = 0.05
    assert error(model, out, x=lowest) < 0.12


@pytest.mark.parametrize("precision", ["dynamic", "int4"])
@pytest.mark.parametrize(
    "body",
    [
        "h = LayerNormalization(x, one, far)  y = MatMul(h, w)",
        "n = LayerNormalization(x, one)  h = Add(n, far)  p = MatMul(h, w)  y = Add(b, p)",
        "h = Add(x, far)  y = Gemm<alpha = 0.5, beta = 2.0>(h, w, b)",
        "h = Add(x, far)  c = MatMul(x, v)  y = Gemm<beta = 2.0>(h, w, c)",
        "h = Add(x, far)  p = MatMul(h, w)  y = com.microsoft.BiasGelu(p, b)",
    ],
)
def test_a_large_mean_goes_into_the_bias(tmp_path, precision, body):
    w, far = normal(128, 48), normal(128, seed=2, scale=100)
    w -= np.outer(far, far @ w) / (far @ far)
    constants = {"one": np.ones(128, np.float32), "b": normal(48), "v": normal(128, 48, seed=3)}
    used = {
        name: value
        for name, value in constants.items()
        if f" {name})" in body or f"{name}, " in body
    }
    model = parse(f"g (float[N,128] x) => (float[N,48] y) {{ {body} }}", w=w, far=far, **used)
    flags = [*samples(tmp_path, x=normal(300, 128, seed=4)), "--no-optimize"]
    _, out = quantize(tmp_path, model, *flags, precision=precision)
    assert error(model, out, x=normal(50, 128, seed=5)) < (0.02 if precision == "dynamic" else 0.11)


def test_a_normalization_without_a_shift_is_given_one(tmp_path):
    text = """g (float[N,128] x) => (float[N,48] y)
        { h = LayerNormalization(x, one)  p = MatMul(h, w)  y = Add(p, b) }"""
    model = parse(text, one=np.ones(128, np.float32), w=normal(128, 48), b=normal(48))
    x = normal(300, 128, seed=1) + normal(128, seed=2, scale=30)
    _, out = quantize(tmp_path, model, *samples(tmp_path, x=x))
    (norm,) = (node for node in out.graph.node if node.op_type == "LayerNormalization")
    assert len(norm.input) == 3 and error(model, out, x=x) < 0.002


def test_a_huge_channel_with_large_weights_is_multiplied_in_float(tmp_path):
    w, x = normal(128, 48), normal(400, 128, seed=1)
    w[[5, 77]] *= 30
    x[:, 5] *= 30
    x[::40, 77] = 3000
    model = parse(LINEAR, w=w)
    flags = samples(tmp_path, x=x[:300])
    plain, split = (quantize(tmp_path, model, *flags, *f)[1] for f in (["--no-float-channels"], []))
    assert counts(split)["MatMul"] == 1 and not counts(plain)["MatMul"]
    want = run(model, x=x[300:])
    others = x[300:].copy()
    others[:, [5, 77]] = 0
    errors = [np.linalg.norm(run(m, x=x[300:]) - want) for m in (plain, split)]
    assert errors[1] < 0.02 * np.linalg.norm(others @ w) and errors[1] < errors[0] / 4


def test_products_that_share_a_weight_are_smoothed_alike(tmp_path):
    text = """g (float[N,64] x, bool c) => (float[N,48] y) {
        y = If(c) <then_branch = a () => (float[N,48] r) { p = Neg(x)  r = MatMul(p, w) },
                   else_branch = b () => (float[N,48] s) { q = Abs(x)  s = MatMul(q, w) }> }"""
    sizes = np.where(np.arange(64) % 8, 1, 100).astype(np.float32)
    model, x = parse(text, w=normal(64, 48) / sizes[:, None]), normal(64, 64, seed=1) * sizes
    _, out = quantize(tmp_path, model, *samples(tmp_path, x=x, c=np.ones(64, bool)))
    assert sum(list(t.dims) == [64, 48] for t in out.graph.initializer) == 1
    assert all(error(model, out, x=x, c=np.array(c)) < 0.025 for c in (True, False))


@pytest.mark.parametrize("other", ["z = Neg(x)", OWN])
def test_only_a_bounded_input_gets_a_fixed_scale(tmp_path, other):
    text = f"""g (float[N,64] x) => (float[N,48] a, float[N,48] b, float[N,64] z) {{
        h = LayerNormalization(x, gain, shift)  a = Gemm(h, v, c)  b = MatMul(x, w)  {other} }}"""
    weights = {"v": normal(64, 48), "w": normal(64, 48, seed=1), "c": normal(48)}
    model = parse(text, gain=1 + normal(64, scale=0.1), shift=normal(64, seed=2), **weights)
    flags = [*samples(tmp_path, x=normal(400, 64, seed=3)), "--activation-scale", "fixed"]
    found, out = quantize(tmp_path, model, *flags)
    assert found["recipe"]["activation_scale"] == "fixed" and counts(out)["ReduceMax"] == 1
    assert error(model, out, x=normal(40, 64, seed=4, scale=1000)) < 0.025


@pytest.mark.parametrize(("source", "peaks"), [("LayerNormalization(x, gain)", 0), ("Neg(x)", 2)])
def test_attention_is_bounded_only_if_its_values_are(tmp_path, source, peaks):
    text = f"""g (float[N,8,64] x) => (float[N,8,64] y) {{ h = {source}  v = MatMul(h, a)
        m = com.microsoft.MultiHeadAttention<num_heads = 2>(x, x, v)  y = MatMul(m, b) }}"""
    model = parse(text, gain=np.ones(64, np.float32), a=normal(64, 64), b=normal(64, 64, seed=1))
    flags = *samples(tmp_path, x=normal(40, 8, 64)), "--activation-scale", "fixed"
    assert counts(quantize(tmp_path, model, *flags)[1])["ReduceMax"] == peaks


def test_a_decoder_is_calibrated_on_texts_of_its_own(tmp_path):
    """The samples hold one token each, in the middle of a text."""
    caches = [f"past_key_values.{i}.{part}" for i in range(2) for part in ("key", "value")]
    arrays = {name: normal(8, 2, 5, 16, seed=i) for i, name in enumerate(caches)}
    flags = samples(tmp_path, input_ids=np.arange(8)[:, None], **arrays)
    quantize(tmp_path, tiny_decoder(), *flags, "--calibration-save", tmp_path / "c.json")
    saved = json.loads((tmp_path / "c.json").read_text())
    assert saved["samples"] == 8
    assert {value["moments"]["rows"] for value in saved["values"]} == {8 + 16 * 48}


def test_padding_is_not_calibrated_on(tmp_path):
    mask = (np.arange(300) < np.arange(200, 300, 10)[:, None]).astype(np.int64)
    flags = samples(tmp_path, input_ids=mask * 7, attention_mask=mask)
    quantize(tmp_path, tiny_decoder(), *flags, "--calibration-save", tmp_path / "c.json")
    values = json.loads((tmp_path / "c.json").read_text())["values"]
    assert {value["moments"]["rows"] for value in values} == {mask.sum()}


@pytest.mark.parametrize(("version", "scale"), [(1, "tensor"), (2, "token"), (None, "token")])
def test_a_config_of_version_1_means_one_scale_for_the_tensor(tmp_path, version, scale):
    source = save(parse(LINEAR, w=normal(128, 48)), tmp_path / "m.onnx")
    config = {"config_version": version, "search": None, "quant": {"mode": "dynamic"}}
    (tmp_path / "c.json").write_text(json.dumps(config))
    hone("build", source, "-c", tmp_path / "c.json", "-o", tmp_path / "out", *TIMING)
    recorded = json.loads((tmp_path / "out" / "build_config.json").read_text())
    assert (recorded["config_version"], recorded["quant"]["activation_scale"]) == (2, scale)
    operators = json.dumps(hone_json("inspect", tmp_path / "out" / "model.onnx"))
    assert ("DynamicQuantizeLinear" in operators) == (scale == "tensor")


def test_no_model_is_written_that_is_larger_than_its_input(tmp_path):
    text = (
        """g (float[N,128] x) => (float[N,128] y) { [exact] h = MatMul(x, w)  y = MatMul(h, w) }"""
    )
    source = save(parse(text, w=normal(128, 128)), tmp_path / "m.onnx")
    done = hone("quantize", source, "-p", "dynamic", "--exclude-nodes", "exact", status=1)
    assert "would grow from" in done.stdout and list(tmp_path.iterdir()) == [source]
