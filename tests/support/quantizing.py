"""What the tests of dynamic int8, fp16 and int4 share."""

from collections import Counter

import numpy as np
import onnx
from onnx import numpy_helper

from support import hone_json, nodes, save, session


def quantize(folder, model, *flags, precision="dynamic", **options):
    """The result document and the quantized model."""
    source, out = save(model, folder / "m.onnx"), folder / "q.onnx"
    found = hone_json("quantize", source, "-o", out, "--precision", precision, *flags, **options)
    onnx.checker.check_model(out, full_check=True)
    return found, onnx.load(out)


def samples(folder, **arrays):
    """The flags that calibrate on the arrays."""
    np.savez(folder / "data.npz", **arrays)
    return "--input-data", folder / "data.npz", "--no-verify"


def counts(model):
    return Counter(node.op_type for node in nodes(model.graph))


def reasons(found):
    return {entry["node"]: entry["reason"] for entry in found["left"]}


def stored(model, name):
    return next(numpy_helper.to_array(t) for t in model.graph.initializer if t.name == name)


def error(original, quantized, **inputs):
    """The worst output's relative error, with and without the runtime's own optimizer."""
    expected, errors = session(original).run(None, inputs), []
    for optimize in (False, True):
        for want, got in zip(expected, session(quantized, optimize).run(None, inputs), strict=True):
            assert got.shape == want.shape and got.dtype == want.dtype
            exact = want.astype(float)
            errors.append(np.linalg.norm(got - exact) / np.linalg.norm(exact))
    return np.max(errors)
