"""decoder_measure.py FOLDER MODEL...: prints as JSON how far each model is from the original."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import measure
import numpy as np
import onnx
import sessions
import subjects
from numpy.typing import NDArray
from peers import feeds
from subjects import Part

Floats = NDArray[np.float32]


def predictions(model: Path, folder: Path) -> Iterator[Floats]:
    """Log-probabilities, for one prompt at a time: dynamic ranges depend on the batch."""
    session = sessions.load(model, 2)
    for feed in feeds(subjects.samples(folder, Part.HELD_OUT)):
        logits = session.run(None, feed)[0][0]
        logits -= logits.max(-1, keepdims=True)
        yield logits - np.log(np.exp(logits).sum(-1, keepdims=True))


FEW_CHANNELS = 16  # hone multiplies up to so many in float, beside a quantized product


def count_float_products(model: Path) -> int:
    """A tool skips a product that it does not recognize, and its error then looks small."""
    graph = onnx.load(model, load_external_data=False).graph
    floats = {
        t.name
        for t in graph.initializer
        if t.data_type == onnx.TensorProto.FLOAT and min(t.dims, default=0) > FEW_CHANNELS
    }
    return sum(n.op_type in ("MatMul", "Gemm") and n.input[1] in floats for n in graph.node)


def describe(model: Path, folder: Path, truth: list[Floats]) -> dict[str, Any]:
    divergences, changes = [], []
    try:
        for right, given in zip(truth, predictions(model, folder), strict=True):
            divergences.append((np.exp(right) * (right - given)).sum(-1, dtype=np.float64))
            changes.append(right.argmax(-1) != given.argmax(-1))
    except Exception as error:  # ONNX Runtime's errors share no other base
        return {"failure": f"its result does not run: {error}"}
    if not np.isfinite(divergences).all():
        return {"failure": "its logits are not finite"}
    return {
        "size": measure.size(model) / measure.size(subjects.original(folder)),
        "kl": float(np.mean(divergences)),
        "changed": float(np.mean(changes)),
        "float_products": count_float_products(model),
    }


def count_tokens(folder: Path, part: Part) -> int:
    return int(np.load(subjects.samples(folder, part))["input_ids"].size)


if __name__ == "__main__":
    place, *models = map(Path, sys.argv[1:])
    original = list(predictions(subjects.original(place), place))
    figures = {
        "bytes": measure.size(subjects.original(place)),
        "calibration": count_tokens(place, Part.CALIBRATION),
        "held_out": count_tokens(place, Part.HELD_OUT),
        "models": [describe(model, place, original) for model in models],
    }
    print(json.dumps(figures))
