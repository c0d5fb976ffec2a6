"""measure.py SAMPLES MODEL...: prints each model's figures as JSON. The first is the original."""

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

LOADS, ROUNDS, TURN_SECONDS = 2, 4, 0.05


def load(model: Path, threads: int) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or it slows the next
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def answers(model: Path, samples: list[dict[str, Any]]) -> dict[str, NDArray[np.float64]]:
    session = load(model, 2)
    runs = [session.run(None, sample) for sample in samples]
    names = [output.name for output in session.get_outputs()]
    return {
        n: np.concatenate([run[i] for run in runs], dtype=np.float64) for i, n in enumerate(names)
    }


def cosine(a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
    """The lower of the plain one and that with each row's mean removed, as in hone's budget."""
    pairs = (a, b), (a - a.mean(-1, keepdims=True), b - b.mean(-1, keepdims=True))
    found = [np.vdot(x, y) / np.linalg.norm(x) / np.linalg.norm(y) for x, y in pairs]
    return float(np.nan_to_num(found).min())


def count_nodes(graph: onnx.GraphProto) -> int:
    inner = (a.g for node in graph.node for a in node.attribute if a.HasField("g"))
    return sum(node.op_type != "Constant" for node in graph.node) + sum(map(count_nodes, inner))


def describe(
    model: Path, samples: list[dict[str, Any]], expected: dict[str, Any]
) -> dict[str, Any]:
    try:
        given = answers(model, samples)
        return {
            "nodes": count_nodes(onnx.load(model, load_external_data=False).graph),
            "bytes": sum(file.stat().st_size for file in model.parent.glob(f"{model.name}*")),
            "cosine": min(cosine(expected[name], given[name]) for name in expected),
            "error": max(float(np.abs(expected[name] - given[name]).max()) for name in expected),
        }
    except Exception as error:  # ONNX Runtime's errors share no other base
        return {"failure": f"its result does not run: {error}"}


def turn(session: Any, sample: dict[str, Any]) -> float:
    """The median run of a turn. The first finds the caches cold, and counts only if it is long."""
    times: list[float] = []
    while sum(times) < TURN_SECONDS * (4 if len(times) == 1 else 1):
        start = time.perf_counter()
        session.run(None, sample)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


def time_in_turns(rows: dict[Path, dict[str, Any]], sample: dict[str, Any], threads: int) -> None:
    order, rounds = list(rows), []
    for _ in range(LOADS):  # where a session's memory lands moves its speed by a few percent
        sessions = {}
        for model, row in rows.items():
            start = time.perf_counter()
            sessions[model] = load(model, threads)
            row["load"] = min(row.get("load", np.inf), time.perf_counter() - start)
            sessions[model].run(None, sample)
        for _ in range(ROUNDS):
            random.shuffle(order)
            rounds.append({model: turn(sessions[model], sample) for model in order})
    first = next(iter(rows))
    for model, row in rows.items():
        row[f"latency_{threads}"] = statistics.median(times[model] for times in rounds)
        row[f"speedup_{threads}"] = statistics.median(t[first] / t[model] for t in rounds)


if __name__ == "__main__":
    held_out, *models = map(Path, sys.argv[1:])
    all_samples = list(feeds(held_out))
    truth = answers(models[0], all_samples)
    figures = {model: describe(model, all_samples, truth) for model in models}
    for count in (1, 2):
        time_in_turns(
            {m: f for m, f in figures.items() if "failure" not in f}, all_samples[0], count
        )
    print(json.dumps(list(figures.values())))
