"""`hone eval --mode accuracy`, and labels as people save them."""

import json

import numpy as np
import pytest
from PIL import Image
from support import hone, hone_json, normal, parse, save

X, W = normal(40, 16), normal(16, 8, seed=1)
LABELS = (X @ W + normal(40, 8, seed=2, scale=4)).argmax(1)
LINEAR = """g (float[B,16] x) => (float[B,16] features, float[B,8] logits) {
    features = Neg (x)
    logits = MatMul (x, w)
}"""


def top(scores, labels, k):
    return 100 * np.mean((np.argsort(-scores, axis=-1)[..., :k] == labels[..., None]).any(-1))


def words_for(tmp_path, model=None, x=X, **arrays):
    np.savez_compressed(tmp_path / "data.npz", x=x, **arrays)
    path = save(model or parse(LINEAR, w=W), tmp_path / "m.onnx")
    return ["eval", path, "--mode", "accuracy", "--input-data", tmp_path / "data.npz"]


def test_accuracy_and_its_drop_are_numpys(tmp_path):
    worse = W + normal(16, 8, seed=3)
    words = words_for(tmp_path, parse(LINEAR, w=worse), labels=LABELS)
    words += ["--reference", save(parse(LINEAR, w=W), tmp_path / "r.onnx")]
    found = hone_json(*words)
    for key, w in ("accuracy", worse), ("reference_accuracy", W):
        assert found[key]["output"] == "logits"
        assert found[key]["top1"] == pytest.approx(top(X @ w, LABELS, 1))
        assert found[key]["top5"] == pytest.approx(top(X @ w, LABELS, 5))
    drop = top(X @ W, LABELS, 1) - top(X @ worse, LABELS, 1)
    assert found["drop"] == pytest.approx(drop) and drop > 1
    assert (
        f"drops {drop:.2f} points, within"
        in hone(*words, "--max-accuracy-drop", f"{drop:.1f}").stdout
    )
    assert "beyond the allowed" in hone(*words, "--max-accuracy-drop", 1, status=1).stdout


@pytest.mark.parametrize("labels", [LABELS[:, None] * 1.0, np.eye(8)[LABELS], LABELS.astype(str)])
def test_arrays_of_labels_and_fixed_batches(tmp_path, labels):
    found = hone_json(*words_for(tmp_path, parse(LINEAR.replace("B", "6"), w=W), labels=labels))
    assert (found["samples"], found["accuracy"]["labels"]) == (6, 36)
    assert found["accuracy"]["top1"] == pytest.approx(top(X[:36] @ W, LABELS[:36], 1))


def test_a_label_for_each_pixel(tmp_path):
    x, labels = normal(3, 7, 4, 5), np.random.default_rng(1).integers(0, 7, (3, 4, 5))
    labels[0] = -100
    model = parse("g (float[N,7,4,5] x) => (float[N,7,4,5] y) { y = Identity (x) }")
    found = hone_json(*words_for(tmp_path, model, x, labels=labels))["accuracy"]
    assert found["labels"] == 40
    assert found["top5"] == pytest.approx(top(np.moveaxis(x[1:], 1, -1), labels[1:], 5))


@pytest.mark.parametrize("classes", [list("hgfedcba"), [-1, 1, 3, 5, 7, 9, 11, 13]])
@pytest.mark.parametrize("outputs", ["label, maps", "maps", "label, scores"])
def test_label_outputs_and_zipmap(tmp_path, classes, outputs):
    ints, strings = ("ints", "int64s"), ("strings", "strings")
    own, zipped = strings if isinstance(classes[0], str) else ints
    text = f"""g (float[N,16] x) => ({outputs}) {{
        label, scores = ai.onnx.ml.LinearClassifier <classlabels_{own} = {json.dumps(classes)},
            coefficients = {W.T.ravel().tolist()}, intercepts = {[0.0] * 8}> (x)
        maps = ai.onnx.ml.ZipMap <classlabels_{zipped} = {json.dumps(classes)}> (scores)
    }}"""
    found = hone_json(*words_for(tmp_path, parse(text), labels=np.array(classes)[LABELS]))
    assert found["accuracy"]["top1"] == pytest.approx(top(X @ W, LABELS, 1))
    ranked = pytest.approx(top(X @ W, LABELS, 5))
    assert found["accuracy"]["top5"] == (ranked if "maps" in outputs else None)


def lines(pattern, head="", end="\n"):
    return head + "".join(pattern.format(i=i, y=y) + end for i, y in enumerate(LABELS))


@pytest.mark.parametrize(
    "content",
    [
        lines("{y:.18e}", "# from numpy\n").encode(),
        lines(" {y} ", "truth\r\n\r\n", "\r\n").encode("utf-16"),
        lines("{i},{y}", ",0\n").encode("utf-8-sig"),
        lines('"{y},0";"a; b";{i};', "sep=;\nMy results;;\nLabel;Note;Id\n", "\r").encode(),
        lines("{y}", end=" ").encode(),
        json.dumps({"labels": LABELS.tolist()}).encode(),
        json.dumps([{"id": i, "label": int(y)} for i, y in enumerate(LABELS)]).encode(),
    ],
    ids=["savetxt", "notepad", "pandas", "excel", "one line", "json", "records"],
)
def test_label_files(tmp_path, content):
    (tmp_path / "labels").write_bytes(content)
    found = hone_json(*words_for(tmp_path), "--labels", tmp_path / "labels")
    assert found["accuracy"]["top1"] == pytest.approx(top(X @ W, LABELS, 1))


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (None, [], "no array called 'labels'"),
        ("1\n2\n", [], "2 labels for 40 samples"),
        ("", [], "0 labels for 40 samples"),
        ("8\n" * 40, [], "has the label 8, and output 'logits' scores the classes 0 to 7"),
        ("cat\ndog\n" * 20, [], "2 different names, such as 'cat', and the model has 8"),
        ("0\n1\n2\n3\nn/a\n4\n5\n6\n" * 5, [], "the label 'n/a' is no whole number"),
        ("1\n" * 120, [], "for the 3 labels of a sample; 'features' is float[1,16]"),
        ("1,2,3\n" * 40, [], "calls one of them 'label'"),
        ("id,label\n" + "1,\n" * 40, [], "has no label"),
        ("[1, [2]]", [], "entry 2 is not"),
        ("1\n" * 40, ["--per-layer"], "--per-layer is for --mode compare"),
        ("1\n" * 40, ["--max-accuracy-drop", 1], "add --reference"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_refusals(tmp_path, content, flags, message):
    if content is not None:
        (tmp_path / "labels").write_text(content)
        flags = [*flags, "--labels", tmp_path / "labels"]
    assert message in hone(*words_for(tmp_path), *flags, status=2).stderr


# Each is red, green or blue, which the model below calls 0, 1 and 2.
PICTURES = {"blue/a.png": 2, "blue/b c.png": 2, "green/a.png": 1, "red/d.png": 0, "red/e.png": 2}


@pytest.mark.parametrize(
    ("content", "right"),
    [
        (None, 2),
        ("red\ngreen\nblue\n", 4),
        ("red the colour, of blood\ngreen grass\nblue sky, sea\n", 4),
        ('{"blue": 2, "red": 0, "green": 1}', 4),
        ("2\n2\n1\n0\n2\n", 5),
        ("".join(f"{name} {y}\n" for name, y in reversed(PICTURES.items())), 5),
        ("y,file\n2,e\n0,d.png\n2,C:\\set\\blue\\a.png\n1,green/a.png\n2,b c.png\n", 5),
        ("blue/a.png,1\ngreen/a.png,1\nd.png,0\n", "no label for the image 'blue/b c.png'"),
        ("a.png,2\nb c.png,2\nd.png,0\ne.png,2\n", "'a.png' may be the image 'blue/a.png' or"),
        ("name,label\nred,0\ngreen,1\nblue,2\n", 4),
        (
            "file,note,label\n"
            + "".join(f'{name},"one\r\n\nz.png,x,1",{y}\n' for name, y in PICTURES.items()),
            5,
        ),
    ],
)
def test_images_by_folder_or_by_name(tmp_path, content, right):
    for name, colour in PICTURES.items():
        (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (5, 4), ["red", "lime", "blue"][colour]).save(tmp_path / "set" / name)
    text = "g (float[N,3,2,2] x) => (float[N,3,1,1] y) { y = GlobalAveragePool (x) }"
    words = ["eval", save(parse(text), tmp_path / "m.onnx"), "--mode", "accuracy"]
    words += ["--input-data", tmp_path / "set"]
    if content:
        (tmp_path / "labels").write_text(content)
        words += ["--labels", tmp_path / "labels"]
    if isinstance(right, str):
        assert right in hone(*words, status=2).stderr
    else:
        assert hone_json(*words)["accuracy"]["correct"] == right
