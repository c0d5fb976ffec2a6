"""No output is rounded with one scale across unlike quantities."""

import json

import numpy as np
import onnx
import pytest
from support import normal, parse, session
from support.qdq import FLOAT_LAYERS, Quantized

PIXELS = np.float32([640, 640, 640, 640, 1])
OFFSETS = np.float32([1000, 0, -300, 0, 0])
NPU = ["--ep", "qnn"]
SEEN, UNSEEN = ({"x": normal(32, 8, 6, 6, seed=seed)} for seed in (1, 2))


def model_of(tail, width=8, gains=1, offsets=0, **more):
    """A layer `width` wide before `tail`, which reads h and has w and b for a head."""
    text = f"""g (float[N,8,6,6] x) => (float[N,5,?,?] y) {{
        p = Conv<pads = [2,2,2,2]>(x, first)  h = Relu(p)  {tail}
    }}"""
    w = normal(5, width, 1, 1, seed=3, scale=width**-0.5) * np.reshape(gains, (-1, 1, 1, 1))
    weights = {"first": normal(width, 8, 5, 5, scale=0.1), "w": w.astype(np.float32)}
    return parse(text, b=np.zeros(5, np.float32) + offsets, **weights | more)


def heavy(tail, gains=1, offsets=0, **more):
    w = normal(5, 8, 3, 3, seed=3, scale=0.1) * np.reshape(gains, (-1, 1, 1, 1))
    return model_of(tail, offsets=offsets, **{"w": w.astype(np.float32)} | more)


def worst_column(q):
    """The largest error of an entry of axis 1, against that entry's own deviation."""
    want = session(q.original).run(None, UNSEEN)[0]
    others = (0, *range(2, want.ndim))
    # Signed weights for an accelerator keep their full range, which may saturate on this CPU.
    kernels = [False] if "vitisai" in q.flags or "openvino" in q.flags else [False, True]
    results = [session(q.model, fused).run(None, UNSEEN)[0] for fused in kernels]
    return max((np.sqrt(((y - want) ** 2).mean(others)) / want.std(others)).max() for y in results)


def test_a_light_head_gives_floats_and_keeps_small_weights(tmp_path):
    model = model_of("[head] y = Conv(h, w, b)", gains=PIXELS, offsets=OFFSETS)
    q = Quantized(tmp_path, model, SEEN)
    assert q.producers["y"].name == "head" and q.operand("head", 1)[0].dtype == np.int8
    assert q.fused_ops()["QLinearConv"] == 1 and worst_column(q) < 0.04


def test_an_output_that_a_later_layer_reads_is_a_head_too(tmp_path):
    model = heavy("y = Conv(h, w, b)  z = Conv(y, next)", offsets=OFFSETS, next=normal(2, 5, 1, 1))
    model.graph.output.append(onnx.helper.make_tensor_value_info("z", 1, [None] * 4))
    q = Quantized(tmp_path, model, SEEN)
    assert worst_column(q) < 0.09


def test_a_head_of_many_channels_with_an_offset_is_rescaled_before_an_add(tmp_path):
    text = """g (float[N,8,6,6] x) => (float[N,40,6,6] y)
        { p = Conv(x, v, b)  q = Conv(x, w)  y = Add(p, q) }"""
    b = np.where(np.arange(40) < 4, 1000, 0).astype(np.float32)
    model = parse(text, v=normal(40, 8, 1, 1), w=normal(40, 8, 1, 1, seed=1), b=b)
    assert worst_column(Quantized(tmp_path, model, SEEN, "--no-optimize")) < 0.09


def test_a_light_head_can_detect_what_no_sample_showed(tmp_path):
    """The features are as strong as in calibration, but for the first time all at once."""
    text = """g (float[N,64,1,1] x) => (float[N,1,1,1] y) {
        h = Conv(x, same)  logit = Conv(h, w, b)  y = Sigmoid(logit)
    }"""
    same, w = np.eye(64, dtype=np.float32)[..., None, None], np.ones((1, 64, 1, 1), np.float32)
    q = Quantized(tmp_path, parse(text, same=same, w=w, b=np.float32([-8])), {"x": same})
    assert session(q.model, True).run(None, {"x": w})[0] > 0.99


@pytest.mark.parametrize("flags", [[], NPU, ["--no-per-channel"], ["--ep", "vitisai"]])
@pytest.mark.parametrize(("gains", "offsets"), [(PIXELS, 0), (1, OFFSETS), (1, 5000)])
def test_a_heavy_head_gets_a_scale_for_each_channel(tmp_path, flags, gains, offsets):
    q = Quantized(tmp_path, heavy("y = Conv(h, w, b)", gains, offsets), SEEN, *flags)
    assert q.fused_ops()["QLinearConv"] == 2 and worst_column(q) < 0.09


@pytest.mark.parametrize("flags", [[], NPU])
def test_a_heavy_head_with_like_channels_is_left_alone(tmp_path, flags):
    q = Quantized(tmp_path, heavy("y = Conv(h, w, b)"), SEEN, *flags)
    assert q.fused_ops()["QLinearConv"] == 2 and q.producers["y"].op_type == "DequantizeLinear"


TAILS = {
    "scaled": "c = Conv(h, w, b)  m = Mul(c, pixels)  y = Transpose<perm = [0,1,3,2]>(m)",
    "shifted": "c = Conv(h, w, b)  y = Add(c, offsets_after)",
    "joined": """c = Conv(h, w, b)  boxes, logit = Split<axis = 1>(c, parts)
        big = Mul(boxes, four)  score = Sigmoid(logit)  y = Concat<axis = 1>(big, score)""",
    "clamped": "c = Conv(h, unlike, b)  r = Relu(c)  y = Transpose<perm = [0,1,3,2]>(r)",
    "transposed": "y = ConvTranspose(h, turned, offsets_in)",
    "shared": "c = Conv(h, unlike, b)  d = Conv(h, unlike)  y = Concat<axis = 2>(c, d)",
}


def with_tail(name):
    unlike = normal(5, 8, 3, 3, scale=0.1) * PIXELS.reshape(5, 1, 1, 1)
    constants = {
        "pixels": PIXELS.reshape(5, 1, 1),
        "offsets_after": OFFSETS.reshape(5, 1, 1),
        "offsets_in": OFFSETS,
        "parts": np.int64([4, 1]),
        "four": np.float32(4),
        "unlike": unlike,
        "turned": normal(8, 5, 3, 3),
    }
    return heavy(TAILS[name], **{k: v for k, v in constants.items() if k in TAILS[name]})


@pytest.mark.parametrize("flags", [[], ["--ep", "openvino", "--device", "npu"], NPU])
@pytest.mark.parametrize("tail", TAILS)
def test_tails(tmp_path, tail, flags):
    assert worst_column(Quantized(tmp_path, with_tail(tail), SEEN, *flags)) < 0.12


def test_an_npu_does_not_round_the_result_of_an_excluded_head(tmp_path):
    q = Quantized(tmp_path, with_tail("clamped"), SEEN, *NPU, "--exclude-nodes", "c")
    assert q.producers["y"].op_type == "Transpose" and worst_column(q) < 0.05


@pytest.mark.parametrize("flags", [[], NPU, ["--no-per-channel"]])
@pytest.mark.parametrize("head", ["y = Gemm(f, w, b)", "m = MatMul(f, w)  y = Add(m, b)"])
def test_products(tmp_path, head, flags):
    text = f"g (float[N,8,6,6] x) => (float[N,5] y) {{ f = Flatten(x)  {head} }}"
    model = parse(text, w=normal(288, 5, scale=0.06) * PIXELS, b=OFFSETS)
    q = Quantized(tmp_path, model, SEEN, *flags)
    assert worst_column(q) < 0.12 and (flags == NPU or not FLOAT_LAYERS & set(q.fused_ops()))


def test_statistics_without_the_channels_of_a_head_still_serve(tmp_path):
    model, saved = heavy("[head] y = Conv(h, w, b)", PIXELS), tmp_path / "statistics.json"
    Quantized(tmp_path, model, SEEN, "--calibration-save", saved)
    statistics = json.loads(saved.read_text())
    (result,) = (value for value in statistics["values"] if value["name"] == "y")
    assert result["channels"]
    result["channels"] = []
    saved.write_text(json.dumps(statistics))
    q = Quantized(tmp_path, model, SEEN, "--calibration-load", saved)
    assert q.producers["y"].name == "head" and worst_column(q) < 0.05
