"""Running hone's inference on many models at once, and holding it against real values."""

import json

import numpy as np
import onnx

from support import driver

UNKNOWN, TENSOR, SPARSE, SEQUENCE, MAP, OPTIONAL = range(6)


def _broadcast(a, b):
    assert a == b or 1 in (a, b)
    return b if a == 1 else a


FUNCTIONS = {"div": lambda a, b: a // b, "min": min, "max": max, "broadcast": _broadcast}


def evaluate(expression, sizes):
    """The number that a printed dimension stands for, or None for an unknown."""
    return None if expression == "?" else eval(expression, dict(FUNCTIONS), sizes)


def infer_all(models, folder):
    """One report for each ModelProto or path."""
    paths = []
    for index, model in enumerate(models):
        paths.append(folder / f"{index}.onnx" if isinstance(model, onnx.ModelProto) else model)
        if paths[-1] is not model:
            paths[-1].write_bytes(model.SerializeToString())
    (folder / "list").write_text("".join(f"{path}\n" for path in paths), newline="")
    reports = [json.loads(x) for x in driver("infer_types", folder / "list").stdout.splitlines()]
    assert len(reports) == len(paths)
    return reports


def _agree(expressions, numbers, sizes):
    return len(expressions) == len(numbers) and all(
        evaluate(e, sizes) in (None, int(n)) for e, n in zip(expressions, numbers, strict=True)
    )


def fits(inferred, value, sizes):
    """Whether an array, a list of them or None is of the inferred type."""
    kind = inferred["kind"]
    if kind == UNKNOWN:
        return True
    if kind == OPTIONAL:
        return value is None or fits(inferred["inner"], value, sizes)
    if kind == SEQUENCE:
        return isinstance(value, list) and all(fits(inferred["inner"], v, sizes) for v in value)
    if kind == MAP:
        return isinstance(value, dict)
    return (
        isinstance(value, np.ndarray)
        and inferred["dtype"] in (0, onnx.helper.np_dtype_to_tensor_dtype(value.dtype))
        and ("dims" not in inferred or _agree(inferred["dims"], value.shape, sizes))
        and ("elements" not in inferred or _agree(inferred["elements"], value.ravel(), sizes))
    )
