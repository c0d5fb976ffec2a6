"""measure.py NAME FOLDER MODEL...: prints each model's figures as JSON, the original's first."""

import json
import statistics
import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import task_errors
from peers import feeds
from sessions import load, settle, take_turns
from subjects import SUBJECTS, Part, Subject, Task, samples
from task_errors import Answers

LOADS, SECONDS_A_LOAD = 3, 3
UNSEEN = Part.HELD_OUT, Part.FOREIGN


def answers(subject: Subject, model: Path, folder: Path) -> Answers:
    session = load(model, 2)
    return {
        part: np.concatenate(
            [
                task_errors.answer(subject, feed, session.run(None, feed)[0])
                for feed in feeds(samples(folder, part))
            ]
        )
        for part in (Part if subject.task is Task.EMBEDDING else UNSEEN)
    }


def count_nodes(graph: onnx.GraphProto) -> int:
    inner = (a.g for node in graph.node for a in node.attribute if a.HasField("g"))
    return sum(node.op_type != "Constant" for node in graph.node) + sum(map(count_nodes, inner))


def size(model: Path) -> int:
    """With the files of its weights."""
    return sum(file.stat().st_size for file in model.parent.glob(f"{model.stem}.*"))


def describe(subject: Subject, model: Path, folder: Path, truth: Answers) -> dict[str, Any]:
    try:
        given = answers(subject, model, folder)
    except Exception as error:  # the runtimes' errors share no other base
        return {"failure": f"its result does not run: {error}"}
    errors = [task_errors.MEASURES[subject.task](subject, truth, given, part) for part in UNSEEN]
    if not np.isfinite(errors).all():
        return {"failure": "its outputs are not finite"}
    is_onnx = model.suffix == ".onnx"
    return {
        "nodes": count_nodes(onnx.load(model, load_external_data=False).graph) if is_onnx else "",
        "bytes": size(model),
        "error": errors[0],
        "foreign_error": errors[1],
    }


def time_in_turns(rows: dict[Path, dict[str, Any]], sample: dict[str, Any], threads: int) -> None:
    rounds: list[dict[Path, float]] = []
    for _ in range(LOADS):  # where a session's memory lands moves its speed by a few percent
        runs = {}
        for model, row in rows.items():
            start = time.perf_counter()
            runs[model] = partial(load(model, threads).run, None, sample)
            row["load"] = min(row.get("load", np.inf), time.perf_counter() - start)
            runs[model]()
            settle(model)
        rounds += take_turns(runs, SECONDS_A_LOAD, settle)
    first = next(iter(rows))
    for model, row in rows.items():
        row[f"latency_{threads}"] = statistics.median(times[model] for times in rounds)
        row[f"speedup_{threads}"] = statistics.median(t[first] / t[model] for t in rounds)


if __name__ == "__main__":
    chosen, (place, *models) = SUBJECTS[sys.argv[1]], map(Path, sys.argv[2:])
    original = answers(chosen, models[0], place)
    figures = {model: describe(chosen, model, place, original) for model in models}
    working = {model: row for model, row in figures.items() if "failure" not in row}
    for count in (1, 2):
        time_in_turns(working, next(feeds(samples(place, Part.HELD_OUT))), count)
    print(json.dumps(list(figures.values())))
