"""Samples in CSV, JSON and JSON Lines, and what is said of the formats that are not read."""

import gzip
import io
import json
import pickle
import struct
import wave
import zipfile

import numpy as np
import pytest
from PIL import Image
from support import normal, parse
from support.bench import DATA, run_jobs, succeeded

X = np.float32([[1.5, -2, 0.25], [4, 5e-3, 1234.5], [7, 8, 9]])
PIXELS = normal(1, 3, 40, 50)
FEATURES = "float[N, 3] x"
MIXED = "int64[N, 1] age, string[N, 1] home_town, bool[N] paid"
PEOPLE = [
    {"age": [[31]], "home_town": [['Köln, "DE"\nWest']], "paid": [True]},
    {"age": [[2**53 + 1]], "home_town": [["#1"]], "paid": [False]},
]
NAN, INF = np.nan, np.inf


def taking(inputs):
    return parse(f"g ({inputs}) => (float y) {{ y = Constant <value = float {{0}}> () }}")


def table(head="", pattern="{a},{b},{c}", end="\n"):
    rows = (pattern.format(i=i, a=a, b=b, c=c) for i, (a, b, c) in enumerate(X.tolist()))
    return head + "".join(row + end for row in rows)


def savetxt(array, **how):
    file = io.StringIO()
    np.savetxt(file, array, **how)
    return file.getvalue()


def json_lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def xs(*samples):
    return [{"x": sample} for sample in samples]


ROWS = xs(*X[:, None])

# The model's inputs, the file, and its samples.
GOOD = {
    "bare.csv": (FEATURES, table(), ROWS),
    "no extension": (FEATURES, table("BMI,PAR1,c\n"), ROWS),
    "features.csv": (FEATURES, table("a,b,c\n"), ROWS),
    "xyz.csv": (FEATURES, table("x,y,z\n"), ROWS),
    "index.csv": (FEATURES, table(",a,b,c\n", "{i},{a},{b},{c}"), ROWS),
    "index twice.csv": (FEATURES, table(",Unnamed: 0,0,1,2\n", "{i},{i},{a},{b},{c}"), ROWS),
    "numbered.csv": (FEATURES, table("0,1,2\n"), ROWS),
    "numbered with labels.csv": (FEATURES, table("0,1,2,label\n", "{a},{b},{c},cat"), ROWS),
    "ids and labels.csv": (FEATURES, table("RowId,a,b,c,y\n", "r{i},{a},{b},{c},1"), ROWS),
    "id as a feature.csv": (FEATURES, table("user_id,b,c,label\n", "{a},{b},{c},1"), ROWS),
    "remarks.csv": (FEATURES, table("a,b,c,label,remarks\n", "{a},{b},{c},1,fine"), ROWS),
    "class as a feature.csv": (FEATURES, table("age,class,fare\n"), ROWS),
    "corners.csv": (FEATURES, table("x1,y1,x2\n"), ROWS),
    "open corners.csv": ("float[N, M] x", table("x1,y1,x2,label\n", "{a},{b},{c},1"), ROWS),
    "lists.json": (FEATURES, json.dumps(X.tolist()), ROWS),
    "empty row.csv": (FEATURES, table("a,b,c\n", end="\n,,\n"), ROWS),
    "clauses.csv": ("string[N] x", "x\na; b\nc; d\ne; f\n", xs(["a; b"], ["c; d"], ["e; f"])),
    "elements.csv": (FEATURES, table("x_2,note,x_0,X_1\n", '{c},5" nail,{a},{b}'), ROWS),
    "excel.csv": (
        FEATURES,
        table("sep=;\r\nMy data;;\r\n;;\r\na;b;c;\r\n", "{a};{b};{c};", "\r\n;;\r\n")
        .replace(".", ",")
        .encode("utf-8-sig"),
        ROWS,
    ),
    "unicode.txt": (FEATURES, table("a\tb\tc\r", "{a}\t{b}\t{c}", "\r").encode("utf-16"), ROWS),
    "numbered title.csv": (FEATURES, table("Year,2024,\na,b,c\n"), ROWS),
    "latin-1.csv": ("string[N] x", "x\nKöln\n".encode("latin-1"), xs(["Köln"])),
    "big-endian.csv": ("string[N] x", "\ufeffx\n猫😀\n".encode("utf-16-be"), xs(["猫😀"])),
    "cut in a character.csv": (
        "string[N] x",
        f"x\n{'😀' * 300}\n".encode("utf-16"),
        xs(["😀" * 300]),
    ),
    "bars in a cell.csv": (FEATURES, table("a,b,c,class\n", "{a},{b},{c},p|q"), ROWS),
    "quoted separators.csv": (
        "float[N] x, string[N] s",
        '1,"a;b"\n2,"c;d"\n',
        [{"x": [1], "s": ["a;b"]}, {"x": [2], "s": ["c;d"]}],
    ),
    "savetxt.txt": (FEATURES, savetxt(X), ROWS),
    "savetxt.csv": (FEATURES, savetxt(X[:, ::-1], delimiter=",", header="x3,x2,x1"), ROWS),
    "missing.tsv": (
        FEATURES,
        "\tnan\t-inf\nNA\t1\t\n",
        xs([[NAN, NAN, -INF]], [[NAN, 1, NAN]]),
    ),
    "missing first.csv": (FEATURES, "# a note\n#N/A,1,2\n3,4,5\n", xs([[NAN, 1, 2]], [[3, 4, 5]])),
    "one missing.csv": ("float[N] x", 'x\n1\n""\n\n2\n', xs([1], [NAN], [2])),
    "batches.csv": ("float[2, 3] x", table(), xs(X[:2])),
    "open width.csv": ("float[N, M] x", table("x,y,z\n"), ROWS),
    "vectors.csv": ("float[3] x", table(), xs(*X)),
    "flattened.csv": (
        "float[N, 3, 40, 50] x",
        savetxt([PIXELS.ravel()], delimiter=","),
        xs(PIXELS),
    ),
    "flattened batch.csv": ("float[2, 2] x", "0,1,2,3,", xs([[0, 1], [2, 3]])),
    "a value a line.csv": ("float[1, 3, 3] x", savetxt(X.ravel(), newline=",\n"), xs(X[None])),
    "from zero.csv": ("float[N, 2, 2] x", "0\n0\n5\n1\n", xs([[[0, 0], [5, 1]]])),
    "zero first.csv": (FEATURES, "0,,\n1,2,3\n", xs([[0, NAN, NAN]], [[1, 2, 3]])),
    "matrix.csv": ("float[N, 1, 3, 3] x", table(), xs(X[None, None])),
    "named.csv": (
        MIXED,
        ',Paid,Home Town,age\n0,True,"Köln, ""DE""\nWest",31.0\n1,FALSE,#1,9007199254740993\n',
        PEOPLE,
    ),
    "in order.csv": (MIXED, '31,"Köln, ""DE""\nWest",1\n9007199254740993,#1,0', PEOPLE),
    "texts.csv": ("string[N] x", 'x\n#1 of 2\n" a, b "\nNA\n', xs(["#1 of 2"], [" a, b "], ["NA"])),
    "lines.jsonl": (FEATURES, json_lines(*({"id": "a", "x": r} for r in X.tolist())), ROWS),
    "lines.json": (MIXED, json_lines(*PEOPLE).replace("\n", "\r\n\r\n"), PEOPLE),
    "lists.jsonl": (FEATURES, json_lines(*X.tolist()), ROWS),
    "one list.jsonl": (FEATURES, json_lines(X[0].tolist()), ROWS[:1]),
    "records.jsonl": (
        FEATURES,
        json_lines({"a": 1, "b": NAN, "c": None, "label": 0}, {"c": 3, "b": 2, "a": 1, "label": 1}),
        xs([[1, NAN, NAN]], [[1, 2, 3]]),
    ),
    "renamed.json": (
        MIXED,
        json.dumps([{"Age": 31, "home town": "Rome", "paid": True}]),
        [{"age": [[31]], "home_town": [["Rome"]], "paid": [True]}],
    ),
    "python.json": (
        "float[4] x, string[2] s",
        json.dumps({"s": ['"NaN\\', "Infinity"], "x": [NAN, INF, -INF, None]}),
        [{"x": [NAN, INF, -INF, NAN], "s": ['"NaN\\', "Infinity"]}],
    ),
}


def picture(kind):
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, kind)
    return file.getvalue()


def archive(*names):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as members:
        for name in names:
            members.writestr(name, "content")
    return file.getvalue()


def sound():
    file = io.BytesIO()
    with wave.open(file, "wb") as out:
        out.setparams((1, 2, 16000, 0, "NONE", ""))
        out.writeframes(bytes(64))
    return file.getvalue()


BAD = {
    "empty.csv": (FEATURES, "", "holds no samples"),
    "header.csv": (FEATURES, "a,b,c\n", "only a header"),
    "word.csv": (FEATURES, "a,b,c\n\n1,2,3\n4,#DIV/0!,6\n", "line 4 has '#DIV/0!' in column 'b'"),
    "first word.csv": (FEATURES, "1,oops,3\n4,5,6\n", "line 1 has 'oops' in column 2"),
    "error first.csv": (FEATURES, "#DIV/0!,2,3\n4,5,6\n", "line 1 has '#DIV/0!' in column 1"),
    "short.csv": (FEATURES, "1,2,3\n4,5\n", "line 2, which begins '4', has 2 cells"),
    "long.csv": (FEATURES, "a,b,c\n1,2,3\n1,234.5,2,3\n", "line 3, which begins '1', has 4 cells"),
    "wide.csv": (FEATURES, "a,b,c,d\n1,2,3,4\n", "4 values ('a', 'b', 'c', 'd') for input 'x'"),
    "own target.csv": (
        FEATURES,
        "age,class,fare,survived\n22,3,7.25,0\n",
        "4 values ('age', 'class'",
    ),
    "words.csv": (FEATURES, "age,sex,fare,survived\n22,m,7.25,0\n", "4 values ('age', 'sex'"),
    "years.csv": (FEATURES, "1990,2000,2010\n1.5,2.5,0.5\n", "line 1 has rising whole numbers"),
    "columns.json": (FEATURES, '{"a": [1], "b": [2], "c": [3]}', 'orient="records"'),
    "list.csv": (FEATURES, 'x\n"[1, 2, 3]"\n', "line 2 has a list in one cell"),
    "narrow.csv": (FEATURES, "id,a,b\n1,2,3\n", "2 values ('a', 'b') for input 'x'"),
    "counting.csv": (FEATURES, "0,1,2\n3,4,5\n", "line 1 counts up from 0"),
    "thousands.csv": (FEATURES, "1,234;2;3\n", "'1,234' in column 1, whose comma may"),
    "both signs.csv": (FEATURES, "1,5;2;3\n1.234;2;3\n", "and line 2 has '1.234'"),
    "totals.csv": (FEATURES, "id,a,b,c\n7,1,2,3\nTotal,1,2,3\n", "line 3 begins with 'Total'"),
    "gap.csv": (FEATURES, "x_0,x_1,x_3\n1,2,3\n", "'x_3' leaves a gap"),
    "few rows.csv": ("float[4, 3] x", table(), "it has 3 rows, and input 'x' takes batches of 4"),
    "open sizes.csv": ("float[N, 3, H, W] x", "1,2,3,4,5,6\n", "--shape"),
    "fraction.csv": ("int64[N] x", "x\n1.5\n", "line 2 has '1.5'"),
    "overflow.csv": ("uint8[N] x", "x\n256\n", "line 2 has '256'"),
    "negative.csv": ("uint64[N] x", "x\n-1\n", "line 2 has '-1'"),
    "too large.csv": ("float16[N] x", "x\n1e6\n", "line 2 has '1e6'"),
    "no age.csv": (MIXED, "age,home_town,paid\n,a,1\n", "line 2 has nothing in column 'age'"),
    "twice.csv": (MIXED, "age,home_town,paid,age\n1,a,1,2\n", "'age' comes twice"),
    "misspelt.csv": (MIXED, "age,home_twon,paid\n1,a,1\n", "did you mean 'home_town'"),
    "left out.csv": (MIXED, "age,paid\n1,1\n", "lacks the input 'home_town'"),
    "open quote.csv": (MIXED, '1,a,1\n2,"b,0\n3,c,1\n', "line 2 has a quoted cell that never ends"),
    "stray quote.csv": (MIXED, '1,"a"b,1\n2,"c",0\n', "line 1 has a quoted cell that goes on"),
    "texts.csv": ("string[N] x", "review\ngood\n", "'review', may be a header or a sample"),
    "zero.csv": (FEATURES, "1,2,3\n4,5\0,6\n", "line 2 has a zero byte"),
    "ctrl-z.csv": ("string[N] x", "x\na\n\x1ab\n", "line 3 has a Ctrl-Z"),
    "half a pair.csv": ("string[N] x", "x\na\n".encode("utf-16") + b"\0\xd8b\0", "binary data"),
    "cut.jsonl": (FEATURES, '{"x": [1, 2, 3]}\n\n{"x": [1, 2\n{"x": [1, 2, 3]}\n', "line 3 is not"),
    "broken.json": (FEATURES, '{\n"x": [NaN,\n2 3]}', "line 3 is not JSON"),
    "twice.json": (FEATURES, '{"x": [1, 2, 3], "x": [4, 5, 6]}', "duplicate"),
    "records.json": (
        FEATURES,
        '[{"a": 1, "b": 2, "c": 3}, {"a": 1, "b": "?", "c": 3}]',
        "record 2 has '?'",
    ),
    "nan.json": ("int64[1] x", '{"x": [NaN]}', "a whole number"),
    "nan text.json": ("string[1] x", '{"x": [NaN]}', "expected a string"),
    "prose.txt": ("int64[N, S] x", "It was, they say, late.\nAnd dark.\n", "it is plain text"),
    "a.parquet": (FEATURES, b"PAR1\x15\x04\x15\x30\x15\x2c", "a Parquet file; save it as CSV"),
    "a.feather": (FEATURES, b"ARROW1\0\0\xff\xff\xff\xff", "an Arrow or Feather file"),
    "a.gif": (FEATURES, picture("GIF"), "a GIF image; convert it to PNG"),
    "a.tif": (FEATURES, picture("TIFF"), "a TIFF image"),
    "a.heic": (FEATURES, b"\0\0\0\x18ftypheic\0\0\0\0", "a HEIC image"),
    "a.avif": (FEATURES, b"\0\0\0\x20ftypavif\0\0\0\0", "an AVIF image"),
    "a.wav": (FEATURES, sound(), "WAV sound"),
    "a.xlsx": (FEATURES, archive("[Content_Types].xml", "xl/workbook.xml"), "an Excel workbook"),
    "a.pt": (FEATURES, archive("a/data.pkl", "a/data/0"), "a PyTorch file"),
    "a.zip": (FEATURES, archive("a.png"), "unpack it first"),
    "a.pkl": (FEATURES, pickle.dumps(X), "a Python pickle"),
    "a.safetensors": (FEATURES, struct.pack("<Q", 8) + b'{"x":{}}', "a safetensors file"),
    "a.h5": (FEATURES, b"\x89HDF\r\n\x1a\n" + bytes(8), "an HDF5 file; load it in Python"),
    "a.csv.gz": (FEATURES, gzip.compress(table().encode()), "gzip"),
    "a.bin": (FEATURES, X.tobytes(), "it is binary data"),
    "a.onnx": (FEATURES, taking(FEATURES).SerializeToString(), "like an ONNX model"),
    "pointer.npz": (FEATURES, "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "page.csv": (FEATURES, "<!DOCTYPE html>\n<html>", "an HTML page, not data"),
}

LATER = {"later.jsonl": (MIXED, json_lines(PEOPLE[0], {"age": [[1]], "paid": [True]}))}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    jobs = {}
    for group, cases in {"good": GOOD, "bad": BAD | LATER}.items():
        (folder / group).mkdir()
        for name, (inputs, content, *_) in cases.items():
            path = folder / group / name
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
            jobs[group, name] = {"do": "samples", "model": taking(inputs), "data": path}
    return run_jobs(folder, jobs)


@pytest.mark.parametrize("name", GOOD)
def test_reads_what_people_save(results, name):
    for sample, expected in zip(
        succeeded(results["good", name]).inputs, GOOD[name][2], strict=True
    ):
        assert sample.keys() == expected.keys()
        for key, array in sample.items():
            np.testing.assert_array_equal(array, np.array(expected[key], array.dtype), strict=True)


@pytest.mark.parametrize("name", BAD)
def test_refuses_with_the_place_and_the_way_out(results, name):
    result = results["bad", name]
    assert result.status == DATA and name in result.error and BAD[name][2] in result.error


def test_a_later_line_needs_the_inputs_of_the_first(results):
    assert "line 2: it lacks the input 'home_town'" in results["bad", "later.jsonl"].error


def test_says_what_it_leaves_out_or_fills_in(results):
    assert "go to no input: 'note'" in results["good", "elements.csv"].log[0]
    assert "1 of 3 rows unused" in results["good", "batches.csv"].log[0]
    assert "line 1 has nothing in column 1" in results["good", "missing.tsv"].log[0]
    assert "such as line 5, are skipped" in results["good", "empty row.csv"].log[0]
    assert results["good", "index.csv"].log == []
