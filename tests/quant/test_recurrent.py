"""The weights of LSTM, GRU and RNN in 8 bits."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import numpy_helper
from support import hone_json, local_function, normal, parse, save, session
from support.building import TIMING
from support.quantizing import counts, error, quantize, reasons, samples

GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}
WIDTH, HIDDEN = 65, 64
KERNEL = "DynamicQuantizeLSTM"


def weights(op="LSTM", ways=1, seed=0):
    """The rows differ in size, so that a scale in the wrong place shows."""
    rows = GATES[op] * HIDDEN
    sizes = np.random.default_rng(seed).uniform(0.01, 0.1, (ways, rows, 1)).astype(np.float32)
    return {
        "w": normal(ways, rows, WIDTH, seed=seed) * sizes,
        "r": normal(ways, rows, HIDDEN, seed=seed + 1) * sizes[:, ::-1],
    }


def layer(op="LSTM", batch="N", **changed):
    text = f"""g (float[S,{batch},{WIDTH}] x) => (float[S,1,{batch},{HIDDEN}] y) {{
        y = {op}<hidden_size = {HIDDEN}>(x, w, r) }}"""
    return parse(text, **weights(op) | changed)


def x_of(batch):
    return normal(6, batch, WIDTH, seed=5)


def share(out, model):
    return out.ByteSize() / model.ByteSize()


def left(folder, model, *flags):
    source = save(model, folder / "m.onnx")
    return reasons(hone_json("quantize", source, "--no-verify", *flags, status=1))


@pytest.mark.parametrize("op", GATES)
@pytest.mark.parametrize("precision", ["dynamic", "int8", "int4", "w8"])
def test_stored_weights_shrink_and_are_restored_at_load(tmp_path, op, precision):
    model = layer(op)
    found, out = quantize(tmp_path, model, precision=precision)
    assert [entry["op_type"] for entry in found["quantized"]] == [op] and not found["left"]
    assert share(out, model) < 0.3 and error(model, out, x=x_of(3)) < 0.015

    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "loaded.onnx")
    ort.InferenceSession(out.SerializeToString(), options)
    assert counts(onnx.load(tmp_path / "loaded.onnx")) == {op: 1}


@pytest.mark.parametrize("batch", ["N", 2])
def test_no_answer_depends_on_its_batch(tmp_path, batch):
    _, out = quantize(tmp_path, layer(batch=batch), "--no-verify")
    x, run = x_of(2), session(out, optimize=True).run
    loud = x * np.array([1, 100], np.float32)[:, None]
    first = [run(None, {"x": one})[0][:, :, 0] for one in (x, loud)]
    np.testing.assert_array_equal(*first)


@pytest.mark.parametrize(
    ("batch", "flags", "in_integers"),
    [
        (1, [], True),
        ("N", ["--dim", "N=1"], True),
        ("N", ["--activation-scale", "tensor"], True),
        ("N", [], False),
        (1, ["--ep", "cuda"], False),
    ],
)
def test_where_an_lstm_computes_in_integers(tmp_path, batch, flags, in_integers):
    model = layer(batch=batch)
    _, out = quantize(tmp_path, model, "--no-verify", *flags)
    assert counts(out)[KERNEL] == in_integers and counts(out)["LSTM"] != in_integers
    assert share(out, model) < 0.3 and error(model, out, x=x_of(1)) < 0.025


@pytest.mark.parametrize("flags", [[], ["--weight-type", "uint8"], ["--reduce-range"]])
@pytest.mark.parametrize(
    "attributes",
    [
        'direction = "bidirectional", clip = 0.5',
        'direction = "reverse", input_forget = 1',
        'activations = ["HardSigmoid", "Softsign", "Tanh"], activation_alpha = [0.4], '
        "activation_beta = [0.3]",
    ],
)
def test_the_kernel_keeps_every_input_and_attribute(tmp_path, attributes, flags):
    ways = 2 if "bidirectional" in attributes else 1
    state = f"float[{ways},3,{HIDDEN}]"
    text = f"""g (float[S,3,{WIDTH}] x, int32[3] lengths, {state} h0, {state} c0)
        => (float[S,{ways},3,{HIDDEN}] y, {state} h, {state} c) {{
        y, h, c = LSTM<hidden_size = {HIDDEN}, {attributes}>(x, w, r, b, lengths, h0, c0, p) }}"""
    more = {"b": normal(ways, 8 * HIDDEN, scale=0.3), "p": normal(ways, 3 * HIDDEN, scale=0.5)}
    model = parse(text, **weights(ways=ways), **more)
    _, out = quantize(tmp_path, model, "--no-verify", "--activation-scale", "tensor", *flags)
    assert counts(out) == {KERNEL: 1}
    states = {n: normal(ways, 3, HIDDEN, seed=i, scale=0.4) for i, n in enumerate(["h0", "c0"])}
    assert error(model, out, x=x_of(3), lengths=np.array([6, 2, 4], np.int32), **states) < 0.025

    codes = [numpy_helper.to_array(t) for t in out.graph.initializer if len(t.dims) == 3]
    assert [c.dtype for c in codes] == ["uint8" if "uint8" in flags else "int8"] * 2
    for c in codes if "--reduce-range" in flags else []:
        assert np.abs(c[:, :-1:2].astype(int) + c[:, 1::2]).max() <= 128


@pytest.mark.parametrize("batch", [1, 2])
def test_only_the_last_state_is_an_output(tmp_path, batch):
    model = layer(batch=batch)
    model.graph.node[0].output.insert(0, "")
    model.graph.output[0].CopyFrom(
        onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1, batch, HIDDEN])
    )
    _, out = quantize(tmp_path, model, "--no-verify")
    assert share(out, model) < 0.3 and error(model, out, x=x_of(batch)) < 0.025


def test_the_batch_first_layout_has_no_kernel(tmp_path):
    text = f"""g (float[1,1,{WIDTH}] x) => (float[1,1,1,{HIDDEN}] y) {{
        y = LSTM<hidden_size = {HIDDEN}, layout = 1>(x, w, r) }}"""
    _, out = quantize(tmp_path, parse(text, **weights()), "--no-verify")
    assert counts(out) == {"Cast": 2, "Mul": 2, "LSTM": 1}


def branches(first, second):
    text = f"""g (bool c, float[S,{first},{WIDTH}] x, float[S,{second},{WIDTH}] z)
        => (float[S,1,?,{HIDDEN}] y) {{
        y = If(c) <
            then_branch = a () => (float[S,1,?,{HIDDEN}] u) {{
                u = LSTM<hidden_size = {HIDDEN}>(x, w, r) }},
            else_branch = b () => (float[S,1,?,{HIDDEN}] v) {{
                v = LSTM<hidden_size = {HIDDEN}, direction = "reverse">(z, w, r) }}> }}"""
    return parse(text, **weights())


@pytest.mark.parametrize(("second", "kernels"), [(1, 2), (2, 0)])
def test_branches_store_shared_weights_once(tmp_path, second, kernels):
    model = branches(1, second)
    found, out = quantize(tmp_path, model, "--no-verify")
    assert len(found["quantized"]) == 2 and counts(out)[KERNEL] == kernels
    assert share(out, model) < 0.3
    for c in (True, False):
        assert error(model, out, c=np.array(c), x=x_of(1), z=x_of(second)) < 0.025


def test_a_weight_that_is_needed_in_float_is_not_stored_twice(tmp_path):
    assert left(tmp_path, branches(1, 1), "-p", "dynamic", "--exclude-nodes", "u") == {
        "u": "named in --exclude-nodes",
        "v": "another node needs its weights in float",
    }


@pytest.mark.parametrize("computes", ["float", "float16"])
def test_weights_in_float16(tmp_path, computes):
    casts = "a = Cast<to = 1>(w) b = Cast<to = 1>(r)" if computes == "float" else ""
    text = f"""g ({computes}[S,1,{WIDTH}] x) => ({computes}[S,1,1,{HIDDEN}] y) {{ {casts}
        y = LSTM<hidden_size = {HIDDEN}>(x, {"a, b" if casts else "w, r"}) }}"""
    model = parse(text, **{n: w.astype(np.float16) for n, w in weights().items()})
    found, out = quantize(tmp_path, model, "--no-verify")
    assert not found["left"] and share(out, model) < 0.6
    assert error(model, out, x=x_of(1).astype(np.float32 if casts else np.float16)) < 0.025


def test_what_stays_has_a_reason(tmp_path):
    infinite = weights()["r"]
    infinite[0, 3, 3] = np.inf
    text = "g (float[S,1,2] x) => (float[S,1,1,2] y) { y = RNN<hidden_size = 2>(x, w, r) }"
    called = f"""g (float[S,1,{WIDTH}] x) => (float[S,1,1,{HIDDEN}] z) {{ z = local.f(x, w, r) }}"""
    called += local_function(f"f (a, b, c) => (y) {{ y = LSTM<hidden_size = {HIDDEN}>(a, b, c) }}")
    for model, flags, reason in [
        (layer(r=infinite), ["-p", "dynamic"], "infinity"),
        (parse(text, w=normal(1, 2, 2), r=normal(1, 2, 2)), ["-p", "dynamic"], "too few"),
        (parse(called, **weights()), ["-p", "dynamic", "--no-optimize"], "local function"),
        (layer(), ["-p", "dynamic", "--op-types", "GRU,MatMul"], "--op-types"),
        (layer(), ["-p", "int8", "--ep", "qnn"], "compiler"),
        (layer(), ["-p", "int16"], "16-bit"),
        (quantize(tmp_path, layer(), "--no-verify")[1], ["-p", "dynamic"], "quantized already"),
    ]:
        assert reason in left(tmp_path, model, *flags)["y"]


def tagger():
    text = f"""g (float[N,6,{WIDTH}] x) => (float[6,1,N,32] y) {{
        t = Transpose<perm = [1, 0, 2]>(x)
        states = LSTM<hidden_size = {HIDDEN}>(t, w, r)
        y = MatMul(states, head) }}"""
    return parse(text, **weights(), head=normal(HIDDEN, 32))


@pytest.mark.parametrize("precision", ["dynamic", "int8"])
def test_op_types_can_name_a_recurrent_layer(tmp_path, precision):
    flags = samples(tmp_path, x=normal(8, 6, WIDTH))
    found, _ = quantize(tmp_path, tagger(), *flags, "--op-types", "lstm", precision=precision)
    assert [entry["node"] for entry in found["quantized"]] == ["states"]
    assert list(reasons(found)) == ["y"]


def test_a_budget_keeps_a_sensitive_layer_in_float(tmp_path):
    model, x = tagger(), normal(32, 6, WIDTH)
    w = weights()["w"]
    w[:, :, 0], x[:, :, 0] = 30, 0  # so the scale rounds away all the weights that count
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(w, "w"))
    data = samples(tmp_path, x=x)[:2]
    found, out = quantize(tmp_path, model, *data, "--min-cosine", 0.999)
    assert list(reasons(found)) == ["states"] and error(model, out, x=x) < 0.03


def test_a_build_for_size_shrinks_a_recurrent_model(tmp_path):
    text = f"""g (float[N,2,{WIDTH}] x) => (float[2,1,N,{HIDDEN}] y) {{
        t = Transpose<perm = [1, 0, 2]>(x)
        y = GRU<hidden_size = {HIDDEN}>(t, w, r) }}"""
    source = save(parse(text, **weights("GRU")), tmp_path / "m.onnx")
    data = samples(tmp_path, x=normal(32, 2, WIDTH))[:2]
    hone_json("build", source, "-o", tmp_path / "out", "--goal", "size", *data, *TIMING)
    assert (tmp_path / "out/model.onnx").stat().st_size < 0.3 * source.stat().st_size
