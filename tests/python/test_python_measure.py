"""The budget's keywords, and the user's own function as the measure."""

import itertools
import json
import math
import threading

import numpy as np
import pytest
from support import normal, parse, save, session
from support.small_models import classifier, images, operators

import hone

QUICK = {"iterations": 6, "threads": 1}


def largest_error(pair):
    return max(np.abs(pair.actual[name] - value).max() for name, value in pair.expected.items())


def negated():
    model = hone.ONNXModel(classifier())
    model.weights["dense"] = -model.weights["dense"]
    return model


def two_layers():
    text = """g (float[N,128] x) => (float[N,128] rough, float[N,128] other)
        { rough = MatMul(x, w) other = MatMul(x, v) }"""
    return parse(text, w=normal(128, 128), v=normal(128, 128, seed=1))


def rows():
    return [{"x": normal(1, 128, seed=seed)} for seed in range(64)]


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run_stage(stage, folder, **options):
    model, options = classifier(), {"input_data": images(8), **options}
    if stage == "build":
        return hone.build(model, folder / "out", precision="int8", **QUICK, **options)
    if stage == "report":
        return hone.report(model, model, output=folder / "out", batch_size=1, **QUICK, **options)
    if stage == "compare":
        return hone.compare(model, model, output=folder / "out", **options)
    return getattr(hone, stage)(model, folder / "out.onnx", **options)


every_stage = pytest.mark.parametrize(
    "stage", ["compare", "report", "compile", "quantize", "build"]
)


def test_a_pair_has_copies_of_the_inputs_and_of_both_outputs():
    samples, pairs, threads = images(5), [], set()

    def keep(pair):
        pairs.append(pair)
        threads.add(threading.get_ident())
        return 0

    assert hone.compare(negated(), classifier(), input_data=samples, measure=keep, measure_limit=0)
    assert threads == {threading.get_ident()}
    assert {pair.sample for pair in pairs} == set(range(5))
    for pair in pairs:
        assert isinstance(pair, hone.Pair) and list(pair.inputs) == ["image"]
        np.testing.assert_array_equal(pair.inputs["image"], samples[pair.sample]["image"])
        for outputs, model in (pair.expected, classifier()), (pair.actual, negated().model):
            [scores] = session(model).run(None, pair.inputs)
            assert list(outputs) == ["scores"] and outputs["scores"].flags.owndata
            np.testing.assert_allclose(outputs["scores"], scores, rtol=1e-4, atol=1e-4)


def test_a_pair_has_strings_and_maps():
    text = """g (float[N,2] x, string[N] s) => (seq(map(int64, float)) m, string[N] t)
        { m = ai.onnx.ml.ZipMap<classlabels_int64s = [4, 7]>(x) t = Identity(s) }"""
    model, pairs = parse(text), []
    data = [{"x": [[0.25, 0.75]], "s": ["naïve"]}]
    hone.compare(
        model, model, input_data=data, measure=lambda p: pairs.append(p) or 0, measure_limit=0
    )
    assert pairs[0].actual["m"] == [{4: 0.25, 7: 0.75}]
    assert pairs[0].inputs["s"].tolist() == pairs[0].expected["t"].tolist() == ["naïve"]


def test_the_mean_is_held_to_the_limit():
    def compare(measure, limit):
        model = classifier()
        return hone.compare(
            model, model, input_data=images(5), measure=measure, measure_limit=limit
        )

    result = compare(lambda pair: pair.sample, 2)
    [reading] = [m for m in result["comparison"]["measures"] if m["measure"] == "custom"]
    assert result and (reading["value"], reading["limit"]) == (2, 2)
    assert not compare(lambda pair: pair.sample, 1.9)
    assert compare(lambda _: np.float32(-1), 0)
    assert not compare(lambda pair: math.nan if pair.sample == 3 else 0, 1)
    assert not compare(lambda _: math.inf, 1)


def test_a_measure_replaces_the_default_budget_but_no_stated_limit():
    models, data = (negated(), classifier()), {"input_data": images(8)}
    content = {"measure": lambda _: 0, "measure_limit": 0}
    assert not hone.compare(*models, **data)
    assert hone.compare(*models, **data, **content)
    assert not hone.compare(*models, **data, **content, min_cosine=0.9)
    assert not hone.compare(*models, **data, **content, max_kl=0.01)


@every_stage
def test_a_measure_decides_each_stage(stage, tmp_path):
    samples = images(8)

    def finds_its_sample(pair):
        return not np.array_equal(pair.inputs["image"], samples[pair.sample]["image"])

    never = {"measure": lambda _: 1, "measure_limit": 0.5}
    if stage in ("compare", "report"):
        assert not run_stage(stage, tmp_path, **never)
    else:
        with pytest.raises(hone.CheckError) as caught:
            run_stage(stage, tmp_path, **never)
        assert "your measure gives 1" in json.dumps(dict(caught.value.result))
    assert run_stage(stage, tmp_path, measure=finds_its_sample, measure_limit=0)


def test_quantize_keeps_in_float_the_layer_that_the_measure_is_about():
    def of_rough(pair):
        return np.abs(pair.actual["rough"] - pair.expected["rough"]).max()

    options = {"precision": "dynamic", "input_data": rows(), "measure": of_rough}
    loose = hone.quantize(two_layers(), **options, measure_limit=100)
    assert operators(loose.model).count("MatMulInteger") == 2
    strict = hone.quantize(two_layers(), **options, measure_limit=1e-3)
    assert operators(strict.model).count("MatMulInteger") == 1
    assert strict.model.get_producer("rough").op_type == "MatMul"


def test_build_ships_what_the_measure_allows(tmp_path):
    """One huge input, which the layer ignores, ruins int8. The layer is wide so that int8 pays."""
    weights, data = normal(1024, 2048), {"x": normal(64, 1024, seed=1)}
    weights[0], data["x"][:, 0] = 0, 1000
    model = parse("g (float[N,1024] x) => (float[N,2048] y) { y = MatMul(x, w) }", w=weights)

    def build(limit):
        options = {"goal": "size", "input_data": data, "measure": largest_error, "threads": 1}
        built = hone.build(model, tmp_path / str(limit), **options, measure_limit=limit)
        return built.final_onnx_path

    strict, loose = build(1e-3), build(1e6)
    assert strict.stat().st_size > weights.nbytes > 3 * loose.stat().st_size
    assert hone.compare(strict, model, input_data=data)
    assert not hone.compare(loose, model, input_data=data)


def test_a_build_with_a_measure_neither_reuses_nor_is_reused(tmp_path):
    path = save(classifier(), tmp_path / "model.onnx")

    def reused(**budget):
        options = {"precision": "int8", "input_data": images(8), **QUICK, **budget}
        return hone.build(path, tmp_path / "out", **options)["reused"]

    content = {"measure": lambda _: 0, "measure_limit": 0.5}
    assert not reused() and reused()
    assert not reused(**content) and not reused(**content)
    assert not reused()


@every_stage
@pytest.mark.parametrize("when", ["first", "last"])
def test_an_exception_stops_the_stage_and_leaves_nothing(stage, when, tmp_path):
    counted, calls = itertools.count(), []
    (tmp_path / "count").mkdir()
    run_stage(stage, tmp_path / "count", measure=lambda _: 0 * next(counted), measure_limit=1)
    # A build's search follows its timings, so only its first candidate is sure to be judged.
    fatal = 1 if when == "first" else 2 if stage == "build" else next(counted)

    def fail(pair):
        calls.append(pair.sample)
        return 0 / (fatal - len(calls))

    before, threads = sorted(tmp_path.rglob("*")), set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        run_stage(stage, tmp_path, measure=fail, measure_limit=1)
    assert len(calls) == fatal and set(threading.enumerate()) <= threads
    assert sorted(tmp_path.rglob("*")) == before


def test_ctrl_c_in_a_measure_leaves_an_earlier_build_as_it_was(tmp_path):
    run_stage("build", tmp_path)
    before = files(tmp_path)

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_stage("build", tmp_path, measure=interrupt, measure_limit=1)
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    ("options", "kind", "words"),
    [
        ({"measure": largest_error}, hone.ArgumentError, "needs a measure_limit"),
        ({"measure_limit": 0}, hone.ArgumentError, "needs a measure,"),
        ({"measure": "kl", "measure_limit": 1}, TypeError, "measure takes a function"),
        ({"measure": largest_error, "measure_limit": [1]}, TypeError, "one number, not list"),
        ({"measure": largest_error, "measure_limit": -1}, hone.ArgumentError, "at least 0"),
        ({"measure": largest_error, "measure_limit": math.nan}, hone.ArgumentError, "at least 0"),
        ({"measure": lambda _: None, "measure_limit": 1}, TypeError, "number, not NoneType"),
        ({"measure": lambda _: np.ones(2), "measure_limit": 1}, TypeError, "number, not ndarray"),
        ({"output_kind": {"score": "classes"}}, hone.ArgumentError, "did you mean 'scores'"),
        ({"output_kind": {"scores": "logits"}}, hone.ArgumentError, "logits"),
    ],
)
def test_mistakes(tmp_path, options, kind, words):
    with pytest.raises(kind, match=words):
        run_stage("compare", tmp_path, **options)


def test_a_budget_where_nothing_is_judged():
    own = {"measure": largest_error, "measure_limit": 1}
    for budget in own, {"max_kl": 0.1}, {"min_cosine": 0.9}:
        with pytest.raises(hone.ArgumentError, match="needs a reference"):
            hone.report(classifier(), **budget)
    with pytest.raises(hone.ArgumentError, match="no-verify"):
        hone.quantize(classifier(), no_verify=True, **own)
    with pytest.raises(hone.ArgumentError, match="give it to the build"):
        hone.generate_build_config(**own)


def test_a_stated_kind_and_its_limit():
    def compare(kind, **limit):
        options = {"input_data": images(8), "output_kind": {"scores": kind}, **limit}
        return hone.compare(negated(), classifier(), **options)

    assert compare("quantity")["comparison"]["outputs"][0]["kind"] == "quantity"
    assert not compare("quantity") and compare("quantity", max_quantity_error=100)
    assert not compare("embedding") and compare("embedding", max_embedding_error=100)


def test_every_limit_reaches_a_config():
    names = ["kl", "binary_kl", "embedding_error", "quantity_error", "rank_error", "changed"]
    limits = {f"max_{name}": (index + 1) / 8 for index, name in enumerate(names)}
    text = json.dumps(hone.generate_build_config(**limits))
    assert all(f'"{name}": {value}' in text for name, value in limits.items())


def test_an_input_that_the_samples_lack():
    model = parse("g (float[N,2] a, float[N,2] b) => (float[N,2] y) { y = Add(a, b) }")
    data = {"a": normal(4, 2)}
    with pytest.raises(hone.DataError, match="generate-missing"):
        hone.compare(model, model, input_data=data)
    assert hone.compare(model, model, input_data=data, generate_missing=True)
