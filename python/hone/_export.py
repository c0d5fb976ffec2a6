"""Exporting to ONNX: a Hugging Face model, a PyTorch module or a scikit-learn pipeline."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from _hone_hub.errors import Problem, require

from ._errors import BY_STATUS, ArgumentError, Error
from ._keywords import check_keywords
from ._library import StrPath
from ._model import ONNXModel
from ._results import Result
from ._stages import check_output, export_pretrained

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import _flags as flags


def _write(model: object, inputs: object, axes: Any, opset: int | None, path: Path) -> Any:
    if any(kind.__module__.startswith("torch.") for kind in type(model).__mro__):
        require("export", "exporting a module", "onnxscript")
        from _hone_hub.export import module

        return module.write(model, inputs, axes, path, opset)
    if not hasattr(model, "fit"):
        raise TypeError(
            "export takes an ID, a folder, a torch.nn.Module or a scikit-learn estimator, not "
            + type(model).__name__
        )
    if axes is not None:
        raise ArgumentError("dynamic_axes is for a module; an estimator takes any number of rows")
    require("export", "exporting an estimator", "skl2onnx")
    from _hone_hub.export import estimator

    return estimator.write(model, inputs, path, opset)


def export(
    model: StrPath | object,
    output: StrPath,
    inputs: object = None,
    *,
    dynamic_axes: Mapping[str, Mapping[int, str]] | None = None,
    **options: Unpack[flags.Export],
) -> Result:
    """Writes the model as ONNX, and checks it against its source. A mismatch raises ModelError.

    A module or an estimator needs `inputs` to be traced and checked on. The first axis of each is
    a dynamic batch, and `dynamic_axes` names any others, as in {"tokens": {1: "length"}}.
    With {} every size is fixed.
    """
    check_keywords(options, "export")
    if isinstance(model, str | os.PathLike):
        if inputs is not None or dynamic_axes is not None:
            raise ArgumentError("a Hugging Face model gets its inputs and axes from its processor")
        return export_pretrained(model, output, options)
    if options.get("task"):
        raise ArgumentError("task is for a model's ID or folder; save_pretrained() writes one")
    if inputs is None:
        raise ArgumentError("export needs inputs, some that the model takes, to trace and check it")
    check_output(output, options)
    with tempfile.TemporaryDirectory(prefix="hone-") as folder:
        path = Path(folder, "model.onnx")
        try:
            check = _write(model, inputs, dynamic_axes, options.get("opset"), path)
        except Problem as problem:
            raise BY_STATUS.get(problem.status, Error)(str(problem)) from problem
        external = bool(options.get("external_data"))
        ONNXModel(path).save_model_to_file(output, external, overwrite=options.get("overwrite"))
    document = {"command": "export", "passed": True, "model": type(model).__name__, "task": None}
    document |= {"output": os.fspath(output), "processor_files": []}
    document |= {"models": [{"file": os.fspath(output), "check": check}]}
    words = f"{output} differs from its source by {check['error']:.1g} of the largest value"
    return Result.of(document, words)
