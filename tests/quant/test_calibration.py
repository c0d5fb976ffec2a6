"""Calibration statistics against NumPy, their files, and the ranges chosen from them."""

import json

import numpy as np
import pytest
from support import driver, normal, parse, save

RELU = "g (float[N, 3, L] x) => (float[N, 3, L] y) { r = Relu (x) y = Neg (r) }"
WATCHES = [["x", True, 1], ["x", False, -1], ["r", True, None], ["y", False, None]]

VERSION_1 = """{"format":"hone-calibration","version":1,"model":"7c656f25b13f4910","samples":2,\
"values":[
{"name":"x","min":-0.5,"max":3.0,"unmasked_min":-0.5,"elements":9,"not_finite":1,"histogram":\
{"zeros":2,"positive":{"exponent":0,"counts":[1,0,2,2]},"negative":{"exponent":-1,"counts":[0,1]}},\
"channels":[{"axis":1,"irregular":false,"elements":3,"sums":[1.5,0.0,8.0],\
"squares":[4.25,0.0,22.0],"lows":[-0.5,0.0,2.0],"highs":[2.0,0.0,3.0]}]},
{"name":"100%25","min":null,"max":null,"unmasked_min":null,"elements":0,"not_finite":0,\
"histogram":null,"channels":[]}
]}
"""


class Lab:
    def __init__(self, folder):
        self.folder = folder

    def run(self, model=RELU, x=None, name="out.json", status=0, **job):
        model = parse(model) if isinstance(model, str) else model
        job.update(model=str(save(model, self.folder / "m.onnx")), save=str(self.folder / name))
        if x is not None:
            job["data"] = str(self.folder / "x.npy")
            np.save(job["data"], x)
        done = driver("calibrate", json.dumps(job), status=status)
        return done.stderr if status else json.loads(done.stdout)

    def values(self, name="out.json"):
        return {v["name"]: v for v in json.loads((self.folder / name).read_text())["values"]}


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


def growing_samples(length):
    x = normal(6, 3, length) * np.float32(7) ** np.arange(-2, 4, dtype=np.float32)[:, None, None]
    x[1, 0, :5] = [np.nan, np.inf, -np.inf, -0.0, 1e-42]
    return x


@pytest.mark.parametrize("length", [37, 200_003])
def test_statistics_equal_numpy(lab, length):
    x = growing_samples(length)
    result = lab.run(x=x, watches=WATCHES[::2], indices=[0, 1, 2, 4])
    assert result["progress"] == [[1, 4], [2, 4], [3, 4], [4, 4]]
    x = x[[0, 1, 2, 4]]
    seen, finite = lab.values()["x"], x[np.isfinite(x)].astype(np.float64)
    assert (seen["min"], seen["max"]) == (finite.min(), finite.max())
    assert (seen["elements"], seen["not_finite"], seen["histogram"]["zeros"]) == (x.size, 3, 1)
    for side, magnitudes in ("positive", finite[finite > 0]), ("negative", -finite[finite < 0]):
        bins = seen["histogram"][side]
        assert 1024 < len(bins["counts"]) <= 2048
        expected = np.bincount((magnitudes / 2.0 ** bins["exponent"]).astype(int))
        assert bins["counts"] == expected.tolist()
    clean, (channels,) = np.where(np.isfinite(x), x, 0).astype(np.float64), seen["channels"]
    assert channels["elements"] == 4 * length
    np.testing.assert_allclose(channels["sums"], clean.sum((0, 2)), rtol=1e-9)
    np.testing.assert_allclose(channels["squares"], (clean**2).sum((0, 2)), rtol=1e-9)
    assert channels["lows"] == clean.min((0, 2)).tolist()
    assert channels["highs"] == clean.max((0, 2)).tolist()


def test_shards_merge_into_what_one_pass_gives(lab):
    x = growing_samples(50)
    whole = lab.run(x=x, watches=WATCHES, name="whole.json")
    lab.run(x=x, watches=WATCHES, name="a.json", indices=[5, 0])
    lab.run(x=x, watches=WATCHES, name="b.json", indices=[3, 1, 2, 4])
    merged = lab.run(watches=WATCHES, load=[str(lab.folder / n) for n in ("b.json", "a.json")])
    assert merged["ranges"] == whole["ranges"]
    for actual, expected in zip(
        lab.values().values(), lab.values("whole.json").values(), strict=True
    ):
        for mine, theirs in zip(actual.pop("channels"), expected.pop("channels"), strict=True):
            for key, figures in theirs.items():
                np.testing.assert_allclose(mine[key], figures, rtol=1e-12)
        assert actual == expected
    lab.run(load=[str(lab.folder / "whole.json")])
    assert (lab.folder / "out.json").read_text() == (lab.folder / "whole.json").read_text()


def test_samples_of_different_shapes_and_values_in_subgraphs(lab):
    model = """g (float[N, 3, L] x) => (float[N, 3, L] y) <bool yes = {1}, int64 trips = {3}> {
        half = Cast <to = 10> (x)
        shape = Shape (x)
        list = SequenceConstruct (x)
        z = If (yes) <then_branch = a () => (taken) { taken = Abs (x) },
                      else_branch = b () => (skipped) { skipped = Neg (x) }>
        y = Loop (trips, yes, z) <body = c (int64 i, bool go, float[N, 3, L] v) => (on, next) {
            on = Identity (go)
            next = Add (v, v)
        }>
    }"""
    names = ["half", "shape", "list", "taken", "skipped", "next", "absent"]
    result = lab.run(model, watches=WATCHES[:2] + [[name, False, None] for name in names])
    assert [name for name in names if result["ranges"][name]] == ["half", "taken", "next"]
    seen = lab.values()
    assert seen["next"]["max"] == 8 * max(seen["x"]["max"], -seen["x"]["min"])
    assert seen["next"]["elements"] == 3 * seen["x"]["elements"]
    assert seen["half"]["max"] == np.float16(seen["x"]["max"])
    assert [(c["irregular"], len(c["sums"])) for c in seen["x"]["channels"]] == [
        (False, 3),
        (True, 0),
    ]


def test_values_are_not_all_in_memory_at_once(lab, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=0")
    steps = " ".join(f"v{i + 1} = Neg (v{i})" for i in range(60))
    model = f"g (float[1, 1000000] v0) => (float[1, 1000000] v60) {{ {steps} }}"
    x = normal(1, 1000000)
    plain = lab.run(model, x=x, watches=[])
    watched = lab.run(model, x=x, watches=[[f"v{i}", False, None] for i in range(61)])
    assert all(watched["ranges"].values())
    assert watched["peak_memory"] - plain["peak_memory"] < 10 * x.nbytes


def test_ranges(lab):
    bell = normal(200_000)
    tailed = np.random.default_rng(1).standard_t(5, bell.size).astype(np.float32)
    hidden = np.arange(bell.size) % 3 == 0
    cases = {
        "tailed": tailed,
        "spike": np.where(np.arange(bell.size) < 100, np.abs(bell), 0),
        "zeros": np.zeros_like(bell),
        "constant": np.full_like(bell, 5.5),
        "offset": 100 + bell,
        "bell": bell,
        "masked": np.where(hidden, np.finfo(np.float32).min, bell),
        "infinite": np.where(hidden, -np.inf, bell),
        "huge": bell * np.float32(1e30),
        "void": np.full_like(bell, np.nan),
    }
    cases["background"] = np.where(hidden, np.abs(bell), np.float32(0.05))
    names = ", ".join(cases)
    model = f"g (float[1, K, L] x) => ({names}) {{ {names} = Split <axis = 1> (x) }}"
    watches = [[name, True, None] for name in cases]
    ranges = lab.run(model, x=np.stack(list(cases.values()))[None], watches=watches)["ranges"]

    minmax, entropy, percentile, mse = ranges["tailed"]
    assert minmax == [tailed.min(), tailed.max()]
    assert percentile[1] == pytest.approx(np.percentile(np.abs(tailed), 99.9), rel=0.005)
    assert percentile[1] * 1.2 < entropy[1] == -entropy[0] < 0.9 * np.abs(tailed).max()
    assert minmax[0] <= mse[0] < entropy[0] and entropy[1] < mse[1] <= minmax[1]
    assert ranges["zeros"] == [[0, 0]] * 4
    assert ranges["void"] == []
    assert ranges["masked"] == ranges["infinite"]
    assert ranges["masked"][0] == [bell[~hidden].min(), bell[~hidden].max()]
    for method in range(4):
        assert ranges["constant"][method] == [0, 5.5]
        assert ranges["spike"][method][1] > 0.9 * cases["spike"].max()
        assert ranges["offset"][method][1] > 101.5
        assert ranges["background"][method][1] > 2.9
        assert 3e30 < -ranges["huge"][method][0] < 6e30
        assert 3 < ranges["bell"][method][1] < 6


def test_a_version_1_file_loads(lab):
    (lab.folder / "old.json").write_text(VERSION_1, encoding="utf-16")
    result = lab.run(watches=WATCHES[:1], load=[str(lab.folder / "old.json")])
    assert result["ranges"]["x"][0] == [-0.5, 3]
    assert result["ranges"]["100%"] == []
    assert (lab.folder / "out.json").read_text() == VERSION_1.replace('"version":1', '"version":2')


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":3', "of version 3, and this hone reads up to 2"),
        ("hone-calibration", "other", "not a file that --calibration-save wrote"),
        ("\n]}", "", "cut short"),
        ('"exponent":0', '"exponent":999', "entry 1 of its values is damaged"),
        ("[1,0,2,2]", str([1] * 2049), "damaged"),
        ("[1,0,2,2]", "[-1]", "damaged"),
        ('"max":3.0', '"max":1e300', "damaged"),
        ('"max":3.0', '"max":-3.0', "damaged"),
        ("[4.25,0.0,22.0]", "[4.25]", "damaged"),
        ("100%25", "x", "entry 2 of its values is damaged"),
        ('"axis":1', '"axis":2', "no figures by channel for 'x'"),
        ('"name":"x"', '"name":"z"', "no range for 'x'"),
    ],
    ids=lambda word: word[:20],
)
def test_bad_files_are_refused(lab, old, new, message):
    (lab.folder / "bad.json").write_text(VERSION_1.replace(old, new))
    assert message in lab.run(watches=WATCHES[:1], load=[str(lab.folder / "bad.json")], status=2)


def test_other_weights_and_missing_histograms_are_refused(lab):
    text = "g (float[N, 4] x) => (float[N, 4] y) { y = Mul (x, w) }"
    model, files = parse(text, w=normal(4)), [str(lab.folder / n) for n in ("a.json", "b.json")]
    lab.run(model, watches=[["y", True, None]], name="a.json")
    lab.run(model, watches=[["y", False, None]], name="b.json")
    assert "another model" in lab.run(parse(text, w=normal(4, seed=1)), load=files, status=2)
    assert "no histogram for 'y'" in lab.run(
        model, watches=[["y", True, None]], load=files, status=2
    )
