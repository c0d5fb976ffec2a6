"""Make ONNX models small and fast, and prove them against the original.

Each command of `hone` is a function here, and its flags are keyword arguments.
"""

from ._datum import Pair
from ._errors import (
    ArgumentError,
    DataError,
    Error,
    FileError,
    ModelError,
    NoRuntimeError,
    RunError,
)
from ._export import export
from ._library import kernels_path
from ._library import version as _version
from ._model import ONNXModel
from ._node import Node
from ._results import BuildResult, CheckError, ModelResult, Result, RunResult
from ._stages import (
    accuracy,
    analyze,
    build,
    capabilities,
    compare,
    compile,
    compilers,
    diff,
    extract,
    generate_build_config,
    inspect,
    optimize,
    perf,
    perf_folder,
    quantize,
    report,
    run,
    run_folder,
    system,
)
from ._winml import AutoModel, build_onnx_model

__version__ = _version()

__all__ = [
    "ArgumentError",
    "AutoModel",
    "BuildResult",
    "CheckError",
    "DataError",
    "Error",
    "FileError",
    "ModelError",
    "ModelResult",
    "NoRuntimeError",
    "Node",
    "ONNXModel",
    "Pair",
    "Result",
    "RunError",
    "RunResult",
    "accuracy",
    "analyze",
    "build",
    "build_onnx_model",
    "capabilities",
    "compare",
    "compile",
    "compilers",
    "diff",
    "export",
    "extract",
    "generate_build_config",
    "inspect",
    "kernels_path",
    "optimize",
    "perf",
    "perf_folder",
    "quantize",
    "report",
    "run",
    "run_folder",
    "system",
]
