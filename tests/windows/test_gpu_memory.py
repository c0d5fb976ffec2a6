"""Dedicated and shared GPU memory.

In stand_in.c, each of two GPUs gains memory whenever the fixture provider compiles or runs a model.
"""

import csv
import json
import os

import pytest
from support import BUILD, execute, hone_json, parse, save
from support import fixture_provider as fixture

GROWTH = {
    "load": (6_000_000_000, 1_000_000),
    "bind": (0, 0),
    "run": (2000, 20),
    "evaluate": (6000, 60),
    "total": (6_000_008_000, 1_000_080),
}


@pytest.fixture
def model(tmp_path):
    return save(parse("g (float[4] x) => (float[4] y) { y = Relu(x) }"), tmp_path / "m.onnx")


def measured(*words, fault=""):
    env = {**os.environ, "STAND_IN_PROVIDER": fixture.LIBRARY.name, "STAND_IN_FAULT": fault}
    return execute(BUILD / "hone_with_stand_in", *words, env=env)


def growth(figures, kind=lambda value: value):
    return {
        step: (kind(figures[f"{step}_dedicated_bytes"]), kind(figures[f"{step}_shared_bytes"]))
        for step in GROWTH
    }


def only_row(path):
    (row,) = csv.DictReader(path.read_text().splitlines())
    return row


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_perf_and_its_monitor_show_what_each_step_took(model, tmp_path):
    document, table = tmp_path / "r.json", tmp_path / "r.csv"
    words = ("--monitor", "--duration", 1.3, "-o", document, "--csv", table)
    log = tmp_path / "log"
    done = measured("perf", model, *fixture.FLAGS, *words, "--quiet", "--log-file", log)
    found = json.loads(document.read_text())
    assert growth(found["model"]) == growth(only_row(table), int) == GROWTH
    assert "dedicated 6.0 GB 0 B 2.0 kB 6.0 kB 6.0 GB" in lines_of(done.stdout)
    monitor = found["monitor"]
    for kind, least in zip(("dedicated", "shared"), GROWTH["total"], strict=True):
        history = [sample[f"{kind}_bytes"] for sample in monitor["samples"]]
        assert history[0] < history[-1] == monitor[f"peak_{kind}_bytes"] > least
    assert "of shared GPU memory" in done.stdout and ", GPU 6" in log.read_text()


def test_each_row_of_a_comparison_has_its_own(model):
    words = ("--ep", f"cpu,{fixture.NAME}", "--ep-library", fixture.LIBRARY, "--iterations", 12)
    cpu, gpu = json.loads(measured("perf", model, *words, "--json").stdout)["rows"]
    assert set(growth(cpu["model"]).values()) == {(0, 0)}
    assert gpu["model"]["loads"] > 1 and growth(gpu["model"]) == GROWTH


def test_winmlrunners_csv_has_them_beside_the_working_set(model, tmp_path):
    words = ("-perf", "-iterations", 3, "-PerfOutput", tmp_path / "r.csv", *fixture.FLAGS)
    done = measured("-model", model, *words)
    row = only_row(tmp_path / "r.csv")
    assert growth(row, int) == GROWTH and "6.0 GB dedicated, 1.0 MB shared" in done.stdout
    steps = [int(row[f"{step}_memory_bytes"]) for step in ("load", "bind", "run", "evaluate")]
    assert 0 < sum(steps) < int(row["peak_memory_bytes"])


@pytest.mark.parametrize(
    ("flags", "fault"), [((), ""), (fixture.FLAGS, "no_counters"), (fixture.FLAGS, "collect")]
)
def test_what_is_not_measured_is_not_shown(model, tmp_path, flags, fault):
    words = ("--iterations", 1, "--monitor", "-o", tmp_path / "r.json")
    assert "dedicated" not in measured("perf", model, *flags, *words, fault=fault).stdout
    found = json.loads((tmp_path / "r.json").read_text())
    assert set(growth(found["model"]).values()) == {(None, None)}
    assert found["monitor"]["peak_shared_bytes"] is None


def test_the_systems_own_counters_find_nothing_in_use(model):
    found = hone_json("perf", model, *fixture.FLAGS, "--iterations", 1)
    assert found["model"]["total_dedicated_bytes"] in (0, None)
