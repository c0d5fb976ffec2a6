"""What the tests of hone's own kernels share."""

import json

import numpy as np
import onnx
import onnxruntime as ort

from support import BUILD, hone_json, save

LIBRARY = BUILD / "libhone_kernels.so"


def kernel_session(model, library=LIBRARY, threads=1):
    """A plain session, on a path or a ModelProto. `library` may be None."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    if library:
        options.register_custom_ops_library(str(library))
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def build_by_recipe(folder, model, samples, *flags, run=16, **quant):
    """The manifest of a build in `out` whose config asks for kernels, so that no timing decides."""
    recipe = {"run": run, "optim": {}, "optim_level": "all", "quant": {"mode": "dynamic"} | quant}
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
