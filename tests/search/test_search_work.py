"""What a search does only once, also across a kill. These count work, and not seconds."""

import json
import re
import subprocess

import numpy as np
import pytest
from support import hone, normal, parse, processes, save
from support.building import TIMING, names
from support.chains import chain, rotation
from support.searching import assert_repeats, chosen, data

REUSING = "measurements of an interrupted build"


@pytest.fixture
def words(tmp_path):
    """A build that must rank its layers, and whose choice no timing changes."""
    source = save(chain(24, {5, 17}), tmp_path / "m.onnx")
    flags = "--precision", "int8", "--min-cosine", 0.99, "--no-optimize", *TIMING, "-v"
    return ["build", source, "-o", tmp_path / "out", *flags, *data(tmp_path, x=normal(64, 32))]


def interrupt(words, kill=True):
    """Stops it in the ranking. The pipe is so small that the build cannot get far beyond."""
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "bufsize": 0}
    with processes.start(*words, **pipes, pipesize=4096) as process:
        next(line for line in process.stderr if b"trial 6," in line)
        process.kill() if kill else processes.interrupt(process)
        process.communicate()
    assert process.returncode == (processes.KILLED if kill else processes.INTERRUPTED)


def work_of(log):
    return {word: log.count(word) for word in ("judging on", "timed in", "measuring a group")}


def manifest(folder):
    return json.loads((folder / "out" / "build_manifest.json").read_text())


def test_all_candidates_and_the_delivered_model_share_one_calibration(tmp_path, words):
    log = hone(*words).stderr
    assert len(re.findall(r"watching \d+ values on 48 samples", log)) == 1
    assert {"l5", "l17"} <= set(chosen(manifest(tmp_path))["kept_in_float"])
    assert_repeats(tmp_path)


def test_trials_that_start_from_float_values_find_the_sensitive_layer(tmp_path):
    blocks = " ".join(
        f"[l{i}] p{i} = MatMul(h{i}, w{i})  t{i} = Tanh(p{i})  h{i + 1} = Add(h{i}, t{i})"
        for i in range(12)
    )
    text = f"g (float[N,32] h0) => (float[N,32] y) {{ {blocks} y = Identity(h12) }}"
    weights = {f"w{i}": rotation(i) * np.float32(300 if i == 9 else 0.2) for i in range(12)}
    flags = "--precision", "dynamic", "--min-cosine", 0.9999, "--no-optimize", *TIMING, "-v"
    source, samples = save(parse(text, **weights), tmp_path / "m.onnx"), normal(256, 32)
    log = hone("build", source, "-o", tmp_path / "out", *flags, *data(tmp_path, h0=samples)).stderr
    assert "trials start from 11 float values" in log
    assert "l9" in chosen(manifest(tmp_path))["kept_in_float"]


@pytest.mark.parametrize(
    "kill", [True, pytest.param(False, marks=pytest.mark.posix("a Ctrl-C that comes at once"))]
)
def test_a_killed_build_goes_on_to_the_same_result(tmp_path, words, kill):
    whole = work_of(hone(*words).stderr)
    first, shipped = manifest(tmp_path), (tmp_path / "out" / "model.onnx").read_bytes()
    words[3] = tmp_path / "other" / "out"
    interrupt(words, kill)
    log = hone(*words).stderr
    assert REUSING in log and ".hone-work" not in names(words[3])
    rest = work_of(log)
    assert rest["judging on"] < whole["judging on"] and rest["timed in"] < whole["timed in"]
    assert rest["measuring a group"] <= whole["measuring a group"] - 6
    second = manifest(tmp_path / "other")
    assert (words[3] / "model.onnx").read_bytes() == shipped
    for key in "comparison", "budget_used":
        before, after = ([c.get(key) for c in m["search"]["candidates"]] for m in (first, second))
        assert before == after
    assert second["stages"]["quantized"]["comparison"] == first["stages"]["quantized"]["comparison"]


def test_a_damaged_line_costs_only_its_own_measurement(tmp_path, words):
    interrupt(words)
    file = tmp_path / "out" / ".hone-work" / "measurements"
    first, *others, last = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(b"\0\xff\n" + first.replace(b"1", b"2") + b"".join(others) + last[:-9])
    assert f"reusing {len(others)} {REUSING}" in hone(*words).stderr


@pytest.mark.parametrize("change", ["model", "samples", "--min-cosine=0.98", "--rebuild"])
def test_measurements_of_another_build_are_ignored(tmp_path, words, change):
    interrupt(words)
    if change == "model":
        save(chain(24, {6, 17}), tmp_path / "m.onnx")
    elif change == "samples":
        data(tmp_path, x=normal(64, 32, seed=1))
    else:
        words.append(change)
    assert REUSING not in hone(*words).stderr
