"""Samples from .npy and .npz files and from ONNX's test data, with NumPy as the oracle."""

import io
import zipfile

import numpy as np
import pytest
from onnx import numpy_helper
from support import normal, parse
from support.bench import DATA, IO, run_jobs, shapes, succeeded

ROWS = normal(4, 2, 3)
WORDS = np.array([["größe", ""], ["a b", "\U0001d11e"]])
IDS = np.arange(15).reshape(3, 5)
MANY = 17 << 10  # rows of 4 KiB: more than is unpacked at once


def taking(inputs):
    return parse(f"g ({inputs}) => (float y) {{ y = Constant <value = float {{0}}> () }}")


def npy(array, **options):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asanyarray(array), **options)
    return file.getvalue()


def npz(save=np.savez, *nameless, **arrays):
    file = io.BytesIO()
    save(file, *nameless, **arrays)
    return file.getvalue()


def zipped(content, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    archive = zipfile.ZipFile(file, "w", method, compresslevel=1)
    with archive, archive.open("x.npy", "w", force_zip64=True) as member:
        member.write(content)
    return file.getvalue()


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def one_by_one(array):
    return [array[i : i + 1] for i in range(len(array))]


BATCHED = "float[n, 2, 3] x"
TOKENS = "int64[b, s] input_ids, int64[b, s] attention_mask"

# The model's inputs, the file, and the samples of `x` that it holds.
GOOD = {
    "npy": (BATCHED, npy(ROWS), one_by_one(ROWS)),
    "version 2": (BATCHED, npy(ROWS, version=(2, 0)), one_by_one(ROWS)),
    "version 3": (BATCHED, npy(ROWS, version=(3, 0)), one_by_one(ROWS)),
    "stored": (BATCHED, npz(x=ROWS, labels=np.arange(9)), one_by_one(ROWS)),
    "compressed": (BATCHED, npz(np.savez_compressed, x=ROWS), one_by_one(ROWS)),
    "nameless": (BATCHED, npz(np.savez, ROWS), one_by_one(ROWS)),
    "zip64": (BATCHED, zipped(npy(ROWS)), one_by_one(ROWS)),
    "pickled extra": (BATCHED, npz(x=ROWS, notes=np.array([{}])), one_by_one(ROWS)),
    "fortran": (BATCHED, npy(np.asfortranarray(ROWS)), one_by_one(ROWS)),
    "big-endian double": (BATCHED, npy(ROWS.astype(">f8")), one_by_one(ROWS)),
    "one axis more": ("float[2, 3] x", npy(ROWS), list(ROWS)),
    "one axis less": (BATCHED, npy(ROWS[0]), [ROWS[:1]]),
    "exact shape": ("float[4, 2, 3] x", npy(ROWS), [ROWS]),
    "fixed batch": ("float[2, 2, 3] x", npy(ROWS), [ROWS[:2], ROWS[2:]]),
    "scalar": ("float x", npy(np.float64(2)), [np.float32(2)]),
    "scalars": ("float x", npy([2.0, 3.0]), [np.float32(2), np.float32(3)]),
    "widened": ("int64[n, 5] x", npy(IDS.astype(np.int32)), one_by_one(IDS)),
    "narrowed": ("uint8[n, 5] x", npy(IDS), one_by_one(IDS.astype(np.uint8))),
    "unicode": ("string[n, 2] x", npy(WORDS), one_by_one(WORDS.astype(object))),
    "big-endian unicode": ("string[2] x", npy(WORDS.astype(">U5")), list(WORDS.astype(object))),
    "bytes": ("string[2] x", npy([b"ab", b"c"]), [np.array(["ab", "c"], object)]),
    "shared": (BATCHED + ", float[2] k", npz(k=[1, 2], x=ROWS), one_by_one(ROWS)),
    "one run": (BATCHED + ", float[m] k", npz(x=ROWS, k=[1, 2, 3]), [ROWS]),
}

BAD = {
    "empty": (BATCHED, b"", "no samples"),
    "other member": (BATCHED, zipped(b"1, 2, 3, 4, 5, 6, 7\n"), "not a NumPy array"),
    "cut npy": (BATCHED, npy(ROWS)[:-1], "fewer bytes"),
    "cut header": (BATCHED, npy(ROWS)[:40], "cut short"),
    "cut npz": (BATCHED, npz(x=ROWS)[:-30], "damaged"),
    "flipped bit": (BATCHED, flipped(npz(x=ROWS), 200), "CRC"),
    "absurd shape": (
        BATCHED,
        npy(ROWS).replace(b"(4, 2, 3), }" + b" " * 20, b"(" + b"9" * 25 + b", 3), }"),
        "impossible",
    ),
    "pickled": (BATCHED, npz(x=np.array([[1], [2, 3]], object)), "pickled"),
    "structured": (BATCHED, npy(np.zeros(2, "f4,i4")), "structured"),
    "dates": (BATCHED, npy(np.zeros(2, "M8[s]")), "'M8[s]'"),
    "no samples": (BATCHED, npy(ROWS[:0]), "no samples"),
    "wrong shape": (
        "float[n, 3, 2] x",
        npz(x=ROWS),
        "float[4,2,3], and input 'x' takes float[n,3,2]",
    ),
    "short batch": ("float[8, 2, 3] x", npz(x=ROWS), "takes float[8,2,3]"),
    "overflow": ("int32[n] x", npy([1 << 40]), "1099511627776"),
    "negative": ("uint64[n] x", npy([-1]), "-1"),
    "fraction": ("int64[n] x", npy([1.5]), "1.5"),
    "words for numbers": ("float[n, 2] x", npy(WORDS), "holds string"),
    "misspelt": (TOKENS, npz(input_ids=IDS, atention_mask=IDS), "did you mean 'attention_mask'"),
    "unrelated": (TOKENS, npz(pictures=IDS), "the inputs are 'input_ids', 'attention_mask'"),
    "uneven": (TOKENS, npz(input_ids=IDS, attention_mask=IDS[:2]), "has 3 samples"),
}


def data_sets(folder):
    """Eleven, so that their order is not that of the alphabet."""
    for number in range(11):
        values = [
            numpy_helper.from_array(np.float32([number])),
            numpy_helper.from_list([ROWS[0], ROWS[1]]),
            numpy_helper.from_optional(ROWS[2] if number % 2 else None),
            numpy_helper.from_dict({np.int64(-3): np.float32(1), np.int64(number): np.float32(2)}),
        ]
        (folder / f"test_data_set_{number}").mkdir()
        for index, value in enumerate(values):
            path = folder / f"test_data_set_{number}" / f"input_{index}.pb"
            path.write_bytes(value.SerializeToString())
    return taking("float[1] x, seq(float[2, 3]) s, optional(float[2, 3]) o, map(int64, float) m")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    long = npy(np.repeat(np.arange(MANY, dtype=np.float32), 1024).reshape(MANY, 1024))
    far_apart = {"skip": MANY // 3, "backwards": True}
    files = {name: (*case[:2], {}) for name, case in (GOOD | BAD).items()} | {
        "long, stored": ("float[1024] x", zipped(long, zipfile.ZIP_STORED), far_apart),
        "long, compressed": ("float[1024] x", zipped(long), far_apart),
        "incomplete": (TOKENS, npz(input_ids=IDS), {"generate_missing": True}),
        "limited": (BATCHED, npy(ROWS), {"count": 3}),
        "leftover": (BATCHED, npy(ROWS), {"dims": {"n": 3}}),
    }
    jobs = {}
    for name, (inputs, content, options) in files.items():
        (folder / f"{name}.data").write_bytes(content)
        jobs[name] = {"model": taking(inputs), "data": folder / f"{name}.data", **options}
    model = data_sets(folder)
    jobs["sets"] = {"model": model, "data": folder}
    jobs["set"] = {"model": model, "data": folder / "test_data_set_7"}
    jobs["unfit set"] = {"model": taking("float[2] x"), "data": folder}
    jobs["no sets"] = {"model": model, "data": tmp_path_factory.mktemp("empty")}
    jobs["missing"] = {"model": model, "data": folder / "missing.npz"}
    done = run_jobs(folder, {name: {"do": "samples", **job} for name, job in jobs.items()})
    (folder / "long, stored.data").unlink()
    return done


@pytest.mark.parametrize("name", GOOD)
def test_reads_files_as_numpy_saves_them(results, name):
    for sample, expected in zip(succeeded(results[name]).inputs, GOOD[name][2], strict=True):
        np.testing.assert_array_equal(sample["x"], expected, strict=True)


@pytest.mark.parametrize("name", BAD)
def test_refuses_with_the_file_and_the_cause(results, name):
    assert results[name].status == DATA
    assert f"{name}.data" in results[name].error and BAD[name][2] in results[name].error


@pytest.mark.parametrize("name", ["long, stored", "long, compressed"])
def test_reads_a_large_array_piecemeal_in_any_order(results, name):
    rows = [set(sample["x"]) for sample in succeeded(results[name]).inputs]
    assert rows == [{row} for row in range(MANY - 1, -1, -(MANY // 3 + 1))]


def test_generates_what_is_left_out(results):
    assert shapes(results["incomplete"], "attention_mask") == [(1, 5)] * 3
    assert "'attention_mask'" in results["incomplete"].log[0]


def test_counts_samples(results):
    assert shapes(results["limited"], "x") == [(1, 2, 3)] * 3
    assert shapes(results["leftover"], "x") == [(3, 2, 3)]
    assert "1 of 4 rows unused" in results["leftover"].log[0]


def test_reads_onnx_test_data(results):
    expected = [
        {"x": [n], "s": list(ROWS[:2]), "o": ROWS[2] if n % 2 else None, "m": {-3: 1, n: 2}}
        for n in range(11)
    ]
    np.testing.assert_equal(succeeded(results["sets"]).inputs, expected)
    np.testing.assert_equal(succeeded(results["set"]).inputs, expected[7:8])
    assert "input_0.pb: it is float[1], and input 'x' takes float[2]" in results["unfit set"].error
    assert (results["no sets"].status, results["missing"].status) == (DATA, IO)
