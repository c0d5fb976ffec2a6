"""Finding ONNX Runtime, and sessions that give what its Python API gives."""

import os
import platform
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import helper, numpy_helper
from support import BUILD, ON_WINDOWS, normal, parse, save, session
from support.bench import NO_RUNTIME, RUNTIME, decode, run_jobs, succeeded

PACKAGE = Path(ort.__file__).parent
FILE = "onnxruntime.dll" if ON_WINDOWS else "libonnxruntime.so"
LIBRARY = next((PACKAGE / "capi").glob(f"{FILE}*")).resolve()
# Asked before any test runs, as the runtime goes on listing a plugin that was once registered.
PROVIDERS = ort.get_available_providers()
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
TYPES = ["float", "double", "float16", "bool", "string", *INTEGERS]
NARROW_TYPES = [
    "bfloat16",
    "float8e4m3fn",
    "float8e5m2",
    *(["float8e8m0", "int2", "uint2"] if ort.__version__[:4] != "1.24" else []),  # it lacks these
    "int4",
    "uint4",
]


def weighted(factor=1):
    """Large tensors in every place: initializers, used or not, a Constant and a subgraph."""
    model = parse(
        """g (float[n, 160] x, bool c) => (float[n, 160] y) {
            k = Constant <value = float[1] {0}> ()
            a = MatMul(x, w)
            b = MatMul(a, k)
            y = If(c) <then_branch = t () => (float[n, 160] p) { p = MatMul(b, inner) },
                       else_branch = e () => (float[n, 160] q) { q = MatMul(b, w) }>
        }""",
        w=normal(160, 160) * factor,
        unused=normal(160, 160, seed=1),
    )
    model.graph.node[0].attribute[0].t.CopyFrom(numpy_helper.from_array(normal(160, 160, seed=2)))
    inner = numpy_helper.from_array(normal(160, 160, seed=3) * factor, "inner")
    model.graph.node[3].attribute[0].g.initializer.append(inner)
    return model


def behind_links(folder):
    """As a model hub's cache keeps files: links into a folder of blobs."""
    blobs, snapshot = folder / "blobs", folder / "snapshot"
    blobs.mkdir()
    snapshot.mkdir()
    onnx.save(weighted(), blobs / "m.onnx", save_as_external_data=True, location="m.data")
    for name in ("m.onnx", "m.data"):
        (blobs / name).rename(blobs / f"blob-{name}")
        (snapshot / name).symlink_to(f"../blobs/blob-{name}")
    return snapshot / "m.onnx"


def in_subfolder(folder):
    (folder / "weights").mkdir()
    onnx.save(weighted(), folder / "sub.onnx", save_as_external_data=True, location="weights/w")
    return folder / "sub.onnx"


def with_trivial_faults():
    model = parse("g (float[2] x) => (float[2] y) { a = Neg(x) y = Relu(a) }", ir=onnx.IR_VERSION)
    for node in model.graph.node:
        node.name = "twin"
    model.graph.node.reverse()
    return model


def passing_through(types):
    inputs = ", ".join(f"{t}[3, 5] x_{t}" for t in types)
    outputs = ", ".join(f"{t}[3, 5] y_{t}" for t in types)
    body = " ".join(f"y_{t} = Identity(x_{t})" for t in types)
    return parse(f"g ({inputs}) => ({outputs}) {{ {body} }}", opset=21, ir=10)


def narrow_values():
    inputs = ", ".join(f"{t}[3, 5] x_{t}" for t in NARROW_TYPES)
    return parse(f"g ({inputs}) => ({inputs}) {{ }}", opset=25, ir=13)


CONTAINERS = """g (seq(float[n]) s, optional(float[2]) o, map(string, float) m, float[b, 2] p)
      => (seq(float[n]) longer, bool has, optional(float[2]) same, float[1, 4] row,
          seq(map(string, float)) maps) {
    zero = Constant <value = int64 {0}> ()
    first = SequenceAt(s, zero)
    longer = SequenceInsert(s, first)
    has = OptionalHasElement(o)
    same = Identity(o)
    row = ai.onnx.ml.DictVectorizer <string_vocabulary = ["a", "b", "c", "d"]> (m)
    maps = ai.onnx.ml.ZipMap <classlabels_strings = ["no", "yes"]> (p)
}"""


def containers():
    model = parse(CONTAINERS)
    model.graph.input[2].type.map_type.value_type.tensor_type.ClearField("shape")
    return model


def constants():
    nodes = [
        helper.make_node("Det", ["m"], ["det"]),
        helper.make_node("MatMul", ["big", "big"], ["square"]),
        helper.make_node("SequenceConstruct", ["m"], ["list"]),
    ]
    stored = {"m": np.array([[1, 2], [3, 4]], np.float32), "big": normal(200, 200)}
    model = parse("g () => () { }", **stored)
    model.graph.node.extend(nodes)
    model.graph.output.extend(onnx.ValueInfoProto(name=node.output[0]) for node in nodes)
    return model


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runtime")
    large = parse(
        "g (float[1, 2048] x) => (float[1, 4096] y) { y = MatMul(x, w) }",
        w=np.ones((2048, 4096), np.float32),
    )
    runs = {
        "describe": {"do": "describe"},
        "large": {"model": large, "shapes_only": True},
        "mapped": {"model": weighted()},
        "deployed": {"model": weighted(), "deployed": True},
        "by path": {"model": weighted(), "by_path": True},
        "subfolder": {"model": in_subfolder(folder)},
        "overwritten": {"model": save(weighted(), folder / "gone.onnx"), "overwrite": True},
        "changed": {"model": weighted(), "double_weights": True},
        "changed, deployed": {"model": weighted(), "double_weights": True, "deployed": True},
        "trivia": {"model": with_trivial_faults()},
        "types": {"model": passing_through(TYPES)},
        "narrow": {"model": narrow_values()},
        "echo": {"model": parse("g (float[200, 200] x) => (float[200, 200] x) { }")},
        "containers": {"model": containers()},
        "evaluate": {"do": "evaluate", "model": constants()},
        "unknown": {"model": parse("g (float[2] x) => (float[2] y) { y = com.example.Op(x) }")},
        "future": {"model": parse("g (float[2] x) => (float[2] y) { y = Neg(x) }", opset=99)},
        "failing": {
            "model": parse(
                "g (float[n] x) => (float[?, 4] y) { y = Reshape(x, s) }", s=np.array([-1, 4])
            ),
            "dims": {"n": 7},
        },
    }
    if not ON_WINDOWS:
        runs["linked"] = {"model": behind_links(folder)}
    return run_jobs(folder, {name: {"do": "run", **job} for name, job in runs.items()})


def assert_as_in_python(result, model, **tolerance):
    oracle = session(model)
    names = [output.name for output in model.graph.output]
    for inputs, outputs in zip(succeeded(result).inputs, result.outputs, strict=True):
        assert list(outputs) == names
        for name, expected in zip(names, oracle.run(None, inputs), strict=True):
            if tolerance:
                np.testing.assert_allclose(outputs[name], expected, **tolerance)
            else:
                np.testing.assert_equal(outputs[name], expected)


def test_describes_the_runtime_and_the_machine(results):
    found = succeeded(results["describe"])
    expected = BUILD.resolve() / "tests" / FILE if ON_WINDOWS else LIBRARY  # that is a copy
    assert (found.version, found.path) == (ort.__version__, str(expected))
    assert found.providers == PROVIDERS
    assert found.machine["architecture"] == platform.machine().replace("AMD64", "x86_64")
    processors = os.cpu_count() if ON_WINDOWS else len(os.sched_getaffinity(0))
    assert 1 <= found.machine["cores"] <= found.machine["processors"] == processors
    assert found.machine["memory"] > 1 << 28


@pytest.mark.parametrize(
    "name",
    [
        "mapped",
        "deployed",
        "by path",
        pytest.param("linked", marks=pytest.mark.posix("symbolic links")),
        "subfolder",
        "overwritten",
    ],
)
def test_weights_arrive_wherever_they_lie(results, name):
    assert_as_in_python(results[name], weighted(), rtol=1e-4, atol=0.02)
    assert {bool(sample["c"]) for sample in results[name].inputs} == {False, True}


@pytest.mark.parametrize("name", ["changed", "changed, deployed"])
def test_changed_weights_replace_those_of_the_file(results, name):
    assert_as_in_python(results[name], weighted(factor=2), rtol=1e-4, atol=0.08)


def test_loading_does_not_copy_weights(results):
    assert succeeded(results["large"]).load_memory < 24 << 20  # of 32 MB


def test_trivial_faults_do_not_keep_a_model_from_running(results):
    result = succeeded(results["trivia"])
    np.testing.assert_equal(result.outputs[0]["y"], np.maximum(-result.inputs[0]["x"], 0))


def test_every_type_goes_in_and_comes_out(results):
    assert_as_in_python(results["types"], passing_through(TYPES))
    for name in ("narrow", "echo"):
        result = succeeded(results[name])
        for key, given in result.inputs[0].items():
            assert len(np.unique(given.astype(np.float32))) > 2
            assert result.outputs[0][key].dtype == given.dtype
            assert result.outputs[0][key].tobytes() == given.tobytes()


def test_sequences_maps_and_optionals(results):
    result = results["containers"]
    assert_as_in_python(result, containers())
    assert [bool(outputs["has"]) for outputs in result.outputs] == [True, False]
    assert all(np.count_nonzero(outputs["row"]) == 3 for outputs in result.outputs)


def test_evaluates_constants_without_declared_types(results):
    det, square, sequence = map(decode, succeeded(results["evaluate"]).tensors)
    assert det.shape == () and det == pytest.approx(-2)
    np.testing.assert_allclose(square, normal(200, 200) @ normal(200, 200), atol=1e-4)
    assert sequence is None


@pytest.mark.parametrize(
    ("name", "cause"),
    [("unknown", "com.example:Op"), ("future", "99"), ("failing", "cannot be reshaped")],
)
def test_refusals_name_the_cause_without_the_runtimes_innards(results, name, cause):
    result = results[name]
    assert result.status == RUNTIME and cause in result.error
    assert not any(noise in result.error for noise in ("::", ".cc", ".h:", "\n", "was false"))


def test_a_named_library_is_used_or_is_an_error(tmp_path):
    (tmp_path / "text.so").write_text("no library")
    given = {
        "file": LIBRARY,
        "package": PACKAGE,
        "there is no such file": tmp_path / "missing.so",
        f"holds no {FILE}": tmp_path,
        "text.so": tmp_path / "text.so",
    }
    jobs = {"variable": {"do": "describe"}}
    jobs |= {name: {"do": "describe", "library": path} for name, path in given.items()}
    environment = {**os.environ, "HONE_ORT_LIB": str(tmp_path / "other.so")}
    found = run_jobs(tmp_path, jobs, env=environment)
    assert found["variable"].status == NO_RUNTIME and "HONE_ORT_LIB" in found["variable"].error
    assert found["file"].path == found["package"].path == str(LIBRARY)
    for cause in list(given)[2:]:
        assert found[cause].status == NO_RUNTIME and cause in found[cause].error


def test_a_broken_library_beside_the_program_is_passed_over(tmp_path, monkeypatch):
    (tmp_path / "tests").mkdir()
    shutil.copy(BUILD / "tests" / ("bench.exe" if ON_WINDOWS else "bench"), tmp_path / "tests")
    (tmp_path / "tests" / FILE).write_text("no library")
    monkeypatch.setattr("support.BUILD", tmp_path)
    # A build for Windows knows of no runtime to fall back on.
    env = {**os.environ, "VIRTUAL_ENV": sys.prefix} if ON_WINDOWS else None
    found = run_jobs(tmp_path, {"it": {"do": "describe"}}, env=env)["it"]
    assert (found.path, found.no_telemetry) == (str(LIBRARY), "1")
