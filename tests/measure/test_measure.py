"""Comparing outputs and timing sessions, with NumPy as the oracle."""

import numpy as np
import pytest
from support import cosine, normal, parse
from support.bench import RUNTIME, run_jobs, succeeded

SIGNAL = normal(6, 1500) + 3  # rows longer than a block, and with a mean
NOISY = SIGNAL + normal(6, 1500, seed=1, scale=0.3)
FILLED = np.where(SIGNAL > 3, SIGNAL, np.finfo(np.float32).min)
SPECIAL = np.float32([1, np.nan, np.inf, -np.inf])


def giving(array, name="y"):
    model = parse(f"g () => (float[] {name}) {{ {name} = Identity(k) }}", k=array)
    model.graph.output[0].type.tensor_type.elem_type = model.graph.initializer[0].data_type
    return model


def attention(scale=0.25, low=-1e4, reordered=False):
    """One block with small weights, as in a fresh BERT, where a fault shows least."""
    scores = (
        "k2 = Mul(kt, scale) s = MatMul(q, k2)"
        if reordered
        else "r = MatMul(q, kt) s = Mul(r, scale)"
    )
    return parse(
        f"""g (int64[b, n] i, int64[b, n] m) => (float[b, n, 64] y) {{
            x = Gather(table, i)
            q = MatMul(x, wq)
            k = MatMul(x, wk)
            v = MatMul(x, wv)
            kt = Transpose <perm = [0, 2, 1]> (k)
            {scores}
            real = Cast <to = 1> (m)
            row = Unsqueeze(real, second)
            hidden = Sub(one, row)
            bias = Mul(hidden, low)
            biased = Add(s, bias)
            p = Softmax(biased)
            mixed = MatMul(p, v)
            out = MatMul(mixed, wo)
            y = Add(x, out)
        }}""",
        table=normal(100, 64),
        **{f"w{n}": normal(64, 64, seed=ord(n), scale=0.02) for n in "qkvo"},
        scale=np.float32(scale),
        low=np.float32(low),
        one=np.float32(1),
        second=np.array([1]),
    )


def through_float16(factor):
    text = """g (float[9] x) => (float[9] y) {
        h = Cast <to = 10> (x)
        f = Cast <to = 1> (h)
        y = Mul(f, k)
    }"""
    return parse(text, k=np.float32(factor))


def zipped(labels, factor=1):
    text = f"""g (float[n, 2] x) => (seq(map(int64, float)) y) {{
        p = Mul(x, k)
        y = ai.onnx.ml.ZipMap <classlabels_int64s = {labels}> (p)
    }}"""
    return parse(text, k=np.float32(factor))


EQUIVALENT = {
    "same": (giving(SIGNAL), giving(SIGNAL)),
    "rounded": (giving(SIGNAL), giving(SIGNAL + normal(6, 1500, seed=2, scale=2e-5))),
    "reordered": (attention(0.3), attention(0.3, reordered=True)),
    "half": (giving(SIGNAL.astype(np.float16)), giving((SIGNAL * 1.002).astype(np.float16))),
    "half inside": (through_float16(1), through_float16(1.002)),
    "special": (giving(SPECIAL), giving(SPECIAL)),
    "empty": (giving(SIGNAL[:0]), giving(SIGNAL[:0])),
    "maps": (zipped([1, 2]), zipped([1, 2])),
    "random": (
        parse("g (float[9] x) => (float[9] y) { y = RandomNormalLike(x) }"),
        parse("g (float[9] x) => (float[9] y) { n = Neg(x) y = RandomNormalLike(n) }"),
    ),
}

# The third is the mismatch, if there is one.
DIFFERENT = {
    "noisy": (giving(SIGNAL), giving(NOISY), None),
    "scaled": (giving(SIGNAL), giving(SIGNAL * 1.2), None),
    "tiny": (giving(SIGNAL * 1e-12), giving(NOISY * 1e-12), None),
    "among fillers": (giving(FILLED), giving(FILLED + np.float32(0.01)), None),
    "no scale": (attention(), attention(scale=1), None),
    "no mask": (attention(), attention(low=0), None),
    "integers": (
        giving(np.array([1, 2, 3, 1 << 60])),
        giving(np.array([1, 5, 3, (1 << 60) + 1])),
        None,
    ),
    "strings": (giving(np.array(["a", "b"], object)), giving(np.array(["a", "c"], object)), None),
    "map values": (zipped([1, 2]), zipped([1, 2], factor=2), None),
    "map keys": (zipped([1, 2]), zipped([1, 3]), "other keys"),
    "shape": (giving(SIGNAL), giving(SIGNAL.T), "float[6,1500] became float[1500,6]"),
    "type": (giving(SPECIAL), giving(SPECIAL.astype(float)), "float[4] became double[4]"),
    "nan": (giving(SPECIAL), giving(np.float32([1, 0, np.inf, np.inf])), "2 of 4"),
    "renamed": (giving(SIGNAL), giving(SIGNAL, "z"), "no output of that name"),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    jobs = {
        name: {"do": "compare", "model": pair[0], "other": pair[1]}
        for name, pair in (EQUIVALENT | DIFFERENT).items()
    }
    jobs["close"] = jobs["noisy"] | {"other": giving(SIGNAL + (NOISY - SIGNAL) / 10)}
    jobs["unfit"] = jobs["no mask"] | {"other": through_float16(1)}
    timed = {"do": "time", "model": attention(), "other": attention(reordered=True)}
    jobs["counted"] = timed | {"warmup": 3, "iterations": 7}
    jobs["cold"] = timed | {"warmup": 0, "iterations": 1}
    jobs["hurried"] = timed | {"warmup": -1, "budget": 1e-9}
    return run_jobs(tmp_path_factory.mktemp("measure"), jobs)


def only_output(result):
    (difference,) = succeeded(result).differences
    return difference


@pytest.mark.parametrize("name", EQUIVALENT)
def test_rounding_is_equivalent(results, name):
    assert only_output(results[name])["mismatch"] is None
    assert results[name].equivalent and results[name].meets_99


@pytest.mark.parametrize("name", DIFFERENT)
def test_faults_are_not(results, name):
    found, expected = only_output(results[name])["mismatch"], DIFFERENT[name][2]
    assert not results[name].equivalent
    assert (expected in found and not results[name].meets_99) if expected else found is None


def test_figures_are_numpys(results):
    a, b = SIGNAL.astype(float), NOISY.astype(float)
    centered = cosine(a - a.mean(1, keepdims=True), b - b.mean(1, keepdims=True))
    assert centered < 0.99 < cosine(a, b)
    expected = {
        "max_error": np.abs(a - b).max(),
        "mean_error": np.abs(a - b).mean(),
        "cosine": centered,
        "norm_ratio": np.linalg.norm(b) / np.linalg.norm(a),
        "sqnr": 20 * np.log10(np.linalg.norm(a) / np.linalg.norm(a - b)),
        "top1": np.mean(a.argmax(1) == b.argmax(1)),
        "equal_share": np.mean(a == b),
    }
    found = only_output(results["noisy"])
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-9)
    integers = only_output(results["integers"])
    assert (integers["equal_share"], integers["max_error"]) == (0.5, 3)
    assert only_output(results["strings"])["cosine"] == 0.5


def test_a_budget_binds_direction_and_norm(results):
    assert results["close"].meets_99 and not results["noisy"].meets_99
    assert only_output(results["scaled"])["cosine"] == pytest.approx(1)
    assert not results["scaled"].meets_99


def test_a_candidate_that_does_not_run_is_an_error(results):
    assert results["unfit"].status == RUNTIME and "cannot run the model" in results["unfit"].error


@pytest.mark.parametrize(
    ("name", "warmup", "iterations"), [("counted", 3, 7), ("cold", 0, 1), ("hurried", 1, 6)]
)
def test_timing_runs_as_often_as_asked(results, name, warmup, iterations):
    first, second = succeeded(results[name]).timings
    for timing in (first, second):
        assert (timing["warmup"], len(timing["runs"])) == (warmup, iterations)
        assert timing["p90"] == pytest.approx(np.percentile(timing["runs"], 90))
        assert timing["throughput"] == pytest.approx(1 / np.mean(timing["runs"]))
    assert second["speedup"] == pytest.approx(np.median(np.divide(first["runs"], second["runs"])))
    assert name != "cold" or first["runs"] == [first["first_run"]]
