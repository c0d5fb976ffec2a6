"""Runs drivers/edit_models.c on many models at once, and compares what comes of it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from support import driver, session


@dataclass
class Edited:
    model: onnx.ModelProto | None
    count: int = 0
    error: str = ""


def edit_all(folder, jobs):
    """Each job is an action, a model or its path, and the action's arguments."""
    lines = []
    for index, (action, model, *arguments) in enumerate(jobs):
        source = model if isinstance(model, Path) else folder / f"{index}.onnx"
        if source is not model:
            source.write_bytes(model.SerializeToString())
        words = [action, source, folder / f"{index}.out.onnx", *arguments]
        lines.append("\t".join(map(str, words)) + "\n")
    answers = driver("edit_models", input="".join(lines)).stdout.splitlines()
    assert len(answers) == len(lines)
    return [
        Edited(onnx.load(folder / f"{index}.out.onnx"), int(answer[3:]))
        if answer.startswith("ok ")
        else Edited(None, error=answer)
        for index, answer in enumerate(answers)
    ]


def edit(folder, *job):
    return edit_all(folder, [job])[0]


def random_inputs(model, **sizes):
    """Normal floats; a named dimension is 3 unless `sizes` has it."""
    generator = np.random.default_rng(0)
    stored = {tensor.name for tensor in model.graph.initializer}
    feeds = {}
    for info in model.graph.input:
        tensor = info.type.tensor_type
        shape = [
            sizes.get(d.dim_param, 3) if d.dim_param else d.dim_value for d in tensor.shape.dim
        ]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        if info.name not in stored:
            feeds[info.name] = np.asarray(generator.standard_normal(shape)).astype(dtype)
    return feeds


def assert_same(actual, expected, label="", rtol=1e-5, atol=1e-6):
    """Arrays, or nested lists of them: reals to a tolerance, all else exactly."""
    if isinstance(expected, list):
        assert len(actual) == len(expected), label
        for got, wanted in zip(actual, expected, strict=True):
            assert_same(got, wanted, label, rtol, atol)
        return
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), label
    if expected.dtype.kind == "f" or "float" in expected.dtype.name:
        actual, expected = actual.astype(np.float64), expected.astype(np.float64)
        np.testing.assert_allclose(actual, expected, rtol, atol, err_msg=label)
    else:
        np.testing.assert_array_equal(actual, expected, err_msg=label)


def assert_stands_in(edited, original, feeds=None):
    assert edited.model, edited.error
    onnx.checker.check_model(edited.model, full_check=True)
    assert [o.name for o in edited.model.graph.output] == [o.name for o in original.graph.output]
    feeds = random_inputs(original) if feeds is None else feeds
    assert_same(session(edited.model).run(None, feeds), session(original).run(None, feeds))
