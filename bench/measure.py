"""measure.py FOLDER MODEL...: prints each model's figures as JSON. The first is the original."""

import json
import random
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from numpy.typing import NDArray
from peers import feeds
from subjects import Part, samples

LOADS, FEWEST_ROUNDS, SECONDS_A_LOAD, TURN_SECONDS = 3, 2, 5, 0.04
Answers = dict[str, NDArray[np.float64]]


def load(model: Path, threads: int) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or it slows the next
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def answers(model: Path, folder: Path) -> dict[Part, Answers]:
    session = load(model, 2)
    names = [output.name for output in session.get_outputs()]
    found = {}
    for part in (Part.HELD_OUT, Part.FOREIGN):
        runs = zip(*(session.run(None, feed) for feed in feeds(samples(folder, part))), strict=True)
        found[part] = {
            n: np.concatenate(r, dtype=np.float64) for n, r in zip(names, runs, strict=True)
        }
    return found


def cosine(a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
    """The lower of the plain one and that with each row's mean removed, as in hone's budget."""
    pairs = (a, b), (a - a.mean(-1, keepdims=True), b - b.mean(-1, keepdims=True))
    found = [np.vdot(x, y) / np.linalg.norm(x) / np.linalg.norm(y) for x, y in pairs]
    return float(np.nan_to_num(found).min())


def count_nodes(graph: onnx.GraphProto) -> int:
    inner = (a.g for node in graph.node for a in node.attribute if a.HasField("g"))
    return sum(node.op_type != "Constant" for node in graph.node) + sum(map(count_nodes, inner))


def size(model: Path) -> int:
    """With the files of its weights."""
    return sum(file.stat().st_size for file in model.parent.glob(f"{model.name}*"))


def describe(model: Path, folder: Path, truth: dict[Part, Answers]) -> dict[str, Any]:
    try:
        given = answers(model, folder)
        pairs = {
            part: [(v, given[part][name]) for name, v in truth[part].items()] for part in truth
        }
        return {
            "nodes": count_nodes(onnx.load(model, load_external_data=False).graph),
            "bytes": size(model),
            "cosine": min(cosine(a, b) for a, b in pairs[Part.HELD_OUT]),
            "foreign_cosine": min(cosine(a, b) for a, b in pairs[Part.FOREIGN]),
            "error": max(float(np.abs(a - b).max()) for a, b in pairs[Part.HELD_OUT]),
        }
    except Exception as error:  # ONNX Runtime's errors share no other base
        return {"failure": f"its result does not run: {error}"}


def turn(session: Any, sample: dict[str, Any]) -> float:
    """The median run of a turn. The first finds the caches cold, and counts only if it is long."""
    times: list[float] = []
    while sum(times) < TURN_SECONDS * (2 if len(times) == 1 else 1):
        start = time.perf_counter()
        session.run(None, sample)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


def time_in_turns(rows: dict[Path, dict[str, Any]], sample: dict[str, Any], threads: int) -> None:
    order = list(rows)
    rounds: list[dict[Path, float]] = []
    for _ in range(LOADS):  # where a session's memory lands moves its speed by a few percent
        sessions = {}
        for model, row in rows.items():
            start = time.perf_counter()
            sessions[model] = load(model, threads)
            row["load"] = min(row.get("load", np.inf), time.perf_counter() - start)
            sessions[model].run(None, sample)
        start, fewest = time.perf_counter(), len(rounds) + FEWEST_ROUNDS
        while len(rounds) < fewest or time.perf_counter() - start < SECONDS_A_LOAD:
            random.shuffle(order)
            rounds.append({model: turn(sessions[model], sample) for model in order})
    first = next(iter(rows))
    for model, row in rows.items():
        row[f"latency_{threads}"] = statistics.median(times[model] for times in rounds)
        row[f"speedup_{threads}"] = statistics.median(t[first] / t[model] for t in rounds)


if __name__ == "__main__":
    place, *models = map(Path, sys.argv[1:])
    original = answers(models[0], place)
    figures = {model: describe(model, place, original) for model in models}
    working = {model: row for model, row in figures.items() if "failure" not in row}
    for count in (1, 2):
        time_in_turns(working, next(feeds(samples(place, Part.HELD_OUT))), count)
    print(json.dumps(list(figures.values())))
