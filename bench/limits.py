"""Sets hone's measures beside each task's own score, on models quantized from harmless to broken.

Whatever the folder holds is reused, so a second run only repeats `hone eval`. Delete a variant's
file to make and score it again. Everything runs on one thread.
"""

import os

os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HONE_THREADS": "1"}

import argparse
import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import sessions
import tables
import torch
from export import Batch
from limit_inputs import Array
from limit_subjects import SUBJECTS, Scores, Subject
from onnx import numpy_helper


def file_of(variant: str, folder: Path) -> Path:
    return folder / (re.sub(r"\W+", "-", variant) + ".onnx")


def round_weights(source: Path, bits: float, target: Path) -> None:
    """To a grid for each output channel. They stay floats, so even half bits will do."""
    model = onnx.load(source)
    nodes = model.graph.node
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    constants |= {n.output[0]: n.attribute[0].t for n in nodes if n.op_type == "Constant"}
    for node in nodes:
        if node.op_type not in ("Conv", "Gemm", "MatMul") or node.input[1] not in constants:
            continue
        tensor = constants.pop(node.input[1])
        weights = numpy_helper.to_array(tensor)
        is_transposed = any(a.name == "transB" and a.i for a in node.attribute)
        axes = tuple(range(1, weights.ndim)) if node.op_type == "Conv" or is_transposed else 0
        step = np.ptp(weights, axes, keepdims=True).clip(1e-20) / (2**bits - 1)
        tensor.CopyFrom(numpy_helper.from_array(np.round(weights / step) * step, tensor.name))
    onnx.save(model, target)


def quantize(hone: Path, variant: str, folder: Path) -> None:
    source, target = folder / "model.onnx", file_of(variant, folder)
    if rounded := re.fullmatch(r"([\d.]+)-bit weights", variant):
        round_weights(source, float(rounded[1]), target)
        return
    flags = "--precision", *variant.split(), "--no-verify", "--threads", "1", "-q"
    data = "--input-data", folder / "calibration.npz"
    subprocess.check_output([hone, "quantize", source, "-o", target, *data, *flags])


def answers(subject: Subject, model: Path, test: Batch) -> Array:
    """One sample at a time, as hone runs them: dynamic ranges depend on the batch."""
    session = sessions.load(model, 1)
    names = [value.name for value in session.get_inputs()]
    found = []
    for index in range(len(test[names[0]])):
        sample = {name: test[name][index] for name in names}
        output = session.run(None, {name: value[None] for name, value in sample.items()})[0]
        found.append(subject.answer(output[0], sample))
    return np.array(found)


def prepare(hone: Path, subject: Subject, folder: Path) -> dict[str, Scores]:
    """Makes whatever is missing, and returns the scores of "model" and of each variant."""
    model, kept = folder / "model.onnx", folder / "scores.json"
    if not (model.exists() and (folder / "test.npz").exists()):
        folder.mkdir(parents=True, exist_ok=True)
        for name, samples in zip(("calibration", "test"), subject.make(model), strict=True):
            np.savez(folder / name, **samples)
    test = dict(np.load(folder / "test.npz"))
    original = cache(lambda: answers(subject, model, test))
    scores: dict[str, Scores] = json.loads(kept.read_text()) if kept.exists() else {}
    for variant in "model", *subject.variants:
        file = file_of(variant, folder)
        if file.exists() and variant in scores:
            continue
        print(f"{folder.name}: {variant}", file=sys.stderr)
        if not file.exists():
            quantize(hone, variant, folder)
        given = original() if file == model else answers(subject, file, test)
        scores[variant] = {n: float(v) for n, v in subject.score(given, original(), test).items()}
        kept.write_text(json.dumps(scores, indent=1))
    return scores


def compare(hone: Path, subject: Subject, variant: str, folder: Path) -> list[str]:
    """The largest error by each of the subject's measures, and the cosine."""
    files = "--reference", folder / "model.onnx", "--input-data", folder / "test.npz"
    flags = "--json", "-q", "--threads", "1", *subject.flags
    command: list[str | Path] = [hone, "eval", file_of(variant, folder), *files, *flags]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode != 1:  # which only says that a limit is missed
        done.check_returncode()
    comparison: dict[str, Any] = json.loads(done.stdout)["comparison"]

    def largest(name: str) -> str:
        errors = [row["value"] for row in comparison["measures"] if row["measure"] == name]
        return f"{max(errors):.3g}" if errors else "not reported"

    return [*map(largest, subject.measures), f"{comparison['cosine']:.5f}"]


def section(hone: Path, subject: Subject, folder: Path) -> str:
    scores = prepare(hone, subject, folder)
    chief, *others = scores["model"]

    def share(variant: str) -> float:
        ratio = scores[variant][chief] / scores["model"][chief]
        return 1 / ratio if subject.is_loss else ratio

    def cells(variant: str) -> list[str]:
        first, *rest = (f"{value:.4f}" for value in scores[variant].values())
        return [first, f"{share(variant):.2%}", *rest]

    head = ["Variant", *(f"`{name}`" for name in subject.measures), "Cosine"]
    rows = [["original", *[""] * (len(head) - 1), *cells("model")]]
    for variant in sorted(subject.variants, key=share, reverse=True):
        rows.append([f"`{variant}`", *compare(hone, subject, variant, folder), *cells(variant)])
    return f"### {folder.name}\n\n{tables.table([*head, chief, 'Share', *others], rows)}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hone", type=Path, help="the program")
    parser.add_argument("folder", type=Path, help="for the models, which a later run reuses")
    parser.add_argument("names", nargs="*", help=", ".join(SUBJECTS))
    arguments = parser.parse_args()
    if unknown := {*arguments.names} - {*SUBJECTS}:
        parser.error(f"no subject {', '.join(unknown)}; there are {', '.join(SUBJECTS)}")
    torch.set_num_threads(1)
    for name in arguments.names or SUBJECTS:
        print(section(arguments.hone.resolve(), SUBJECTS[name], arguments.folder / name))


if __name__ == "__main__":
    main()
