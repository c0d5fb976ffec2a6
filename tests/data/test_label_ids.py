"""Labels reach the samples that their ids name, or are refused."""

import io
import json

import numpy as np
import pytest
from PIL import Image
from support import hone, hone_json, parse, save

RNG = np.random.default_rng(0)
COUNT = 12
LABELS = np.arange(COUNT) * 5 // 4 % 3
X = np.eye(3, dtype=np.float32)[LABELS]  # so the right labels score 100
IN_ORDER, SHUFFLED = np.arange(COUNT), RNG.permutation(COUNT)
NUMBERS = RNG.permutation(COUNT)
NAMES = np.array([f"s{n}" for n in NUMBERS])


def rows(head, pattern, order=SHUFFLED):
    fields = [
        {"i": i, "n": NUMBERS[i], "y": LABELS[i], "x": ",".join(map(str, X[i]))} for i in order
    ]
    return (head + "".join(pattern.format(**f) + "\n" for f in fields)).encode()


def named(classes):
    return "".join(f"{NAMES[i]},{classes[LABELS[i]]}\n" for i in IN_ORDER).encode()


def npz(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def as_json(value):
    return json.dumps(value, default=np.ndarray.tolist).encode()


PLAIN, WITH_IDS = npz(x=X), npz(x=X, id=NUMBERS)
BY_NUMBER = rows("id,label\n", "{n},{y}")
NO_IDS = "the samples have no ids to match with"
AMBIGUOUS = "its rows may be in the order of the samples, or"

# The samples, the labels, and None or the refusal.
CASES = {
    "ids": (WITH_IDS, BY_NUMBER, None),
    "sorted ids": (WITH_IDS, rows("id,label\n", "{n},{y}", NUMBERS.argsort()), None),
    "other title": (npz(x=X, sample_ids=NUMBERS * 1.0), BY_NUMBER, None),
    "own title": (npz(x=X, patient=NAMES), rows("patient,label\n", "s{n},{y}"), None),
    "label first": (npz(x=X, ids=NAMES), rows("truth,id\n", "{y},s{n}"), None),
    "no header": (npz(x=X, ids=NAMES), rows("", "s{n} {y}"), None),
    "savetxt": (WITH_IDS, rows("# label,id\n", "{y},{n}"), None),
    "padded": (WITH_IDS, rows(",Id,label\n", "{i},{n:03},{y}") + b"12,99,n/a\n", None),
    "quoted newlines": (WITH_IDS, rows("id,note,label\n", '{n},"a\n\n# b\n5,x,1",{y}'), None),
    "two columns": (
        npz(x=X, user_id=NUMBERS // 3, item_id=NUMBERS % 3),
        b"user_id,item_id,label\n"
        + "".join(f"{NUMBERS[i] // 3},{NUMBERS[i] % 3},{LABELS[i]}\n" for i in SHUFFLED).encode(),
        None,
    ),
    "json lines": (WITH_IDS, rows("", '{{"id": {n}, "label": {y}}}'), None),
    "json object": (WITH_IDS, as_json({str(NUMBERS[i]): int(LABELS[i]) for i in SHUFFLED}), None),
    "json columns": (WITH_IDS, as_json({"id": NUMBERS[SHUFFLED], "label": LABELS[SHUFFLED]}), None),
    "npz": (WITH_IDS, npz(id=NUMBERS[SHUFFLED], labels=X[SHUFFLED]), None),
    "csv samples": (rows("id,a,b,c\n", "{n},{x}", IN_ORDER), BY_NUMBER, None),
    "same index": (rows(",a,b,c\n", "{n},{x}"), rows(",label\n", "{n},{y}"), None),
    "same order": (npz(x=X, patient=NUMBERS), rows("id,label\n", "{n},{y}", IN_ORDER), None),
    "title rows": (WITH_IDS, rows("My labels,\n,\nid,label\n", "{n},{y}"), None),
    "title alone": (WITH_IDS, rows("My labels,\n,\n", "{n},{y}"), None),
    "two headers": (WITH_IDS, rows("Details,Values\nlabel,id\n", "{y},{n}"), None),
    "note with a number": (WITH_IDS, rows("version,2\nid,label\n", "{n},{y}"), None),
    "numbered titles": (PLAIN, rows("0,1,2,label\n", "{x},{y}", IN_ORDER), None),
    "class called path": (npz(x=X, id=NAMES), named(["grass", "path", "road"]), None),
    "blanks": (npz(x=X, id=NAMES), named(["a", "b", "c"]).replace(b",a\n", b',"a "\n', 1), None),
    "late comment": (WITH_IDS, BY_NUMBER + b"# end\n", None),
    "ctrl-z": (WITH_IDS, BY_NUMBER + b"\x1a", None),
    "no-break space": (WITH_IDS, BY_NUMBER[:-1] + b"\xa0\n", None),
    "json samples": (rows("", '{{"id": {n}, "x": [{x}]}}', IN_ORDER), BY_NUMBER, None),
    "batches": (npz(x=X.reshape(3, 4, 3), id=NUMBERS.reshape(3, 4)), BY_NUMBER, None),
    "json batches": (
        as_json([{"id": NUMBERS[i : i + 6], "x": X[i : i + 6]} for i in (0, 6)]),
        npz(id=IN_ORDER, labels=LABELS[NUMBERS.argsort()]),
        None,
    ),
    "own column": (rows("a,b,c,target\n", "{x},{y}"), None, None),
    "own key": (rows("", '{{"x": [{x}], "label": {y}}}'), None, None),
    "shared texts": (
        rows("text,x0,x1,x2\n", "No. {n},{x}", IN_ORDER),
        rows("text,label\n", "No. {n},{y}"),
        None,
    ),
    "class names": (PLAIN, rows("label,name\n", "{y},kind{y}", IN_ORDER), None),
    "class names first": (PLAIN, rows("", "kind{y},{y}", IN_ORDER), None),
    "speakers": (PLAIN, rows("speaker_id,label\n", "7{y},{y}", IN_ORDER), None),
    "times": (PLAIN, rows("label,timestamp\n", "{y},17{n}", IN_ORDER), None),
    "row numbers": (PLAIN, rows("id,label\n", "{i},{y}", IN_ORDER), None),
    "index beside ids": (npz(x=X, id=NAMES), rows(",label\n", "{i},{y}", IN_ORDER), None),
    "shuffled": (PLAIN, rows("id,label\n", "{i},{y}"), NO_IDS),
    "shuffled index": (PLAIN, rows(",label\n", "{i},{y}"), NO_IDS),
    "shuffled, no header": (PLAIN, rows("", "{i},{y}"), NO_IDS),
    "shuffled, own title": (PLAIN, rows("Nr,note,label\n", "{i},a b,{y}"), NO_IDS),
    "shuffled records": (PLAIN, rows("", '{{"id": {i}, "label": {y}}}'), NO_IDS),
    "shuffled columns": (PLAIN, as_json({"id": SHUFFLED, "label": LABELS[SHUFFLED]}), NO_IDS),
    "shuffled npz": (PLAIN, npz(ids=SHUFFLED, labels=LABELS[SHUFFLED]), NO_IDS),
    "names": (PLAIN, rows("file,label\n", "{i}.png,{y}", IN_ORDER), NO_IDS),
    "index or ids": (WITH_IDS, rows(",label\n", "{i},{y}", IN_ORDER), AMBIGUOUS),
    "reset index": (
        rows(",a,b,c\n", "{n},{x}", IN_ORDER),
        rows(",label\n", "{i},{y}", IN_ORDER),
        AMBIGUOUS,
    ),
    "reset samples": (
        rows(",a,b,c\n", "{i},{x}", IN_ORDER),
        rows(",label\n", "{n},{y}", IN_ORDER),
        AMBIGUOUS,
    ),
    "unknown title": (
        npz(x=X, patient=NUMBERS),
        rows("id,label\n", "{i},{y}", IN_ORDER),
        AMBIGUOUS,
    ),
    "other index": (rows(",a,b,c\n", "{n},{x}", IN_ORDER), rows(",label\n", "{n},{y}"), AMBIGUOUS),
    "ids of users": (npz(x=X, user_id=NUMBERS), BY_NUMBER, AMBIGUOUS),
    "row numbers beside ids": (
        npz(x=X, user_id=NAMES),
        rows("id,label\n", "{i},{y}", IN_ORDER),
        AMBIGUOUS,
    ),
    "absent": (WITH_IDS, rows("id,label\n", "{n},{y}", IN_ORDER[1:]), "no label for the sample"),
    "twice": (WITH_IDS, BY_NUMBER + b"5,7\n", "different labels for the sample whose id is '5'"),
    "pickled ids": (npz(x=X, id=NAMES.astype(object)), BY_NUMBER, "ids of the samples cannot be"),
    "moved": (WITH_IDS, rows("id,note,label\n", "{n},1,2,{y}"), "4 cells for 3 columns"),
    "no column": (rows("a,b,c\n", "{x}"), None, "nothing called 'label'"),
    "workbook": (PLAIN, b"\xd0\xcf\x11\xe0" + bytes(9), "an .xls workbook"),
}


def check(tmp_path, text, labels, refusal):
    words = ["eval", save(parse(text), tmp_path / "m.onnx"), "--mode", "accuracy"]
    words += ["--input-data", tmp_path / "data"]
    if labels:
        (tmp_path / "labels").write_bytes(labels)
        words += ["--labels", tmp_path / "labels"]
    if refusal:
        assert refusal in hone(*words, status=2).stderr
    else:
        found = hone_json(*words)["accuracy"]
        assert found["correct"] == found["labels"] == COUNT


@pytest.mark.parametrize("name", CASES)
def test_samples(tmp_path, name):
    (tmp_path / "data").write_bytes(CASES[name][0])
    check(tmp_path, "g (float[B,3] x) => (float[B,3] y) { y = Relu (x) }", *CASES[name][1:])


@pytest.mark.parametrize(
    ("samples", "ids"), [({}, [0, 1, 2]), ({"id": np.array([9, 7, 8])}, [9, 7, 8])]
)
def test_each_token_may_have_a_row(tmp_path, samples, ids):
    (tmp_path / "data").write_bytes(npz(x=X.reshape(3, 4, 3), **samples))
    table = "id,label\n" + "".join(f"{ids[i // 4]},{y}\n" for i, y in enumerate(LABELS))
    text = "g (float[B,4,3] x) => (float[B,4,3] y) { y = Relu (x) }"
    check(tmp_path, text, table.encode(), None)


def test_blanks_around_a_label_in_the_samples_make_no_new_class(tmp_path):
    lines = [
        f'{",".join(map(str, X[i]))},"{"abc"[y]}{" " * (i == 0)}"' for i, y in enumerate(LABELS)
    ]
    (tmp_path / "data").write_text("\n".join(["a,b,c,label", *lines]))
    check(tmp_path, "g (float[B,3] x) => (float[B,3] y) { y = Relu (x) }", None, None)


def test_a_guess_is_said(tmp_path):
    model = save(parse("g (float[B,3] x) => (float[B,3] y) { y = Relu (x) }"), tmp_path / "m.onnx")
    (tmp_path / "s.csv").write_bytes(rows("a,b,c,target,class\n", "{x},{y},{y}", IN_ORDER))
    (tmp_path / "l.csv").write_bytes(rows("id,label\n", "{i},{y}", IN_ORDER))
    words = ["eval", model, "--mode", "accuracy", "--input-data", tmp_path / "s.csv"]
    assert "from 'class', and not from 'target'" in hone(*words).stderr
    assert "the numbers of their rows" in hone(*words, "--labels", tmp_path / "l.csv").stderr


@pytest.mark.parametrize(
    ("pattern", "labels", "refusal"),
    [
        ("{i}.png", rows("id,label\n", "{i},{y}"), None),
        ("{n}.bmp", rows(",file,label\n", "{i},{n}.bmp,{y}", IN_ORDER), None),
        ("{n}.png", rows("id,image_id,label\n", "{i},{n},{y}", IN_ORDER), None),
        ("p{i:02}.png", rows("id,label\n", "{i},{y}", IN_ORDER), None),
        ("p{i:02}.png", rows("id,label\n", "{i},{y}"), "no label for the image 'p00.png'"),
        ("p{i}.png", rows("", "{y}", IN_ORDER), "'p11.png' comes before 'p2.png' by letters"),
        ("{next}.png", rows("id,label\n", "{i},{y}", IN_ORDER), "no label for the image '12.png'"),
        ("{y}/p{i}.png", rows("id,label\n", "{i},{y}"), "no label for the image"),
        ("{y}/p{i}.png", rows("", "{i},c{y}"), "no label for the image"),
        ("{y}/p{i}.png", b"0\n0\n1\n2\n", "no files"),
        ("n{y}/p{i}.png", b"n0 road, street\nn1 trail, path\nn2 grass, lawn\n", None),
        ("n{y}/p{i}.png", b"n0 trail, path\nn1 road, street\nn2 grass, lawn\n", None),
        ("n{y}/p{i}.png", b"n0 Boeing\nn1 Airbus\nn2 Embraer 190\n", None),
        ("n{y}/p{i}.png", b"id,name\nn0,a\nn1,b\nn2,c\n", None),
    ],
    ids=range(14),
)
def test_images(tmp_path, pattern, labels, refusal):
    for i, y in enumerate(LABELS):
        path = tmp_path / "data" / pattern.format(i=i, n=NUMBERS[i], y=y, next=i + 1)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (2, 2), ["red", "lime", "blue"][y]).save(path)
    text = "g (float[N,3,2,2] x) => (float[N,3,1,1] y) { y = GlobalAveragePool (x) }"
    check(tmp_path, text, labels, refusal)
