"""Generated inputs run, and can tell a right model from a wrong one. Names give nothing away."""

import numpy as np
import pytest
from support import ints, normal, parse
from support.bench import ARGUMENT, DATA, run_jobs, shapes, succeeded

TEXT = parse(
    """g (int64[b, s] p, int32[b, s] q, int64[b, s] r) => (float[b, s, 4] y, float[b, 1, s] z) {
        flat = Reshape(p, everything)
        words = Gather(table, flat)
        wide = Cast <to = 7> (q)
        kinds = Gather(two, wide)
        y = Identity(kinds)
        lifted = Unsqueeze(r, second)
        real = Cast <to = 1> (lifted)
        hidden = Sub(one, real)
        z = Mul(hidden, low)
    }""",
    table=normal(500, 4),
    two=normal(2, 4),
    everything=ints(-1),
    second=ints(1),
    one=np.float32(1),
    low=np.float32(-1e4),
)

CACHE = """g (float[b, new, 4] x, float[b, old, 4] kept, float[b, NAME] m) => (float[b, ?, 4] y) {
    all = Concat <axis = 1> (kept, x)
    column = Unsqueeze(m, last)
    y = Mul(all, column)
}"""


def cached(name):
    model = parse(CACHE, last=ints(2))
    model.graph.input[2].type.tensor_type.shape.dim[1].dim_param = name
    return model


def strided(layers, rank):
    steps = " ".join(
        f"v{i + 1} = Conv <strides = {[3] * rank}> (v{i}, {'w' if i else 'first'})"
        for i in range(layers)
    )
    axes = "n, c, h, w" if rank == 2 else "n, 1, t"
    return parse(
        f"g (float[{axes}] v0) => (float[] v{layers}) {{ {steps} }}",
        first=normal(2, 5 if rank == 2 else 1, *[3] * rank),
        w=normal(2, 2, *[3] * rank),
    )


MODELS = {
    "text": TEXT,
    "sum": cached("whatever"),
    "sum named wrongly": cached("old + 1"),
    "image": strided(4, rank=2),
    "audio": strided(8, rank=1),
    "skip connection": parse(
        """g (float[1, 1, h, w] x) => (float[] y) {
            small = MaxPool <kernel_shape = [7, 7], strides = [7, 7]> (x)
            back = ConvTranspose <strides = [7, 7]> (small, k)
            y = Add(x, back)
        }""",
        k=normal(1, 1, 7, 7),
    ),
    "flattened": parse(
        """g (float[n, 3, h, w] x) => (float[] y) { f = Flatten(x) y = MatMul(f, k) }""",
        k=normal(3 * 20 * 20, 2),
    ),
    "last column": parse(
        "g (float[2, n] x) => (float[] y) { last = Slice(x, from, to, axis) y = Sub(x, last) }",
        **{"from": ints(-1), "to": ints(1 << 62), "axis": ints(1)},
    ),
    "renamed axes": parse("g (float[a, b] x, float[c, d] z) => (float[] y) { y = Add(x, z) }"),
    "unnamed axes": parse("g (float[?, ?] x, float[?, ?] z) => (float[] y) { y = Add(x, z) }"),
    "free axes": parse("g (float[a, b, c] x) => (float[] y) { y = Relu(x) }"),
    "shifted": parse(
        "g (int64[4, 50] i) => (float[] y) { j = Sub(i, k) y = Gather(t, j) }",
        k=np.int64(100),
        t=normal(6),
    ),
    "padded ids": parse(
        "g (int64[b, s] i) => (float[] y, bool[] z) { y = Gather(t, i) z = Equal(i, pad) }",
        t=normal(90),
        pad=np.int64(1),
    ),
    "in a function": parse(
        """g (int64[40] i) => (float[] y) { y = local.Look(t, i) }
        <domain: "local", opset_import: ["" : 17]> Look (a, b) => (c) { c = Gather(a, b) }""",
        t=normal(30),
    ),
    "in branches": parse(
        """g (int64[40] i, bool c, bool d) => (float[] y, bool z) {
            y = If(c) <then_branch = p () => (float[] u) { u = Gather(long, i) },
                       else_branch = q () => (float[] v) { v = Gather(short, i) }>
            z = Not(d)
        }""",
        long=normal(99),
        short=normal(20),
    ),
    "lengths": parse(
        """g (float[b, s] x, int64[b] n) => (bool[] y) {
            shape = Shape(x)
            size = Gather(shape, one)
            steps = Range(zero, size, one)
            column = Unsqueeze(n, second)
            y = Less(steps, column)
        }""",
        zero=np.int64(0),
        one=np.int64(1),
        second=ints(1),
    ),
    "controls": parse(
        """g (float[4, 6] x, int64[2] to, int64[1] along, int64[2] times, int64[1] k, float rate)
              => (float[] a, float[] b, float[] c, float[] d, float[] e) {
            a = Reshape(x, to)
            b = ReduceSum(x, along)
            c = Tile(x, times)
            d, where = TopK(x, k)
            e = Div(x, rate)
        }"""
    ),
    "parts": parse("g (float[7] x, int64[2] n) => (float[] a, float[] b) { a, b = Split(x, n) }"),
    "hiding mask": parse(
        "g (float[3, 8] x, bool[3, 8] h) => (float[] y) { y = Where(h, low, x) }",
        low=np.float32(-1e9),
    ),
    "categories": parse(
        """g (string[20] x) => (int64[20] y) {
            y = ai.onnx.ml.LabelEncoder <keys_strings = ["p", "q"], values_int64s = [5, 6]> (x)
        }"""
    ),
    # Inference cannot see through the detour, so only a failed run shows that n must be even.
    "hidden demand": parse(
        """g (float[1, n] x) => (float[] y) {
            kept = Equal(x, x)
            flags = Reshape(kept, flat)
            all = Compress(x, flags)
            y = Reshape(all, pairs)
        }""",
        flat=ints(-1),
        pairs=ints(-1, 2),
    ),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    jobs = {name: {"do": "run", "model": model} for name, model in MODELS.items()}
    huge = parse("g (float[100000, 100000] x) => (float[] y) { y = Relu(x) }")
    variations = {
        "again": {"model": TEXT},
        "reseeded": {"model": TEXT, "seed": 1},
        "many": {"model": TEXT, "count": 5},
        "fixed dim": {"model": TEXT, "dims": {"s": 4}},
        "fixed shape": {"model": TEXT, "shapes": {"q": [5, 6]}},
        "unknown dim": {"model": TEXT, "dims": {"nope": 4}},
        "timed text": {"model": TEXT, "for_timing": True},
        "timed image": {"model": MODELS["image"], "for_timing": True, "shapes_only": True},
        "timed audio": {"model": MODELS["audio"], "for_timing": True, "shapes_only": True},
        "huge": {"model": huge},
    }
    jobs |= {name: {"do": "samples", **job} for name, job in variations.items()}
    # What is generated before any run shows what was worked out, rather than found by trying.
    jobs |= {("first", name): {"do": "samples", "model": model} for name, model in MODELS.items()}
    return run_jobs(tmp_path_factory.mktemp("generated"), jobs)


def pooled(result, name):
    return np.concatenate([sample[name].ravel() for sample in succeeded(result).inputs])


@pytest.mark.parametrize("name", [name for name in MODELS if name != "hidden demand"])
def test_the_first_inputs_run(results, name):
    np.testing.assert_equal(succeeded(results[name]).inputs, results["first", name].inputs)


def test_other_sizes_are_tried_when_a_run_fails(results):
    assert [n % 2 for _, n in shapes(results["first", "hidden demand"], "x")] == [1, 1]
    (_, first), (_, second) = shapes(results["hidden demand"], "x")
    assert first % 2 == second % 2 == 0 and first != second


def test_indices_spread_over_their_table(results):
    assert (
        0 <= min(pooled(results["text"], "p")) < 100 < 400 < max(pooled(results["text"], "p")) < 500
    )
    assert set(pooled(results["text"], "q")) == {0, 1}
    assert set(pooled(results["shifted"], "i")) == set(range(100, 106))
    assert 20 < max(pooled(results["in a function"], "i")) < 30
    assert max(pooled(results["in branches"], "i")) == 19


def padding(rows):
    """How the rows of a mask are padded."""
    assert all(row.any() and np.count_nonzero(np.diff(row.astype(int))) <= 1 for row in rows)
    return {"none" if row.all() else "right" if row[0] else "left" for row in rows}


def test_masks_pad_on_either_side(results):
    every = {"none", "left", "right"}
    assert set(pooled(results["text"], "r")) == {0, 1}
    assert padding([row for s in results["text"].inputs for row in s["r"]]) == every
    assert padding([row != 1 for s in results["padded ids"].inputs for row in s["i"]]) == every
    assert padding(~results["hiding mask"].inputs[0]["h"]) == every


def test_each_symbol_has_its_own_size_and_two_of_them(results):
    first, second = shapes(results["free axes"], "x")
    assert len(set(first)) == len(set(second)) == 3 and min(first + second) > 1
    assert all(a != b for a, b in zip(first, second, strict=True))
    assert shapes(results["last column"], "x") == [(2, 7), (2, 13)]


@pytest.mark.parametrize("name", ["sum", "sum named wrongly"])
def test_a_mask_covers_past_and_present(results, name):
    for sample in succeeded(results[name]).inputs:
        assert sample["m"].shape[1] == sample["x"].shape[1] + sample["kept"].shape[1]
        assert sample["x"].shape[1] > 1


def test_sizes_survive_windows_and_fit_weights(results):
    assert all(min(sample["v4"].shape[2:]) > 1 for sample in results["image"].outputs)
    assert all(sample["v8"].shape[2] > 1 for sample in results["audio"].outputs)
    assert [shape[1:] for shape in shapes(results["flattened"], "x")] == [(3, 20, 20)] * 2


def test_lengths_fit_their_sequence(results):
    for sample in succeeded(results["lengths"]).inputs:
        assert 0 < sample["n"].min() < sample["n"].max() == sample["x"].shape[1]


def test_switches_take_every_combination(results):
    taken = {(bool(s["c"]), bool(s["d"])) for s in succeeded(results["in branches"]).inputs}
    assert len(taken) == 4


def test_controls_are_small_and_positive(results):
    assert set(pooled(results["controls"], "times")) <= {2, 3}
    assert min(pooled(results["controls"], "rate")) >= 0.5
    assert set(pooled(results["categories"], "x")) == {"p", "q"}


def test_the_seed_decides(results):
    np.testing.assert_equal(results["again"].inputs, results["text"].inputs)
    assert (pooled(results["reseeded"], "p") != pooled(results["text"], "p")).any()
    assert len({sample["p"].tobytes() for sample in results["many"].inputs}) == 5


def test_fixed_sizes_are_obeyed(results):
    assert shapes(results["fixed dim"], "r") == [(2, 4), (3, 4)]
    assert shapes(results["fixed shape"], "p") == [(5, 6)] * 2
    assert results["unknown dim"].status == ARGUMENT


def test_timing_gets_realistic_sizes(results):
    assert shapes(results["timed text"], "p") == [(1, 128)]
    assert pooled(results["timed text"], "r").all()
    assert shapes(results["timed image"], "v0") == [(1, 5, 224, 224)]
    assert shapes(results["timed audio"], "v0") == [(1, 1, 16000)]


def test_a_huge_input_is_refused(results):
    assert results["huge"].status == DATA and "'x'" in results["huge"].error
