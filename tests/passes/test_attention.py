"""Attention in every combination of layout, mask and target, under masks that hide whole rows."""

import itertools

import numpy as np
import onnx
import pytest
from support import hone_json, nodes, normal, parse, save, session

HEADS, SIZE = 4, 2
LOWEST = float(np.finfo(np.float32).min)

# Each makes `scores` from q, k [B, rows, heads * 2], and `y` from `weights` and v.
SPLIT = """
    q4 = Reshape(q, split)  qt = Transpose<perm = [0, 2, 1, 3]>(q4)
    k4 = Reshape(k, split)  kh = Transpose<perm = [0, 2, 1, 3]>(k4)
    v4 = Reshape(v, split)  vh = Transpose<perm = [0, 2, 1, 3]>(v4)
"""
JOIN = "back = Transpose<perm = [0, 2, 1, 3]>(mixed)  y = Reshape(back, joined)"


def product(key, value):
    return (
        f"kt = Transpose<perm = [0, 1, 3, 2]>({key})  scores = MatMul(qt, kt)",
        f"mixed = MatMul(weights, {value})  {JOIN}",
    )


def repeated(name):
    return f"""{name}5 = Unsqueeze({name}, two)  {name}x = Expand({name}5, twice)
               {name}r = Reshape({name}x, all_heads)"""


CACHE = "kc = Concat<axis = 2>(past_k, kh)  vc = Concat<axis = 2>(past_v, vh)"
# name: (key heads, text before the product, text of the product, text after the Softmax)
LAYOUTS = {
    "plain": (4, "", *product("kh", "vh")),
    "one_key_head": (1, "", *product("kh", "vh")),
    "grouped": (2, repeated("kh") + repeated("vh"), *product("khr", "vhr")),
    "cached": (4, CACHE, *product("kc", "vc")),
    "grouped_and_cached": (2, CACHE + repeated("kc") + repeated("vc"), *product("kcr", "vcr")),
    "heads_in_the_batch": (
        4,
        """rows = Shape<start = 1, end = 2>(q)  columns = Shape<start = 1, end = 2>(k)
           q_shape = Concat<axis = 0>(rest, rows, two)
           k_shape = Concat<axis = 0>(rest, columns, two)
           by_head = Concat<axis = 0>(rest, four, rows, columns)
           flat = Concat<axis = 0>(rest, rows, columns)
           out = Concat<axis = 0>(rest, four, rows, two)
           q3 = Reshape(qt, q_shape)  k3 = Reshape(kh, k_shape)  v3 = Reshape(vh, k_shape)""",
        """kt = Transpose<perm = [0, 2, 1]>(k3)  flat_scores = MatMul(q3, kt)
           scores = Reshape(flat_scores, by_head)""",
        f"w3 = Reshape(weights, flat)  m3 = MatMul(w3, v3)  mixed = Reshape(m3, out)  {JOIN}",
    ),
    "einsum": (
        4,
        "",
        'scores = Einsum<equation = "bqhd,bkhd->bhqk">(q4, k4)',
        'back = Einsum<equation = "bhqk,bkhd->bqhd">(weights, v4)  y = Reshape(back, joined)',
    ),
}

# Each makes `weights` from `scores`, `keep` [B, 1, 1, keys] and `causal` [rows, keys].
SOFTMAX = "weights = Softmax(masked)"
MASKS = {
    "none": f"masked = Div(scores, root)  {SOFTMAX}",
    "added": f"""pad = Where(keep, zero, lowest)  scaled = Mul(root, scores)
                 masked = Add(pad, scaled)  {SOFTMAX}""",
    "scaled_after_a_bias": f"biased = Sub(scores, bias)  masked = Div(biased, root)  {SOFTMAX}",
    "shallow_fill": f"hide = Not(keep)  masked = Where(hide, shallow, scores)  {SOFTMAX}",
    "causal_then_padding": f"""chosen = Where(causal, scores, lowest)
                               pad = Where(keep, zero, lowest)
                               masked = Add(chosen, pad)  {SOFTMAX}""",
    "clamped": f"""a = Where(causal, zero, lowest)  b = Where(keep, zero, lowest)  pad = Add(a, b)
                   deep = Add(scores, pad)  masked = Max(deep, lowest)  {SOFTMAX}""",
    "guarded": """both = And(keep, causal)  pad = Where(both, zero, infinite)
                  masked = Add(scores, pad)  raw = Softmax(masked)
                  broken = IsNaN(raw)  weights = Where(broken, zero, raw)""",
}

TARGETS = {"MultiHeadAttention": ("--ep", "cpu"), "Attention": ("--opset", 23)}


def model_of(layout, mask):
    shared, before, scores, after = LAYOUTS[layout]
    keys, width = "K" if "cached" in layout else "T", shared * SIZE
    past = f"float[B, {shared}, P, 2]"
    text = f"""g (float[B, S, 8] q, float[B, T, {width}] k, float[B, T, {width}] v, {past} past_k,
                  {past} past_v, bool[B, 1, 1, {keys}] keep, bool[S, {keys}] causal,
                  float[{HEADS}, S, {keys}] bias) => (float[B, S, 8] y)
        {{ {SPLIT} {before} {scores} {MASKS[mask]} {after} }}"""
    sizes = {"split": [0, 0, -1, 2], "joined": [0, 0, 8], "two": [2], "four": [4], "rest": [-1]}
    sizes |= {"twice": [1, 1, 2, 1, 1], "all_heads": [0, 4, -1, 2]}
    numbers = {"root": 1.5, "zero": 0, "lowest": LOWEST, "shallow": -1e9, "infinite": -np.inf}
    return parse(
        text,
        **{name: np.array(value, np.int64) for name, value in sizes.items()},
        **{name: np.array(value, np.float32) for name, value in numbers.items()},
    )


def feed_of(layout, rows, past):
    """Sample 0 is padded on the left, sample 1 on the right, and sample 2 is all padding."""
    shared = LAYOUTS[layout][0]
    past = past if "cached" in layout else 0
    keys = past + rows
    place = np.arange(keys)
    keep = np.stack([place >= keys - 1, place < 2, place < 0])
    return {
        "q": normal(3, rows, 8, seed=1),
        "k": normal(3, rows, shared * SIZE, seed=2),
        "v": normal(3, rows, shared * SIZE, seed=3),
        "past_k": normal(3, shared, past, SIZE, seed=4),
        "past_v": normal(3, shared, past, SIZE, seed=5),
        "keep": keep[:, None, None],
        "causal": place <= np.arange(rows)[:, None] + past,
        "bias": normal(HEADS, rows, keys, seed=6),
    }


@pytest.mark.parametrize("operator", TARGETS)
@pytest.mark.parametrize(("layout", "mask"), list(itertools.product(LAYOUTS, MASKS)))
def test_attention_is_fused_and_right_for_any_mask(tmp_path, layout, mask, operator):
    model, out = model_of(layout, mask), tmp_path / "out.onnx"
    source = save(model, tmp_path / "in.onnx")
    hone_json("optimize", source, "-o", out, "--no-verify", *TARGETS[operator])
    fused = onnx.load(out)
    onnx.checker.check_model(fused, full_check=True)
    ops = [node.op_type for node in nodes(fused.graph)]
    assert ops.count(operator) == 1 and not {"Softmax", "MatMul", "Einsum"} & set(ops)

    before, after = session(model), session(fused)
    for rows, past in ((5, 2), (1, 3), (3, 0)):
        feed = feed_of(layout, rows, past)
        np.testing.assert_allclose(after.run(None, feed)[0], before.run(None, feed)[0], atol=1e-5)
