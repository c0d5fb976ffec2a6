"""hone run, against Python's onnxruntime, NumPy and Pillow."""

import csv
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from onnx import numpy_helper
from PIL import Image
from support import (
    fixture_provider,
    hone,
    hone_json,
    normal,
    parse,
    processes,
    save,
    session,
)

ROWS = normal(3, 4)
PHOTO = np.random.default_rng(0).integers(0, 256, (6, 8, 3), dtype=np.uint8)
RELU = "g (float[N,4] x) => (float[N,4] y) { y = Relu(x) }"
NAMES = ["cat", "größe", "dog, hound", "eel"]


def passing(kind, opset=17):
    return parse(f"g ({kind} x) => ({kind} y) {{ y = Identity(x) }}", opset)


def outputs(model, *flags):
    path = model.with_name("out.npz")
    hone("run", model, *flags, "-o", path)
    with np.load(path) as arrays:
        return dict(arrays)


def values(model, inputs, *flags):
    path = model.with_name("in.json")
    path.write_text(json.dumps(inputs))
    result = hone_json("run", model, "--input-data", path, "--elements", *flags)
    return [{o["name"]: o["value"] for o in sample["outputs"]} for sample in result["samples"]]


@pytest.fixture
def relu(tmp_path):
    np.savez(tmp_path / "m.npz", x=ROWS)
    return save(parse(RELU), tmp_path / "m.onnx")


@pytest.mark.parametrize(
    "flags",
    [(), ("--bind", "device", "--iterations", 3), ("--bind", "device", *fixture_provider.FLAGS)],
    ids=["cpu", "bound", "plugin"],
)
def test_samples_come_back_along_the_leading_axis(relu, flags):
    old = relu.rename(relu.with_suffix(".pb"))
    actual = outputs(old, "--input-data", relu.with_suffix(".npz"), *flags)
    np.testing.assert_array_equal(actual["y"], np.maximum(ROWS, 0), strict=True)


def test_each_element_type_is_saved_for_numpy(tmp_path):
    kinds = {10: "float16", 11: "double", 2: "uint8", 5: "int16", 13: "uint64", 9: "bool"}
    kinds |= {16: "bfloat16"}
    declared = ", ".join(f"{kind}[3] y{to}" for to, kind in kinds.items())
    casts = " ".join(f"y{to} = Cast<to = {to}>(x)" for to in kinds)
    text = f"g (float[3] x) => ({declared}, int64 n) {{ {casts} n = Size(x) }}"
    x = np.float32([0, 1, 96])
    np.save(tmp_path / "x.npy", x)
    actual = outputs(save(parse(text), tmp_path / "m.onnx"), "--input-data", tmp_path / "x.npy")
    for to, kind in kinds.items():
        expected = x.astype(kind.replace("bfloat16", "float32"))
        np.testing.assert_array_equal(actual[f"y{to}"], expected, strict=True)
    np.testing.assert_array_equal(actual["n"], np.int64(3), strict=True)


def test_strings_in_and_out(tmp_path):
    text = "g (string[N] x) => (string[N] y) { y = StringConcat(x, x) }"
    model = save(parse(text, 20), tmp_path / "m.onnx")
    words = np.array(["größe", "", "\x1b[2J", "\U0001d11e"])
    np.savez(tmp_path / "in.npz", x=words)
    (expected,) = session(model).run(None, {"x": words})
    assert outputs(model, "--input-data", tmp_path / "in.npz")["y"].tolist() == expected.tolist()
    assert values(model, {"x": words.tolist()}) == [{"y": expected.tolist()}]
    shown = hone("run", model, "--input-data", tmp_path / "in.npz").stdout
    assert "größegröße" in shown and "\x1b" not in shown


@pytest.mark.parametrize("keys", ['strings = ["a", "b", "c", "d"]', "int64s = [2, 4, 6, 8]"])
def test_a_classifiers_maps(relu, keys):
    kind = "string" if "strings" in keys else "int64"
    text = f"""g (float[N,4] x) => (seq(map({kind}, float)) p) {{
        s = Softmax(x) p = ai.onnx.ml.ZipMap<classlabels_{keys}>(s) }}"""
    (maps,) = session(save(parse(text), relu)).run(None, {"x": ROWS})
    actual = outputs(relu, "--input-data", relu.with_suffix(".npz"))
    assert [dict(zip(actual["p/keys"], row, strict=True)) for row in actual["p/values"]] == maps
    result = hone_json("run", relu, "--input-data", relu.with_suffix(".npz"), "--top", 1)
    for sample, expected in zip(result["samples"], maps, strict=True):
        ((best,),) = sample["outputs"][0]["top"]
        assert best["label" if kind == "string" else "class"] == max(expected, key=expected.get)


def test_a_map_as_input(tmp_path):
    text = """g (map(string, float) m) => (float[1,3] y) {
        y = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b", "c"]>(m) }"""
    model = save(parse(text), tmp_path / "m.onnx")
    assert values(model, [{"m": {"c": 2.5, "a": 1}}, {"m": {}}]) == [
        {"y": [[1, 0, 2.5]]},
        {"y": [[0, 0, 0]]},
    ]


def test_sequences_in_and_out(tmp_path):
    model = save(passing("seq(float[K])"), tmp_path / "m.onnx")
    given = [[1, "inf"], [3]]
    assert values(model, {"x": []}) == [{"y": []}]
    assert values(model, {"x": given}) == [{"y": given}]
    actual = outputs(model, "--input-data", tmp_path / "in.json")
    assert {key: array.tolist() for key, array in actual.items()} == {
        "y/0": [1, np.inf],
        "y/1": [3],
    }


@pytest.mark.parametrize("bind", ["cpu", "device"])
def test_optionals_in_and_out(tmp_path, bind):
    text = """g (optional(float[2]) x) => (bool has, optional(float[2]) none) {
        has = OptionalHasElement(x) none = Optional<type: type_proto = float[2]>() }"""
    model = save(parse(text, 18), tmp_path / "m.onnx")
    assert values(model, [{"x": [1, 2]}, {"x": None}], "--bind", bind) == [
        {"has": True, "none": None},
        {"has": False, "none": None},
    ]


def test_outputs_of_changing_shape_are_saved_apart(relu):
    save(parse("g (float[N,4] x) => (int64[2,K] y) { r = Relu(x) y = NonZero(r) }"), relu)
    x = np.float32([[1, 0, 0, 0], [0, 1, 1, 0]])
    np.savez(relu.with_suffix(".npz"), x=x)
    actual = outputs(relu, "--input-data", relu.with_suffix(".npz"))
    assert actual["y/0"].tolist() == [[0], [0]] and actual["y/1"].tolist() == [[0, 0], [1, 2]]


@pytest.mark.parametrize(("layout", "kind"), [("nchw", "[1,3,6,8]"), ("nhwc", "[1,6,8,3]")])
@pytest.mark.parametrize("color", ["rgb", "bgr", "gray", "yuv"])
def test_colour_orders_and_layouts(tmp_path, color, layout, kind):
    image = Image.fromarray(PHOTO)
    image.save(tmp_path / "a.png")
    model = save(passing("float" + kind), tmp_path / "m.onnx")
    actual = outputs(model, "--input-data", tmp_path / "a.png", "--color", color, "--scale", 1)["y"]
    expected = {
        "rgb": PHOTO,
        "bgr": PHOTO[..., ::-1],
        "gray": np.asarray(image.convert("L").convert("RGB")),
        "yuv": np.asarray(image.convert("YCbCr")),
    }[color]
    pixels = actual[0].transpose(1, 2, 0) if layout == "nchw" else actual[0]
    np.testing.assert_allclose(pixels, expected, atol=1.1)


def test_generated_images_follow_colour_and_layout(tmp_path):
    model = save(passing("uint8[N,A,B,C]"), tmp_path / "m.onnx")
    rgb = outputs(model, "--color", "rgb")["y"]
    assert rgb.shape == (1, 3, 224, 224) and rgb.std() > 20
    bgr = outputs(model, "--color", "BGR", "--layout", "nhwc", "--samples", 2)["y"]
    np.testing.assert_array_equal(bgr[0, ..., ::-1].transpose(2, 0, 1), rgb[0])
    assert not np.array_equal(bgr[0], bgr[1])


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(NAMES).encode(),
        ("\r\n" + "\r\n\r\n".join(NAMES) + "\r\n\r\n").encode("utf-8-sig"),
        "\r\n".join(NAMES).encode("utf-16"),
        "\r".join(NAMES).encode("cp1252"),
        "".join(f"{i}: {name}\n" for i, name in enumerate(NAMES)).encode(),
        "".join(["id,name\n", *(f'{i + 1},"{name}"\n' for i, name in enumerate(NAMES))]).encode(),
        repr(dict(enumerate(NAMES))).replace(", 1", ",\n 1").replace("', ", "',\n ").encode(),
        "".join(
            ["My classes\n\nmid;Name;index\n", *(f"m{i};{NAMES[i]};{i}.0\n" for i in (3, 1, 2, 0))]
        ).encode(),
        "".join(f"{i},{name}\n" for i, name in enumerate(NAMES)).encode(),
        json.dumps(NAMES).encode("utf-16"),
        json.dumps({"id2label": dict(enumerate(NAMES))}).encode(),
        json.dumps({i: [f"n{i}", name] for i, name in enumerate(NAMES)}).encode(),
    ],
    ids=[
        "plain",
        "bom",
        "utf16",
        "mac",
        "numbered",
        "csv",
        "python",
        "excel",
        "unquoted",
        "list",
        "config",
        "keras",
    ],
)
def test_top_classes_by_name(relu, content):
    logits = np.float32([1, 4, 3, 2])
    np.save(relu.with_name("x.npy"), logits)
    relu.with_name("names").write_bytes(content)
    flags = ["--input-data", "x.npy", "--labels", "names", "--top", 3]
    (top,) = hone_json("run", relu, *flags, cwd=relu.parent)["samples"][0]["outputs"][0]["top"]
    assert [(entry["class"], entry["label"]) for entry in top] == [(i, NAMES[i]) for i in (1, 2, 3)]
    assert top[0]["probability"] == pytest.approx(np.exp(4) / np.exp(logits).sum())


def test_signs_are_classes_and_a_background_is_not_assumed_silently(tmp_path):
    model = save(passing("float[1,12]"), tmp_path / "m.onnx")
    np.save(tmp_path / "x.npy", -np.arange(12.0))
    (tmp_path / "names").write_text("\n".join("#,;abcdefgh"))
    flags = ["--input-data", "x.npy", "--labels", "names", "--json"]
    done = hone("run", model, *flags, cwd=tmp_path)
    (top,) = json.loads(done.stdout)["samples"][0]["outputs"][0]["top"]
    assert [entry["label"] for entry in top] == ["background", *"#,;a"]
    assert "names 11 classes and output 'y' scores 12" in done.stderr


def test_expected_outputs_are_checked(relu):
    data, right = relu.with_suffix(".npz"), np.maximum(ROWS, 0)
    np.savez(data, x=ROWS, y=right)
    assert "y matches" in hone("run", relu, "--input-data", data).stdout
    right[2, 3] += 0.05
    np.savez(data, x=ROWS, y=right)
    assert "largest error 0.05" in hone("run", relu, "--input-data", data, status=1).stdout
    hone("run", relu, "--input-data", data, "--min-cosine", 0.99)
    np.savez(data, x=ROWS, y=[0, 3, 1])
    assert hone_json("run", relu, "--input-data", data)["expected"] == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("m.onnx -o out.txt", ".npz, .npy or .json"),
        ("m.onnx --input-data m.npz -o m.npz", "would overwrite an input, the samples"),
        ("m.onnx --labels three.txt", "names 3 classes, and no output has that many"),
        ("m.onnx --color rgb", "no input of the model takes images"),
        ("m.onnx --color grb", "--color"),
        ("m.onnx --input-data typo.json", "no input 'xs'"),
        ("m.onnx --input-data ragged.json", "lists of equal length"),
        ("m.onnx --folder .", "not both"),
        ("m.onnx --each colour=rgb", "did you mean 'color'?"),
        ("m.onnx --each bind=gpu", "--bind"),
        ("--folder absent", "no file or folder 'absent'"),
        ("--folder empty", "holds no .onnx"),
        ("--folder . --dim M=2", "suits no model"),
        ("--folder . --top 2", "is for one run"),
        ("--folder . --csv m.onnx", "would overwrite"),
        ("--folder . --log-file m.npz", "would overwrite"),
        ("--folder . --ort-lib three.txt", "three.txt"),
    ],
)
def test_refusals(relu, words, cause):
    folder = relu.parent
    (folder / "empty").mkdir()
    (folder / "three.txt").write_text("a\nb\nc\n")
    (folder / "typo.json").write_text('{"xs": [1, 2, 3, 4]}')
    (folder / "ragged.json").write_text('{"x": [[1, 2, 3, 4], [1]]}')
    before = {path: path.read_bytes() for path in folder.glob("*.*")}
    assert cause in hone("run", *words.split(), status=2, cwd=folder).stderr
    assert {path: path.read_bytes() for path in folder.glob("*.*")} == before


def with_test_data(folder, expected):
    (folder / "test_data_set_0").mkdir(parents=True)
    for name, array in (("input_0", ROWS), ("output_0", expected)):
        content = numpy_helper.from_array(array).SerializeToString()
        (folder / "test_data_set_0" / f"{name}.pb").write_bytes(content)
    save(parse(RELU), folder / "model.onnx")


@pytest.mark.posix("a link, and a name with a control character")
def test_a_folder_gives_a_row_for_each_model(relu):
    folder = relu.parent
    save(passing("int64[K]"), folder / "=old\x1b.PB")
    (folder / "cut.onnx").write_bytes(relu.read_bytes()[:30])
    save(parse("g (float x) => (float y) { y = com.example.Odd(x) }"), folder / "odd.onnx")
    with_test_data(folder / "right", np.maximum(ROWS, 0))
    with_test_data(folder / "wrong", ROWS)
    for stray in (".DS_Store", "._m.onnx", "notes.txt", "m.onnx.data"):
        (folder / stray).write_text("stray")
    (folder / "loop").symlink_to(folder)
    done = hone("run", "--folder", folder, "--dim", "K=2", "--csv", folder / "rows.csv", status=1)
    with (folder / "rows.csv").open(newline="") as file:
        rows = {row["model"]: row for row in csv.DictReader(file)}
    assert {name: (row["result"], row["samples"]) for name, row in rows.items()} == {
        "'=old\\x1b.PB": ("PASSED", "1"),
        "cut.onnx": ("FAILED", ""),
        "m.onnx": ("PASSED", "3"),
        "odd.onnx": ("FAILED", ""),
        "right/model.onnx": ("PASSED", "1"),
        "wrong/model.onnx": ("FAILED", "1"),
    }
    assert "truncated" in rows["cut.onnx"]["reason"] and "Odd" in rows["odd.onnx"]["reason"]
    assert "output 'y' is not as expected" in rows["wrong/model.onnx"]["reason"]
    assert done.stdout.count("PASSED") == done.stdout.count("FAILED") == 3
    assert "\x1b" not in done.stdout


def test_a_childs_warning_names_its_model(relu):
    save(parse("g (float[N,4] x, float k) => (float[N,4] y) { y = Add(x, k) }"), relu)
    assert "warning: m.onnx: " in hone("run", "--folder", relu.parent, "--generate-missing").stderr


@pytest.mark.parametrize(
    ("fault", "flags", "reason"),
    [("crash_on_run", [], "crashed"), ("hang_on_load", ["--timeout", 1], "no answer in 1 s")],
)
def test_a_crash_or_a_hang_is_one_row(relu, fault, flags, reason):
    relu.with_name("z.onnx").write_bytes(relu.read_bytes())
    flags = [*fixture_provider.fault(fault), *flags]
    rows = hone_json("run", "--folder", relu.parent, *flags, status=1)["rows"]
    assert [(row["model"], reason in row["reason"]) for row in rows] == [
        ("m.onnx", True),
        ("z.onnx", True),
    ]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def has_loaded_provider(pid):
    return fixture_provider.LIBRARY.name in Path(f"/proc/{pid}/maps").read_text()


def start(*words, **environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return processes.start(*words, env={**os.environ, **environment}, **pipes)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
@pytest.mark.posix("signals")
def test_a_signal_stops_the_child_too(relu, tmp_path_factory, name):
    number = signal.Signals[name]
    scratch, rows = tmp_path_factory.mktemp("scratch"), relu.with_name("rows.csv")
    flags = ["--csv", rows, *fixture_provider.fault("hang_on_run")]
    with start("run", "--folder", relu.parent, *flags, TMPDIR=str(scratch)) as parent:
        children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
        child = int(wait_for(children.read_text))
        wait_for(lambda: has_loaded_provider(child))
        assert list(scratch.iterdir())
        parent.send_signal(number)
        assert parent.communicate(timeout=60) == ("", "") and parent.returncode == -number
    wait_for(lambda: not is_running(child))
    assert not rows.exists()
    assert number == signal.SIGKILL or not list(scratch.iterdir())


def test_a_second_interrupt_ends_a_hanging_runtime(relu):
    with start("run", relu, *fixture_provider.fault("hang_on_load")) as process:
        assert any("the fixture hangs" in line for line in process.stderr)
        processes.interrupt(process)
        assert any("Ctrl-C again" in line for line in process.stderr)
        processes.interrupt(process)
        assert process.wait(60) == processes.INTERRUPTED


def test_the_log_file_gets_its_folder(tmp_path):
    path, log = save(parse(RELU), tmp_path / "m.onnx"), tmp_path / "logs" / "today" / "run.log"
    hone("run", path, "--log-file", log)
    assert "ONNX Runtime" in log.read_text()
    assert "cannot write" in hone("run", path, "--log-file", path / "a" / "log", status=2).stderr
