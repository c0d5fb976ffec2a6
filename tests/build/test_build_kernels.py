"""The model with hone's own kernels: when a build writes it, and what then runs it."""

import json
import shutil

import numpy as np
import onnx
import pytest
from support import (
    BUILD,
    KERNELS,
    LIBRARY_SUFFIX,
    ON_WINDOWS,
    hone,
    hone_json,
    normal,
    parse,
    save,
    session,
)
from support.building import contents, names
from support.kernels import LIBRARY, build_by_recipe, distance, kernel_session

FILES = {"model_kernels.onnx", KERNELS}
QUICK = ("--iterations", 3, "--warmup", 0, "--threads", 1)
LAYERS = """g (float[N, 8, 64] x) => (float[N, 8, 64] y) {
    n = LayerNormalization(x, gains) h = MatMul(n, up) r = Relu(h) m = MatMul(r, down) y = Add(x, m)
}"""
SAMPLES = {"x": normal(24, 8, 64)}


def layers():
    up, down = normal(64, 128, scale=0.1), normal(128, 64, seed=1, scale=0.1)
    return parse(LAYERS, gains=np.ones(64, np.float32), up=up, down=down)


@pytest.fixture
def source(tmp_path):
    np.savez(tmp_path / "x.npz", **SAMPLES)
    return save(layers(), tmp_path / "net.onnx"), "-o", tmp_path / "out", *QUICK


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    build_by_recipe(folder, layers(), SAMPLES)
    return folder


def test_the_search_writes_it_just_where_it_gains_a_tenth(tmp_path, source):
    flags = "--input-data", tmp_path / "x.npz", "--precision", "dynamic", "--min-cosine", 0.99
    result = hone_json("build", *source, *flags)
    kernels, out = result["kernels"], tmp_path / "out"
    assert "kernels" in kernels["candidates"][0]["name"] and not kernels["candidates"][0]["problem"]
    assert not onnx.load(out / "model.onnx").functions
    # Whether they gain that much is for this machine to say.
    assert names(out) & FILES == (FILES if kernels["file"] else set())
    assert ("kernels" in result["recipe"]) == bool(kernels["file"])
    assert kernels["gain"] >= 1.1 if kernels["file"] else "10%" in kernels["reason"]
    again = tmp_path / "again"
    hone("build", source[0], "-c", out / "build_config.json", "-o", again, *QUICK)
    models = {n: data for n, data in contents(out).items() if n.endswith((".onnx", KERNELS))}
    assert models.items() <= contents(again).items()


CONVOLUTIONS = """g (float[N, 3, 24, 24] x) => (float[N, 64, 24, 24] y) {
    a = Conv<pads = [1, 1, 1, 1]>(x, first) r = Relu(a) b = Conv(r, up) s = Relu(b)
    c = Conv(s, down) t = Relu(c) y = Conv<pads = [1, 1, 1, 1]>(t, last)
}"""


def convolutions():
    shapes = {"first": (128, 3, 3, 3), "up": (256, 128, 1, 1), "down": (64, 256, 1, 1)}
    shapes["last"] = 64, 64, 3, 3
    return parse(CONVOLUTIONS, **{name: normal(*s, scale=0.1) for name, s in shapes.items()})


def build_convolutions(folder, *flags):
    """The candidates for the kernels, of a build that must repeat from its record."""
    model = save(convolutions(), folder / "net.onnx")
    np.savez(folder / "x.npz", x=normal(16, 3, 24, 24))
    kernels = hone_json("build", model, "-o", "out", *QUICK, *flags, cwd=folder)["kernels"]
    hone("build", model, "-c", "out/build_config.json", "-o", "again", *QUICK, cwd=folder)
    models = {n: data for n, data in contents(folder / "out").items() if n.endswith(".onnx")}
    assert models.items() <= contents(folder / "again").items()
    assert bool(kernels["file"]) == ("model_kernels.onnx" in models)
    return kernels["candidates"]


@pytest.mark.parametrize("flags", [[], ["--no-quant", "--input-data", "x.npz"]])
def test_without_samples_or_quantizing_only_float_convolutions_are_tried(tmp_path, flags):
    (candidate,) = build_convolutions(tmp_path, *flags)
    assert (candidate["name"], candidate["problem"]) == ("float, kernels", None)


def test_a_float_model_may_have_no_layer_for_them(tmp_path):
    text = "g (float[N, 8, 9, 9, 9] x) => (float[N, 8, 7, 7, 7] y) { y = Conv(x, w) }"
    model = save(parse(text, w=normal(8, 8, 3, 3, 3)), tmp_path / "net.onnx")
    (candidate,) = hone_json("build", model, "-o", tmp_path / "out", *QUICK)["kernels"][
        "candidates"
    ]
    assert candidate["problem"] == "no layer suits the kernels"


def test_the_kernels_calibrate_in_the_run_of_static_int8(tmp_path):
    flags = "--input-data", "x.npz", "--min-cosine", 0.9
    assert "runs of 32" in build_convolutions(tmp_path, *flags)[0]["name"]
    log = hone("build", "net.onnx", "-o", "loud", "-v", *QUICK, *flags, cwd=tmp_path).stderr
    before, after = log.split("trying hone's own kernels")
    assert "watching" in before and "watching" not in after


def test_wide_convolutions_are_recorded(tmp_path):
    result = build_by_recipe(
        tmp_path, convolutions(), {"x": normal(16, 3, 24, 24)}, wide_nodes=["b"]
    )
    assert result["recipe"]["kernels"]["quant"]["wide_nodes"] == ["b"]
    made = onnx.load(tmp_path / "out" / "model_kernels.onnx")
    assert [n.op_type[:4] for n in made.graph.node[1:3]] == ["Word", "Byte"]
    assert hone_json("inspect", tmp_path / "out" / "model_kernels.onnx")["precision"] == "dynamic"


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--no-kernels", "--precision", "dynamic"], "--no-kernels was given"),
        (["--no-quant"], "only for convolutions"),
        (["--precision", "int8"], "for dynamic int8, int4 and float"),
        (["--precision", "dynamic", "--activation-scale", "tensor"], "a scale for each token"),
        (["--precision", "dynamic", "--samples", 4], "at least 8 samples"),
        (["--ep", "qnn", "--no-compile", "--precision", "int8"], "for the CPU provider"),
    ],
)
def test_what_rules_them_out_is_recorded(tmp_path, source, flags, reason):
    kernels = hone_json("build", *source, "--input-data", tmp_path / "x.npz", *flags)["kernels"]
    assert reason in kernels["reason"] and not kernels["candidates"]
    assert kernels["file"] is None and not names(tmp_path / "out") & FILES


@pytest.mark.parametrize(
    ("flags", "recipe", "reason"),
    [
        (["--min-cosine", 0.9999999], {}, "misses the budget"),
        (["--samples", 4], {}, "at least 8 samples"),
        ([], {"nodes_to_exclude": ["gone"]}, "'gone'"),
    ],
)
def test_a_recipe_that_fails_costs_only_its_own_model(tmp_path, flags, recipe, reason):
    result = build_by_recipe(tmp_path, layers(), SAMPLES, *flags, **recipe)
    assert result["passed"] and reason in result["kernels"]["reason"]
    assert not names(tmp_path / "out") & FILES


def test_the_record_repeats_it_and_the_summary_says_how_to_load_it(built, tmp_path):
    out = tmp_path / ("a 'quoted' folder" if ON_WINDOWS else 'a "quoted" folder')
    words = (
        "build",
        built / "net.onnx",
        "-c",
        built / "out" / "build_config.json",
        "-o",
        out,
        *QUICK,
    )
    text = hone(*words).stdout
    assert all(contents(out)[name] == contents(built / "out")[name] for name in FILES)
    assert (out / KERNELS).read_bytes() == LIBRARY.read_bytes()
    assert "as fast as" in text and "without the library" in text
    assert "model_kernels.onnx" in (out / "report.html").read_text()
    line = text.splitlines()[-1].strip().removeprefix("options.register_custom_ops_library")
    assert json.loads(line[1:-1]) == str(out / KERNELS)
    kernels = json.loads((out / "build_manifest.json").read_text())["kernels"]
    both = kernels["comparison"], kernels["without_library"]["comparison"]
    assert all(comparison["within_budget"] for comparison in both)

    assert hone_json(*words)["reused"] == ["models", "records"]
    hone(*words, "--no-kernels")
    assert not names(out) & FILES


@pytest.mark.parametrize(
    "change",
    [
        {"kernels": {"run": 8, "optim": {}, "optim_level": "all", "quant": {"mode": "dynamic"}}},
        {"kernels": {"run": 16, "optim": {}, "optim_level": "all", "quant": {"mode": "fp16"}}},
        {
            "kernels": {
                "run": 16,
                "optim": {},
                "optim_level": "all",
                "quant": {"mode": "dynamic", "gptg": True},
            }
        },
        {"kernels": True},
        {"search": {}},
    ],
)
def test_a_bad_recipe_is_refused(built, tmp_path, source, change):
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads((built / "config.json").read_text()) | change))
    assert "kernels" in hone("build", *source, "-c", config, status=2).stderr


def test_a_users_file_of_that_name_is_not_replaced(tmp_path, source):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / KERNELS).write_text("mine")
    done = hone("build", *source, "--input-data", tmp_path / "x.npz", status=2)
    assert "--overwrite" in done.stderr
    assert contents(tmp_path / "out") == {KERNELS: b"mine"}


def operators_run(*words):
    traced = hone("perf", *words, "--op-tracing", "--iterations", 1, "--warmup", 0, "--json").stdout
    return {name for name in ("Linear1", "Square") if f'"{name}"' in traced}


def test_commands_use_their_own_kernels_and_never_those_beside_a_model(built, tmp_path):
    model = shutil.copy(built / "out" / "model_kernels.onnx", tmp_path)
    (tmp_path / KERNELS).write_text("this would not load")
    assert operators_run(model) == {"Linear1"}
    assert operators_run(model, "--no-kernels") == set()
    assert operators_run(model, "--custom-ops", LIBRARY) == {"Linear1"}
    assert operators_run(model, "--custom-ops", LIBRARY, "--no-kernels") == set()
    data = "--input-data", built / "samples.npz"
    hone("run", model, *data, "-o", tmp_path / "y.npz", cwd=tmp_path)
    want = kernel_session(model).run(None, SAMPLES)[0]
    assert np.array_equal(np.load(tmp_path / "y.npz")["y"].reshape(want.shape), want)
    hone("eval", model, "--reference", built / "net.onnx", *data)
    hone("report", model, "--reference", built / "net.onnx", *data, *QUICK, cwd=tmp_path)
    hone("analyze", model)
    described = hone_json("inspect", model)
    assert described["precision"] == "dynamic" and "MatMulInteger" in json.dumps(described)


def test_optimizing_or_building_it_again_keeps_the_kernels(built, tmp_path):
    model = built / "out" / "model_kernels.onnx"
    hone("optimize", model, "-o", tmp_path / "o.onnx", "--opset", 21)
    hone("build", model, "-o", tmp_path, "--input-data", built / "samples.npz", *QUICK)
    want = kernel_session(model).run(None, SAMPLES)[0]
    for name in ("o.onnx", "model.onnx"):
        assert np.array_equal(kernel_session(tmp_path / name).run(None, SAMPLES)[0], want)
        assert distance(session(tmp_path / name).run(None, SAMPLES)[0], want) < 0.005


OWN_LIBRARY = BUILD / "tests" / f"libfixture_operator{LIBRARY_SUFFIX}"
WITH_OWN = """g (float[N, 8, 64] x) => (float[N, 8, 64] y) {
    h = MatMul(x, first) i = Identity(h) s = com.example.Square(i) y = MatMul(s, second)
}"""


@pytest.fixture
def own(tmp_path):
    np.savez(tmp_path / "x.npz", **SAMPLES)
    model = parse(WITH_OWN, first=normal(64, 64, scale=0.1), second=normal(64, 64, seed=1))
    return save(model, tmp_path / "own.onnx")


def test_a_users_operators_are_verified_and_calibrated(tmp_path, own):
    shutil.copy(OWN_LIBRARY, tmp_path / "ops.so")
    flags = "--custom-ops", "ops.so", "--input-data", "x.npz"
    optimized = hone_json("optimize", own, *flags, cwd=tmp_path)
    assert optimized["verification"]["status"] == "verified"
    hone("quantize", own, "-o", "q.onnx", *flags, cwd=tmp_path)
    hone("build", own, "-o", "out", *flags, *QUICK, "--precision", "int8", cwd=tmp_path)
    want = kernel_session(own, OWN_LIBRARY).run(None, SAMPLES)[0]
    for made in (tmp_path / "q.onnx", tmp_path / "out" / "model.onnx"):
        assert 0 < distance(kernel_session(made, OWN_LIBRARY).run(None, SAMPLES)[0], want) < 0.1
    assert operators_run(own, "--custom-ops", OWN_LIBRARY) == {"Square"}

    again = "build", own, "-c", tmp_path / "out" / "build_config.json", "-o", tmp_path / "again"
    assert "would load a native library" in hone(*again, status=2).stderr
    hone(*again, "--trust-config", *QUICK)


@pytest.mark.parametrize(
    "command", ["optimize", "quantize", "build", "run", "perf", "analyze", "report"]
)
def test_a_bad_library_of_operators_is_an_error(tmp_path, own, command):
    for library, message in ((tmp_path / "none.so", "no such file"), (own, "is no library")):
        assert message in hone(command, own, "--custom-ops", library, status=2, cwd=tmp_path).stderr


def test_a_missing_operator_names_the_flag(own):
    assert "--custom-ops" in hone("run", own, status=2).stderr
