"""What the tests of hone's own kernels share."""

import json
from collections import Counter

import numpy as np
import onnx
import onnxruntime as ort

from support import BUILD, KERNELS, hone_json, nodes, save, session

LIBRARY = BUILD / KERNELS


def kernel_session(model, library=LIBRARY, threads=1):
    """A plain session, on a path or a ModelProto. `library` may be None."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    if library:
        options.register_custom_ops_library(str(library))
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def build_by_recipe(folder, model, samples, *flags, run=16, mode="dynamic", optim=None, **quant):
    """The manifest of a build in `out` whose config asks for kernels, so that no timing decides."""
    quant = mode and {"mode": mode} | quant
    recipe = {"run": run, "optim": optim or {}, "optim_level": "all", "quant": quant}
    config = folder / "config.json"
    # As where the float model ships in standard operators. The kernels have a level of their own.
    shipped = {"search": None, "quant": None, "optim_level": "extended"}
    config.write_text(json.dumps(shipped | {"kernels": recipe}))
    np.savez(folder / "samples.npz", **samples)
    return hone_json(
        *("build", save(model, folder / "net.onnx"), "-o", folder / "out", "-c", config),
        *("--input-data", folder / "samples.npz", "--iterations", 1, "--warmup", 0),
        *("--threads", 1, *(flags or ("--min-cosine", 0.9))),
    )


def distance(got, want):
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def check_build(folder, model, samples, feeds, limit, limit_between, **recipe):
    """Builds it, runs it both ways, and returns it."""
    assert build_by_recipe(folder, model, samples, **recipe)["kernels"]["file"]
    path = folder / "out" / "model_kernels.onnx"
    onnx.checker.check_model(path, full_check=True)
    sessions = session(model), kernel_session(path), kernel_session(path, None), session(path)
    for feed in (samples, *feeds):
        for want, fast, *plain in zip(*(s.run(None, feed) for s in sessions), strict=True):
            assert want.shape == fast.shape
            for other in plain:
                assert other.shape == fast.shape
                assert not want.size or distance(fast, other) < limit_between
            assert not want.size or distance(fast, want) < limit
    return onnx.load(path)


def kinds(model):
    return Counter(node.op_type.rstrip("0123456789") for node in nodes(model.graph))


def attributes(node):
    return {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
