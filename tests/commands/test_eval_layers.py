"""`hone eval --per-layer`, and providers."""

import json

import numpy as np
import onnxruntime as ort
import pytest
from support import driver, hone, hone_json, normal, parse, save

X, A, B = normal(5, 16), normal(16, 16, seed=1), normal(16, 16, seed=2)
CHAIN = """g (float[N,16] x) => (float[N,16] y) {
    first = MatMul (x, a)
    active = Relu (first)
    list = SequenceConstruct (active)
    [culprit] second = MatMul (active, b)
    y = Tanh (second)
}"""


def words_for(tmp_path, model, reference=None, x=X):
    np.save(tmp_path / "x.npy", x)
    words = ["eval", save(model, tmp_path / "m.onnx"), "--per-layer", "--input-data"]
    reference = save(reference or parse(CHAIN, a=A, b=B), tmp_path / "r.onnx")
    return [*words, tmp_path / "x.npy", "--reference", reference]


def test_the_first_layer_that_parts_is_named(tmp_path):
    words = words_for(tmp_path, parse(CHAIN, a=A * np.float32(1.001), b=B.T.copy()))
    found = hone_json(*words, status=1)["per_layer"]
    assert [layer["name"] for layer in found["layers"]] == ["first", "active", "second", "y"]
    assert (found["first_different"], found["first_beyond_budget"]) == ("first", "second")
    active = np.maximum(X @ A, 0)
    error = np.abs(1.001 * active @ B.T - active @ B)
    assert found["layers"][2]["max_error"] == pytest.approx(error.max(), rel=1e-4)
    assert "at 'second', from MatMul 'culprit'" in hone(*words, status=1).stdout


def test_values_count_as_they_leave_a_quantized_pair(tmp_path):
    text = """g (float[N,16] x) => (float[N,16] y) <float step = {0.01}, uint8 zero = {0}> {
        active = MatMul (x, a)
        codes = QuantizeLinear (active, step, zero)
        rounded = DequantizeLinear (codes, step, zero)
        second = MatMul (rounded, b)
        y = Tanh (second)
    }"""
    found = hone_json(*words_for(tmp_path, parse(text, a=A, b=B)), status=1)["per_layer"]
    assert found["first_beyond_budget"] == "active"
    assert found["layers"][0]["max_error"] == pytest.approx((X @ A).max() - 2.55, rel=1e-4)


def test_what_an_activation_would_cut_off_is_no_parting(tmp_path):
    text = CHAIN.replace("y) {", "y) <float step = {0.1}, uint8 zero = {0}> {").replace(
        "first = MatMul (x, a)",
        "raw = MatMul (x, a) codes = QuantizeLinear (raw, step, zero) "
        "first = DequantizeLinear (codes, step, zero)",
    )
    found = hone_json(*words_for(tmp_path, parse(text, a=A, b=B)), "--min-cosine", 0.99)[
        "per_layer"
    ]
    assert found["first_different"] == "active" and found["first_beyond_budget"] is None


def test_other_types_and_shapes(tmp_path):
    text = """g (float[N,16] x) => (float[N,16] y) {
        full = MatMul (x, a)
        first = Cast <to = 10> (full)
        active = Transpose (full)
        y = Cast <to = 1> (first)
    }"""
    layers = hone_json(*words_for(tmp_path, parse(text, a=A)), status=1)["per_layer"]["layers"]
    assert 0 < layers[0]["max_error"] < 0.01
    assert layers[1]["mismatch"] == "float[1,16] became float[16,1]"


def test_large_values_are_thinned_without_missing_a_channel(tmp_path):
    def chain(gain):
        steps = [f"v{i + 1} = Neg (v{i})" for i in range(600)]
        steps[300] = "v301 = Mul (v300, gain)"
        text = f"g (float[1,64,2,500] v0) => (float[1,64,2,500] v600) {{ {' '.join(steps)} }}"
        return parse(text, gain=np.array([[1], [gain]], np.float32))

    words = words_for(tmp_path, chain(-1), chain(1), normal(1, 64, 2, 500))
    found = hone_json(*words, status=1)["per_layer"]
    assert found["first_different"] == "v301" and found["layers"][300]["thinned"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--reference-ep cpu --ep qnn", "built without QNNExecutionProvider. It has"),
        ("--reference-ep CUDA", "built without CUDAExecutionProvider"),
        ("--reference-ep cpu --ep-options a=b", "takes no --ep-options"),
        ("--reference-ep cpu --ep-options a", "a key and a value"),
    ],
)
def test_a_provider_is_never_replaced_by_the_cpu(tmp_path, flags, message):
    model = save(parse(CHAIN, a=A, b=B), tmp_path / "m.onnx")
    assert message in hone("eval", model, *flags.split(), status=2).stderr


def test_a_provider_that_takes_no_node_is_an_error(tmp_path):
    """The stock wheel has one such: it only lends its name to operators of its own."""
    idle = "AzureExecutionProvider"
    assert idle in ort.get_available_providers()
    model = save(parse(CHAIN, a=A, b=B), tmp_path / "m.onnx")
    job = {"do": "run", "model": str(model), "provider": idle}
    (tmp_path / "job.json").write_text(json.dumps([job]))
    (result,) = json.loads(driver("bench", tmp_path / "job.json").stdout)
    assert "takes none of the model's nodes" in result["error"]
    assert hone_json("eval", model, "--reference-ep", "cpu")["comparison"]["max_error"] == 0
