"""hone compile: EPContext models on the fixture provider, and the CPU's optimized form."""

import os
import shutil

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from support import fixture_provider as fixture
from support import hone, hone_json, normal, parse, save, session
from support.building import contents
from support.fixture_provider import FLAGS, fault

X = normal(2, 32, seed=1)
W = normal(32, 32)
EXPECTED = np.abs(-np.maximum(X, 0) @ W)
IMAGE = normal(1, 16, 8, 8, seed=2)


@pytest.fixture
def mixed(tmp_path):
    """Two parts for the fixture, around a MatMul that stays on the CPU."""
    text = """g (float[N,32] x) => (float[N,32] y)
              { a = Relu(x) b = Neg(a) c = MatMul(b, w) y = Abs(c) }"""
    return save(parse(text, w=W), tmp_path / "mixed.onnx")


@pytest.fixture
def convolution(tmp_path):
    """With its weights in a file of their own, which the result must not lean on."""
    text = """g (float[1,16,8,8] x) => (float[1,16,6,6] y)
              { c = Conv(x, w) s = Mul(c, gain) y = Relu(s) }"""
    model = parse(text, w=normal(16, 16, 3, 3), gain=normal(16, 1, 1))
    (tmp_path / "in").mkdir()
    onnx.save(model, tmp_path / "in" / "conv.onnx", save_as_external_data=True, size_threshold=0)
    return tmp_path / "in" / "conv.onnx"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def run_on_fixture(path, feed):
    ort.register_execution_provider_library("fixture", str(fixture.LIBRARY))
    try:
        options = ort.SessionOptions()
        options.log_severity_level = 4
        devices = [d for d in ort.get_ep_devices() if d.ep_name == fixture.NAME]
        options.add_provider_for_devices(devices[:1], {})
        return ort.InferenceSession(str(path), options).run(None, feed)[0]
    finally:
        ort.unregister_execution_provider_library("fixture")


@pytest.mark.parametrize(
    ("flags", "files"),
    [
        ((), ["m.onnx", "m.onnx.data", "m_fixture0.bin", "m_fixture1.bin"]),
        (("--embed",), ["m.onnx"]),
    ],
)
def test_contexts_work_after_a_move(mixed, tmp_path, flags, files):
    result = hone_json("compile", mixed, "-o", tmp_path / "out" / "m.onnx", *FLAGS, *flags)
    assert (result["kind"], result["contexts"]) == ("epcontext", 2)
    assert result["left_to_cpu"] == {"MatMul": 1}
    assert result["validated"] and result["validation"]["max_error"] < 1e-4
    assert names(tmp_path / "out") == files
    assert {f["path"]: f["bytes"] for f in result["files"]} == {
        str(path): path.stat().st_size for path in (tmp_path / "out").iterdir()
    }
    mixed.unlink()
    moved = (tmp_path / "out").rename(tmp_path / "moved") / "m.onnx"
    np.testing.assert_allclose(run_on_fixture(moved, {"x": X}), EXPECTED, atol=1e-4)
    model = onnx.load(moved)
    assert model.ir_version == 9
    assert {o.domain for o in model.opset_import} == {"", "com.microsoft"}


def test_other_commands_take_a_compiled_model(mixed, tmp_path):
    hone("compile", mixed.name, *FLAGS, cwd=tmp_path)
    compiled = tmp_path / "mixed_compiled.onnx"
    assert "EPContext" in hone("inspect", compiled, "--check").stdout
    compared = hone_json("eval", compiled.name, "--reference", mixed, *FLAGS, cwd=tmp_path)
    assert compared["comparison"]["max_error"] < 1e-4
    hone("perf", compiled, "--iterations", 2, *FLAGS)
    np.save(tmp_path / "x.npy", X[:1])
    hone("run", compiled, "--input-data", tmp_path / "x.npy", "-o", tmp_path / "y.npz", *FLAGS)
    np.testing.assert_allclose(np.load(tmp_path / "y.npz")["y"].ravel(), EXPECTED[0], atol=1e-4)

    assert f"compiled for {fixture.NAME}" in hone("perf", compiled, status=2).stderr
    assert "compiled already" in hone("compile", compiled, *FLAGS, status=2).stderr
    context = tmp_path / "mixed_compiled_fixture1.bin"
    assert "would overwrite" in hone("perf", compiled, "-o", context, *FLAGS, status=2).stderr
    saved = hone("optimize", compiled, "--no-verify", "-o", tmp_path / "away" / "m.onnx")
    assert "mixed_compiled_fixture0.bin" in saved.stderr
    context.unlink()
    refusal = hone("eval", compiled, "--reference", mixed, *FLAGS, status=2).stderr
    assert f"{context.name}' is missing" in refusal


def test_without_the_device_it_is_not_validated(mixed, tmp_path):
    words = ("compile", mixed, *fault("wrong_context"), "--dim", "N=2")
    assert "not validated" in hone(*words, "--device", "npu").stdout
    written = onnx.load(tmp_path / "mixed_compiled.onnx")
    assert written.graph.input[0].type.tensor_type.shape.dim[0].dim_value == 2
    skipped = hone_json(*words, "--no-validate")
    assert not skipped["validated"] and "--no-validate" in skipped["not_validated"]


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("wrong_context", 1, "nothing was written"),
        ("fail_on_save", 2, "fails as it was told to"),
        ("crash_on_save", 2, "crashed"),
        ("fail_on_context", 2, "--no-validate"),
        ("crash_on_run", 2, "crashed"),
        ("hang_on_load", 2, "--timeout"),
    ],
)
def test_a_failure_leaves_everything_as_it_was(mixed, tmp_path, name, status, words):
    out, scratch = tmp_path / "out", tmp_path / "scratch"
    out.mkdir()
    scratch.mkdir()
    earlier = {"m.onnx": b"model", "m_fixture0.bin": b"context"}
    for file, content in earlier.items():
        (out / file).write_bytes(content)
    limit = ("--timeout", 1) if name.startswith("hang") else ()
    words_of_call = ("compile", mixed, "-o", out / "m.onnx", *fault(name), *limit)
    done = hone(*words_of_call, status=status, env={**os.environ, "TMPDIR": str(scratch)})
    assert words in " ".join((done.stdout + done.stderr).split())
    assert contents(out) == earlier and not names(scratch)


def test_a_file_that_cannot_be_written_stops_them_all(mixed, tmp_path):
    (tmp_path / "out" / "m_fixture1.bin").mkdir(parents=True)
    hone("compile", mixed, "-o", tmp_path / "out" / "m.onnx", *FLAGS, "--in-process", status=2)
    assert names(tmp_path / "out") == ["m_fixture1.bin"]


def test_a_provider_that_takes_nothing_is_an_error(mixed, tmp_path):
    words = ("compile", mixed, *FLAGS, "--ep-options", "ops=None")
    assert "none of the model's nodes" in hone(*words, status=2).stderr
    assert "--dim" in hone(*words, "--device", "npu", status=2).stderr
    assert names(tmp_path) == ["mixed.onnx"]


@pytest.mark.parametrize(("ops", "status"), [("7,Relu", 0), ("7", 2)])
def test_a_complaint_in_the_providers_log_is_shown(mixed, ops, status):
    words = ("compile", mixed, *FLAGS, "--device", "npu", "--dim", "N=1")
    done = hone(*words, "--ep-options", f"ops={ops}", status=status)
    assert "says: Invalid list of operators" in done.stderr


@pytest.mark.parametrize(
    ("flags", "files"),
    [
        ((), ["conv_compiled.onnx", "conv_compiled.onnx.data"]),
        (("--embed",), ["conv_compiled.onnx"]),
        (("--format", "ort"), ["conv_compiled.ort"]),
    ],
)
def test_the_cpu_saves_its_optimized_form(convolution, tmp_path, flags, files):
    expected = session(convolution).run(None, {"x": IMAGE})[0]
    before = names(convolution.parent)
    result = hone_json("compile", convolution, *flags)
    assert result["kind"] == "optimized" and result["validated"]
    assert hone_json("sys")["runtime"]["version"] in result["tied_to"]
    assert names(convolution.parent) == sorted(before + files)
    for name in files:
        (convolution.parent / name).rename(tmp_path / name)
    shutil.rmtree(convolution.parent)
    moved = tmp_path / files[0]
    loaded = session(moved)
    np.testing.assert_allclose(loaded.run(None, {"x": IMAGE})[0], expected, atol=1e-3)
    assert loaded.get_modelmeta().custom_metadata_map["hone.tied_to"] == result["tied_to"]
    if moved.suffix == ".ort":
        assert "the .onnx file that it was made from" in hone("perf", moved, status=2).stderr
    else:
        assert "Mul" not in {node.op_type for node in onnx.load(moved).graph.node}
        hone("perf", moved, "--iterations", 2)


@pytest.mark.parametrize("flags", [(), ("--embed",), ("--format", "ort"), FLAGS])
def test_weights_come_along_from_wherever_they_lie(tmp_path, flags):
    """In a branch and in another file, or spelled so that they are decoded into memory."""
    text = """g (float[1,256] x, bool c) => (float[1,256] y) {
                r = Relu(x) m = MatMul(r, listed)
                y = If(c) <then_branch = a () => (float[1,256] p) { p = MatMul(m, inner) },
                           else_branch = b () => (float[1,256] q) { q = Constant() }> }"""
    model = parse(text)
    values = normal(256, 256, scale=0.1)
    model.graph.initializer.append(onnx.helper.make_tensor("listed", 1, values.shape, values))
    branch = model.graph.node[-1].attribute[0].g
    branch.initializer.append(onnx.numpy_helper.from_array(values.T.copy(), "inner"))
    constant = model.graph.node[-1].attribute[1].g.node[0]
    row = onnx.numpy_helper.from_array(values[:1])
    constant.attribute.append(onnx.helper.make_attribute("value", row))
    (tmp_path / "in").mkdir()
    onnx.save(model, tmp_path / "in" / "m.onnx", save_as_external_data=True)
    output = tmp_path / ("m.ort" if "ort" in flags else "m.onnx")
    hone("compile", tmp_path / "in" / "m.onnx", "-o", output, *flags)
    shutil.rmtree(tmp_path / "in")
    x = normal(1, 256)
    for taken, expected in ((True, np.maximum(x, 0) @ values @ values.T), (False, values[:1])):
        feed = {"x": x, "c": np.array(taken)}
        got = run_on_fixture(output, feed) if flags == FLAGS else session(output).run(None, feed)[0]
        np.testing.assert_allclose(got, expected, atol=1e-3)


def test_the_cpu_says_that_it_has_no_compiler(tmp_path):
    source = tmp_path / "m.onnxtxt"
    source.write_text(
        '<ir_version: 99, opset_import: ["" : 17]> g (float[2] x) => (float[2] y) { y = Relu(x) }'
    )
    printed = hone("compile", source, "--ep", "cpu").stdout
    assert "has no compiler" in printed and "Tied to:" in printed
    assert names(tmp_path) == ["m.onnxtxt", "m_compiled.onnx"]


def test_random_numbers_are_no_difference(tmp_path):
    text = "g (float[2,8] x) => (float[2,8] y) { r = RandomNormalLike(x) y = Add(x, r) }"
    source = save(parse(text), tmp_path / "m.onnx")
    assert hone_json("compile", source)["validated"]
    (drawing, _) = onnx.load(tmp_path / "m_compiled.onnx").graph.node
    assert "seed" not in {attribute.name for attribute in drawing.attribute}
    assert "random" in hone_json("compile", source, "--format", "ort")["not_validated"]


def test_the_input_is_never_replaced(tmp_path):
    text = "g (float[N,32] x) => (float[N,32] y) { y = MatMul(x, w) }"
    source = tmp_path / "m.onnx"
    onnx.save(parse(text, w=W), source, save_as_external_data=True, location="out.onnx.data")
    before = contents(tmp_path)
    for output in (source, tmp_path / "out.onnx"):
        assert "choose another name" in hone("compile", source, "-o", output, status=2).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--format", "ort", "-o", "m.onnx"), "ends in .ort"),
        (("--ep", "qnn", "--format", "ort"), "cannot hold"),
        (("--ep", "vitisai"), "Ryzen AI"),
        (("--ep", "cpu,qnn"), "one provider"),
        (("-o", "."), "folder"),
        (("--dim", "M=1"), "'M'"),
        (("--list",), "takes no model"),
    ],
)
def test_bad_requests(mixed, tmp_path, flags, words):
    assert words in hone("compile", mixed, *flags, status=2, cwd=tmp_path).stderr
    assert names(tmp_path) == ["mixed.onnx"]


def test_the_layout_of_images_reaches_the_compiling_process(mixed):
    words = ["compile", mixed, *fixture.FLAGS, "--layout", "nhwc"]
    assert "as --layout says" in hone(*words, status=2).stderr


def test_list():
    found = hone_json("compile", "--list", "--ep-library", fixture.LIBRARY)["compilers"]
    by_name = {entry["ep"]: entry for entry in found}
    assert (by_name["cpu"]["kind"], by_name["cpu"]["status"]) == ("optimized", "runs")
    assert by_name[fixture.NAME]["status"] == "runs"
    assert (by_name["vitisai"]["kind"], by_name["vitisai"]["status"]) == (
        "epcontext",
        "unavailable",
    )
    assert "--ep qnn: an EPContext model" in hone("compile", "--list").stdout


def test_a_compiled_model_cannot_be_text(tmp_path):
    path = save(parse("g (float[2] x) => (float[2] y) { y = Relu(x) }"), tmp_path / "m.onnx")
    error = hone("compile", path, "-o", tmp_path / "out.ONNXTXT", status=2).stderr
    assert "cannot be text" in error and names(tmp_path) == ["m.onnx"]


@pytest.mark.parametrize(
    "flags", [fault("no_contexts"), fixture.called("MIGraphX")], ids=["plugin", "known"]
)
def test_a_provider_that_cannot_save_its_work_gets_the_basic_rewrites(tmp_path, flags):
    text = """g (float[N,32] x) => (float[N,32] y)
              { a = Relu(x) v = Transpose(w) c = MatMul(a, v) y = Abs(c) }"""
    source = save(parse(text, w=W), tmp_path / "m.onnx")
    found = hone_json("compile", source, "-o", tmp_path / "c.onnx", *flags)
    assert found["kind"] == "optimized" and found["compiles_on_load"] and found["validated"]
    made = onnx.load(tmp_path / "c.onnx")
    assert [node.op_type for node in made.graph.node] == ["Relu", "MatMul", "Abs"]
    (y,) = session(made).run(None, {"x": X})
    np.testing.assert_allclose(y, np.abs(np.maximum(X, 0) @ W.T), atol=1e-5)
    assert "at each load" in " ".join(hone("compile", source, *flags).stdout.split())

    built = hone_json("build", source, "-o", tmp_path / "out", "--iterations", 3, *flags)
    assert built["passed"]
    hone("eval", tmp_path / "out" / "model.onnx", "--reference", source, *flags)


def test_the_list_tells_of_a_provider_that_compiles_at_each_load():
    words = ("compile", "--list", *fixture.called("MIGraphX"))
    (found,) = hone_json(*words)["compilers"]
    assert (found["status"], found["kind"], found["compiles_on_load"]) == (
        "runs",
        "optimized",
        True,
    )
    assert "compiles at each load" in hone(*words).stdout
