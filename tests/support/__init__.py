"""What the tests share: running hone, building models, and ONNX Runtime as the oracle."""

import ctypes
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx import numpy_helper

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HONE_BUILD", ROOT / "build"))
ON_WINDOWS = os.name == "nt"
UNDER_WINE = ON_WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
LIBRARY_SUFFIX = ".dll" if ON_WINDOWS else ".so"
KERNELS = "hone_kernels.dll" if ON_WINDOWS else "libhone_kernels.so"


def execute(program, *words, status=0, **options):
    """Run a program and require its exit status."""
    done = subprocess.run(
        [str(program), *map(str, words)],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=300,
        check=False,
        **options,
    )
    if UNDER_WINE:  # ONNX Runtime says this of a machine without a display
        done.stderr = done.stderr.replace("Failed to create DXGI factory.\n", "")
    assert done.returncode == status, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    assert "Sanitizer" not in done.stderr and "runtime error:" not in done.stderr, done.stderr
    return done


def hone(*words, **options):
    return execute(BUILD / "hone", *words, **options)


def hone_json(*words, **options):
    return json.loads(hone(*words, "--json", **options).stdout)


def driver(name, *words, **options):
    """Run a program of tests/support/drivers."""
    return execute(BUILD / "tests" / name, *words, **options)


def parse(text, opset=17, ir=9, **weights):
    """A model from ONNX text without its header, with `weights` as initializers."""
    others = {"local": 1, "com.microsoft": 1, "com.example": 1, "ai.onnx.ml": 3}
    imports = [f'"" : {opset}'] + [f'"{d}" : {v}' for d, v in others.items() if f"{d}." in text]
    header = f"<ir_version: {ir}, opset_import: [{', '.join(imports)}]>"
    model = onnx.parser.parse_model(header + text)
    model.graph.initializer.extend(numpy_helper.from_array(a, n) for n, a in weights.items())
    return model


def save(model, path):
    onnx.save(model, path)
    return path


def normal(*shape, seed=0, scale=1.0):
    return (np.random.default_rng(seed).standard_normal(shape) * scale).astype(np.float32)


def session(model, optimize=False):
    """ONNX Runtime on a path or a ModelProto, by default with its own optimizer off."""
    options = ort.SessionOptions()
    if not optimize:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return ort.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def nodes(graph):
    """Every node, those of subgraphs too."""
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield from nodes(inner)


def ints(*values):
    return np.array(values, np.int64)


def copy_of(model):
    return onnx.ModelProto.FromString(model.SerializeToString())


def cosine(a, b):
    a, b = a.astype(float).ravel(), b.astype(float).ravel()
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def operators(model):
    """Those of the main graph in their order, of a path or a ModelProto."""
    model = model if isinstance(model, onnx.ModelProto) else onnx.load(model)
    return [node.op_type for node in model.graph.node]


def local_function(text, opset=17, extra=""):
    return f'<domain: "local", opset_import: ["" : {opset}, "local" : 1{extra}]> {text}\n'
