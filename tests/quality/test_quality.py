"""What each output is taken for, and the figures of the measures that judge it."""

import numpy as np
import pytest
from support import hone, hone_json, ints, normal, parse
from support.comparing import X, compare, log_softmax, reading, words

W = normal(16, 8)
NOISE = normal(16, 8, seed=2)


def head(tail, output="float[N,8]", w=W, **weights):
    text = f"g (float[N,16] x) => ({output} y) {{ z = MatMul(x, w) {tail} }}"
    return parse(text, w=w, **weights)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (head("y = Identity(z)"), "classes"),
        (head("y = Softmax(z)"), "classes"),
        (head("y = LogSoftmax(z)"), "classes"),
        (head("y = Sigmoid(z)", w=W * 3), "probabilities"),
        (head("y = LpNormalization(z)", "float[N,64]", normal(16, 64)), "embedding"),
        (head("y = Add(z, b)", "float[N,1]", W[:, :1], b=np.float32(290)), "quantity"),
        (head("y = ArgMax<axis=1>(z)", "int64[N,1]"), "decision"),
        (head("y = Greater(z, b)", "bool[N,8]", b=np.float32(0)), "decision"),
    ],
)
def test_the_kind_is_worked_out_and_named(tmp_path, model, kind):
    assert compare(tmp_path, model, model)["outputs"][0]["kind"] == kind
    assert f"y: {kind}" in hone(*words(tmp_path, model, model)).stdout


@pytest.mark.parametrize("tail", ["y = Identity(z)", "y = Softmax(z)", "y = LogSoftmax(z)"])
def test_class_scores_are_judged_by_their_divergence(tmp_path, tail):
    other = W + 0.1 * NOISE
    p, q = log_softmax(X @ W), log_softmax(X @ other)
    pair = head(tail), head(tail, w=other)
    found = compare(tmp_path, *pair, status=1)
    kl, changed = reading(found, "kl"), (p.argmax(1) != q.argmax(1)).sum()
    assert kl["value"] == pytest.approx((np.exp(p) * (p - q)).sum(1).mean(), rel=0.01)
    assert found["summary"].startswith(f"{changed} of 64 answers change")
    assert compare(tmp_path, *pair, "--max-kl", 1.01 * kl["value"])["within_budget"]
    compare(tmp_path, *pair, "--max-kl", f"{0.99 * kl['value']:e}", status=1)
    assert compare(tmp_path, *pair, "--min-cosine", 0.9)["budget"] == 0.9
    compare(tmp_path, *pair, "--max-kl", 1, "--max-changed", (changed - 0.5) / 64, status=1)


def test_an_offset_hides_no_error_of_a_quantity(tmp_path):
    def regressor(w):
        return head("y = Add(z, b)", "float[N,1]", w[:, :1], b=np.float32(2900))

    found = compare(tmp_path, regressor(W), regressor(-W), status=1)
    assert found["cosine"] > 0.9999
    assert reading(found, "rank-error")["value"] == pytest.approx(2, abs=0.01)
    z = X @ W[:, :1]
    wanted = np.sqrt(np.mean((2 * z) ** 2)) / z.std()
    assert reading(found, "quantity-error")["value"] == pytest.approx(wanted, rel=0.02)


def test_a_large_column_hides_no_error_of_a_small_one(tmp_path):
    w = W[:, :2] * np.float32([1000, 1])
    pair = (head("y = Identity(z)", "float[N,2]", v) for v in (w, w * np.float32([1, 0.5])))
    found = compare(tmp_path, *pair, status=1)
    assert reading(found, "quantity-error")["value"] == pytest.approx(0.5, rel=0.05)


def test_the_background_does_not_drown_a_mask(tmp_path):
    def mask(bias):
        w = normal(16, 400)
        return head("s = Add(z, b) y = Sigmoid(s)", "float[N,400]", w, b=np.float32(bias))

    found = reading(compare(tmp_path, mask(-12), mask(-13), status=1), "binary-kl")
    z = X @ normal(16, 400)
    assert (found["answers"], found["changed"]) == ((z > 12).sum(), ((z > 12) & (z <= 13)).sum())
    assert compare(tmp_path, mask(-12), mask(-12.02))["within_budget"]


def test_the_background_does_not_drown_a_rare_class(tmp_path):
    def screener(bias):
        return head(
            "s = Add(z, b) y = Softmax(s)", "float[N,2]", W[:, :2] * 3, b=np.float32([0, bias])
        )

    x = normal(4000, 16)
    p, q = (log_softmax(x @ W[:, :2] * 3 + [0, bias]) for bias in (-40, -42))
    assert (np.exp(p) * (p - q)).sum(1).mean() < 0.005 < 0.9 - q.argmax(1).sum() / p.argmax(1).sum()
    compare(tmp_path, screener(-40), screener(-42), status=1, x=x)
    compare(tmp_path, screener(-40), screener(-40.05), x=x)


def test_bare_logits_with_few_positives_may_be_independent_labels(tmp_path):
    def tagger(bias):
        return head("y = Add(z, b)", "float[N,28]", normal(16, 28), b=np.float32(bias))

    found = compare(tmp_path, tagger(-7), tagger(-7.36), status=1, x=normal(256, 16, seed=1))
    assert (
        reading(found, "kl")["within_budget"] and not reading(found, "binary-kl")["within_budget"]
    )


def test_a_column_that_only_rounds_is_held_to_its_size(tmp_path):
    def regressor(level):
        w = W[:, :2] * np.float32([100, 1e-6])
        return head("y = Add(z, b)", "float[N,2]", w, b=np.float32([0, level]))

    compare(tmp_path, regressor(7.3), regressor(7.301))
    compare(tmp_path, regressor(7.3), regressor(7.4), status=1)


def test_an_output_that_only_joins_an_input_is_no_state(tmp_path):
    text = """g (float[N,T,8] p, float[N,U,16] q) => (float[N,V,8] joined, float[N,U,16] y) {
        f = MatMul(q, w)  joined = Concat<axis=1>(p, f)  y = Neg(q) }"""
    samples = {"p": normal(16, 5, 8), "q": normal(16, 5, 16)}
    found = compare(tmp_path, parse(text, w=W), parse(text, w=-W), status=1, **samples)
    assert not found["stepped"] and not found["outputs"][0]["within_budget"]


def test_the_state_of_a_recurrent_layer_is_no_cache(tmp_path):
    text = """g (float[T,N,16] x, float[1,N,8] h0) => (float[T,1,N,8] y, float[1,N,8] h) {
        y, h = GRU<hidden_size=8>(x, w, r, , , h0) }"""
    model = parse(text, w=normal(1, 24, 16), r=normal(1, 24, 8))
    command = words(tmp_path, model, model, x=normal(8, 5, 1, 16))
    assert "lacks the input 'h0'" in " ".join(hone(*command, status=2).stderr.split())
    assert hone_json(*command, "--generate-missing")["comparison"]["stepped"]


def encoder(on_padding=0.0, w=None):
    text = """g (float[N,T,16] x, int64[N,T] attention_mask) => (float[N,T,64] y) {
        z = MatMul(x, w)  n = LayerNormalization(z, ones)
        m = Cast<to=1>(attention_mask)  p = Sub(one, m)  u = Unsqueeze(p, last)
        e = Mul(u, junk)  y = Add(n, e) }"""
    numbers = {"one": np.float32(1), "junk": np.float32(on_padding), "last": ints(2)}
    w = normal(16, 64) if w is None else w
    return parse(text, w=w, ones=np.ones(64, np.float32), **numbers)


def test_padding_is_left_out_of_an_embedding(tmp_path):
    mask = (np.arange(6) < np.arange(32)[:, None] % 4 + 2).astype(np.int64)
    samples = {"x": normal(32, 6, 16), "attention_mask": mask}
    flags = "--output-kind", "y=embedding"
    found = compare(tmp_path, encoder(), encoder(on_padding=9), *flags, **samples)
    assert reading(found, "embedding-error")["value"] == 0 and found["cosine"] < 0.9
    assert found["in_batches"] and found["with_padding"]
    moved = encoder(w=normal(16, 64) + normal(16, 64, seed=3, scale=0.2))
    found = compare(tmp_path, encoder(), moved, *flags, status=1, **samples)
    assert reading(found, "embedding-error")["value"] == pytest.approx(0.2, rel=0.25)


def test_a_model_that_heeds_its_padding_fails_on_samples_without_any(tmp_path):
    text = """g (float[N,T,16] x, int64[N,T] attention_mask) => (float[N,16] y) {
        m = Cast<to=1>(attention_mask)  u = Unsqueeze(m, last)  k = Mul(x, u)
        s = ReduceSum<keepdims=0>(k, axis)  w = Max(u, least)  n = ReduceSum<keepdims=0>(w, axis)
        y = Div(s, n) }"""
    pair = (parse(text, last=ints(2), axis=ints(1), least=np.float32(f)) for f in (0, 1))
    samples = {"x": normal(32, 4, 16), "attention_mask": np.ones((32, 4), np.int64)}
    found = compare(tmp_path, *pair, status=1, **samples)
    assert found["equivalent"] and found["summary"].startswith("in a batch")


def test_a_decision_is_judged_by_the_floats_that_go_into_it(tmp_path):
    pair = (head("y = ArgMax<axis=1>(z)", "int64[N,1]", w) for w in (W, W / 3))
    found = compare(tmp_path, *pair, status=1)
    assert found["outputs"][0]["judged_by"] == ["z"] and reading(found, "changed")["value"] == 0
    assert not reading(found, "kl")["within_budget"]


@pytest.mark.parametrize("tail", ["s = Sub(z, b) y = Relu(s)", "s = Sub(z, b) y = Sqrt(s)"])
def test_an_output_that_is_constant_or_nan_is_judged_by_what_feeds_it(tmp_path, tail):
    def silent(w):
        return head(tail, w=w, b=np.float32(100))

    assert compare(tmp_path, silent(W), silent(W + 1e-3 * NOISE))["outputs"][0]["judged_by"]
    assert compare(tmp_path, silent(W), silent(W + NOISE), status=1)["equivalent"]


def detector(w):
    text = """g (float[1,40,16] x) => (float[K,4] y) {
        z = MatMul(x, w)  scores = Transpose<perm=[0,2,1]>(z)
        moves = Tanh(z)  boxes = Add(anchors, moves)
        picked = NonMaxSuppression(boxes, scores, most, overlap, least)
        rows = Gather<axis=1>(picked, two)  flat = Squeeze(boxes, zero)  y = Gather(flat, rows) }"""
    corners = np.arange(40, dtype=np.float32)[None, :, None] * 10 + np.float32([0, 0, 5, 5])
    limits = {"most": ints(40), "overlap": np.float32([0.5]), "least": np.float32([0])}
    return parse(text, w=w, anchors=corners, two=np.int64(2), zero=ints(0), **limits)


def test_selected_rows_are_matched_in_any_order(tmp_path):
    w, x = W[:, :1], normal(32, 40, 16)
    near = w + 0.02 * NOISE[:, :1]
    before, after = x @ w > 0, x @ near > 0
    rows = reading(compare(tmp_path, detector(w), detector(near), x=x), "changed")
    assert rows["answers"] == np.maximum(before.sum(1), after.sum(1)).sum()
    assert rows["answers"] - rows["changed"] == (before & after).sum() > 0.95 * before.sum()
    compare(tmp_path, detector(w), detector(w + NOISE[:, :1]), status=1, x=x)


def test_rows_that_match_must_be_close_too(tmp_path):
    def compare_shifted(by, limit):
        model, shifted = detector(W[:, :1]), detector(W[:, :1])
        shifted.graph.node[-1].output[0] = "found"
        shifted.graph.node.add(op_type="Add", input=["found", "shift"], output=["y"])
        shifted.graph.initializer.add(name="shift", data_type=1, float_data=[by])
        flags = "--max-quantity-error", limit
        return compare(tmp_path, model, shifted, *flags, status=1, x=normal(32, 40, 16))

    assert reading(compare_shifted(0.2, 0.001), "changed")["value"] == 0
    assert reading(compare_shifted(1000, 0.1), "changed")["value"] == 1


def test_noise_is_no_error_and_stays_in_the_model(tmp_path):
    model = head("r = RandomNormalLike(z) y = Add(z, r)")
    assert compare(tmp_path, model, model)["equivalent"]
    data = "--input-data", tmp_path / "x.npz"
    hone("quantize", tmp_path / "a.onnx", *data, "--max-kl", 0.01, "-o", tmp_path / "q.onnx")
    made = (tmp_path / "q.onnx").read_bytes()
    assert b"RandomNormalLike" in made and b"seed" not in made


def test_no_answer_may_depend_on_its_batch_unless_a_limit_is_stated(tmp_path):
    model, fixed = head("y = Identity(z)"), head("y = Identity(z)", "float[1,8]")
    fixed.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1

    def dynamic(source, *flags, status=0):
        command = words(tmp_path, source, source)
        recipe = "--precision", "dynamic", "--activation-scale", "tensor"
        hone("quantize", tmp_path / "a.onnx", *recipe, "-o", tmp_path / "b.onnx")
        return hone_json(*command, *flags, status=status)["comparison"]

    assert "depends on the others in its batch" in dynamic(model, status=1)["summary"]
    assert dynamic(model, "--max-kl", 0.01)["depends_on_batch"]
    assert not dynamic(fixed)["depends_on_batch"]


def test_a_state_is_judged_by_what_it_does_to_later_steps(tmp_path):
    text = """g (float[1,16] x, float[1,8] state) => (float[1,8] y, float[1,8] state_out) {
        z = MatMul(x, w)  y = Add(z, state)  state_out = Mul(y, keep) }"""
    right, wrong = (parse(text, w=W, keep=np.float32(keep)) for keep in (0.5, -0.5))
    samples = {"x": X, "state": np.zeros((64, 8), np.float32)}
    found = compare(tmp_path, right, wrong, "--output-kind", "state_out=state", status=1, **samples)
    assert found["stepped"] and [o["kind"] for o in found["outputs"]] == ["classes", "state"]
    assert not found["outputs"][0]["within_budget"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--output-kind z=classes", "no output 'z'"),
        ("--output-kind y=clases", "did you mean 'classes'"),
        ("--output-kind classes", "logits=classes"),
        ("--output-kind y=state", "cannot be a state"),
        ("--max-embedding-error 0.1", "--output-kind y=embedding"),
        ("--max-rank-error 0.1", "one number for each example"),
        ("--max-changed 5", "from 0 to 1"),
        ("--max-kl 1e", "from 0 to 100"),
    ],
)
def test_a_mistaken_budget_is_an_error(tmp_path, flags, message):
    model = head("y = Identity(z)")
    done = hone(*words(tmp_path, model, model), *flags.split(), status=2)
    assert message in " ".join(done.stderr.split())
