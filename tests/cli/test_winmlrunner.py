"""WinMLRunner's spellings. The plugin of the tests stands in for a GPU."""

import csv
import itertools

import numpy as np
import pytest
from PIL import Image
from support import fixture_provider, hone, hone_json, parse, save

WITH_GPU = ("--ep-library", fixture_provider.LIBRARY)


@pytest.fixture(autouse=True)
def _model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(parse("g (float[1,3,8,8] x) => (float[1,3,8,8] y) { y = Relu(x) }"), "m.onnx")


def test_one_model_on_the_cpu(tmp_path):
    assert hone("-model", "m.onnx", "-CPU").stdout.startswith("PASSED  m.onnx cpu ")
    assert len(list(tmp_path.iterdir())) == 1


@pytest.fixture
def _no_other_gpu():
    if len(hone_json("-model", "m.onnx")["rows"]) > 1:
        pytest.skip("this machine has a GPU of its own")


@pytest.mark.usefixtures("_no_other_gpu")
def test_any_gpu_is_tried_unless_a_device_is_named():
    rows = hone_json("-MODEL", "m.onnx", *WITH_GPU)["rows"]
    assert [(row["settings"]["device"], row["provider"]) for row in rows] == [
        ("cpu", "CPUExecutionProvider"),
        ("gpu", fixture_provider.NAME),
    ]


@pytest.mark.usefixtures("_no_other_gpu")
def test_a_missing_gpu_is_a_failed_row():
    cpu, gpu = hone_json("-model", "m.onnx", "-gpu", "-cpu", status=1)["rows"]
    assert cpu["passed"] and "no provider at hand runs on --device gpu" in gpu["reason"]


@pytest.mark.usefixtures("_no_other_gpu")
def test_each_kind_of_gpu():
    flags = ["-GPU", "-GPUHighPerformance", "-GPUMinPower", *WITH_GPU]
    rows = hone_json("-model", "m.onnx", *flags)["rows"]
    assert [row["provider"] for row in rows] == [fixture_provider.NAME] * 3


def test_every_combination_is_run():
    flags = ["-CPU", "-GPU", "-CPUBoundInput", "-GPUBoundInput", "-tensor", "-RGB", "-BGR"]
    rows = hone_json("-model", "m.onnx", *flags, "-iterations", 2, *WITH_GPU)["rows"]
    assert [tuple(row["settings"].values()) for row in rows] == list(
        itertools.product(["cpu", "gpu"], ["cpu", "device"], ["default", "rgb", "bgr"])
    )
    assert all(row["bind"] == row["settings"]["bind"] and row["iterations"] == 2 for row in rows)


def test_the_channel_order_reaches_the_model():
    """It fails unless its first channel is dark."""
    text = """g (uint8[1,3,1,1] x) => (float[1] y) {
        i = Cast<to = 7>(x) flat = Squeeze(i) first = Gather(flat, zero)
        y = Gather(table, first) }"""
    save(parse(text, zero=np.int64([0]), table=np.float32([1])), "m.onnx")
    Image.new("RGB", (1, 1), "red").save("red.png")
    flags = ["-CPU", "-RGB", "-BGR", "-input", "red.png"]
    rows = hone_json("-model", "m.onnx", *flags, status=1)["rows"]
    assert [row["passed"] for row in rows] == [False, True]


def test_perf_adds_timings_and_a_csv_and_debug_a_trace(tmp_path):
    (tmp_path / "cut.onnx").write_bytes(b"\x08")
    done = hone("-folder", ".", "-CPU", "-perf", "-iterations", 3, "-debug", status=1)
    assert "Evaluate" in done.stdout and "1 passed, 1 failed" in done.stdout
    (table,), (trace,) = tmp_path.glob("hone-perf-*.csv"), tmp_path.glob("hone-trace-*.log")
    assert table.name in done.stderr and "m.onnx: passed" in trace.read_text()
    cut, good = csv.DictReader(table.read_text().splitlines())
    assert (cut["result"], cut["p50_ms"], good["iterations"]) == ("FAILED", "", "3")
    assert 0 < float(good["min_ms"]) <= float(good["p50_ms"]) <= float(good["max_ms"])
    hone("-model", "m.onnx", "-perf", "-iterations", 1)
    assert len(list(tmp_path.glob("hone-perf-*.csv"))) == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-model m.onnx -GPUMinPowr", "did you mean -GPUMinPower?"),
        ("-model", "needs a value"),
        ("-CPU", "either -model FILE or -folder DIR"),
        ("-model m.onnx -folder .", "either -model FILE or -folder DIR"),
        ("-model absent.onnx", "no file or folder 'absent.onnx'"),
        ("-model m.onnx -iterations 0", "from 1 to"),
        ("-model m.onnx -RGB --color yuv", "cannot be mixed"),
        ("-model m.onnx -perf -PerfOutput m.onnx", "would overwrite"),
    ],
)
def test_refusals(words, cause):
    assert cause in hone(*words.split(), status=2).stderr


def test_help_names_each_spelling():
    text = hone("-help").stdout
    assert "-GPUBoundInput" in text and max(map(len, text.splitlines())) <= 80
