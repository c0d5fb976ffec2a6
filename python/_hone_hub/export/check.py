"""Holding an exported model to the outputs of its source."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

import numpy as np

from ..channel import Array, Tensors
from ..errors import BadModel, cause
from ..session import Session

# Of an output's largest value. Another order of the same float operations stays far below it.
LIMIT = 1e-3


class Check(TypedDict):
    runs: int
    error: float
    limit: float


def _error(expected: Array, actual: Array) -> float:
    if expected.shape != actual.shape:
        return np.inf
    if expected.dtype.kind != "f":
        return 0 if np.array_equal(expected, actual) else np.inf
    finite = np.isfinite(expected)
    if not np.array_equal(expected[~finite], actual[~finite], equal_nan=True):
        return np.inf
    gap = np.abs(expected[finite].astype(float) - actual[finite]).max(initial=0)
    return float(
        np.nan_to_num(gap / max(np.abs(expected[finite]).max(initial=0), 1e-6), nan=np.inf)
    )


def check(path: Path, inputs: Sequence[Tensors], expected: Sequence[Tensors]) -> Check:
    try:
        session, worst = Session(path), 0.0
    except Exception as problem:  # ONNX Runtime's errors have no base of their own
        raise BadModel(f"the exported model does not load: {cause(problem)}") from problem
    for given, wanted in zip(inputs, expected, strict=True):
        sizes = ", ".join(f"{name} {list(a.shape)}" for name, a in list(given.items())[:3])
        try:
            outputs = session.run(given)
        except Exception as problem:
            raise BadModel(f"the exported model fails on {sizes}: {cause(problem)}") from problem
        for name, values in wanted.items():
            worst = max(worst, _error(values, outputs[name]))
            if worst > LIMIT:
                raise BadModel(
                    f"the export is not written, since its output '{name}' differs from the "
                    f"source's by {worst:.2g} of its largest value (limit {LIMIT}) on {sizes}"
                )
    return Check(runs=len(inputs), error=worst, limit=LIMIT)
