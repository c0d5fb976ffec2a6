"""A scikit-learn estimator or pipeline."""

import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import skl2onnx
from skl2onnx.common import data_types
from sklearn.base import is_classifier

from ..channel import Array, Tensors
from ..errors import BadModel, cause
from .check import Check, check

_TYPES = {
    "float32": data_types.FloatTensorType,
    "int64": data_types.Int64TensorType,
    "object": data_types.StringTensorType,
}


def _plain(values: Any, keeps_integers: bool) -> Array:
    array = np.asarray(values)
    if array.dtype.kind in "OUS":
        return array.astype(object)
    return array.astype(np.int64 if keeps_integers and array.dtype.kind in "iub" else np.float32)


def _feed(estimator: Any, inputs: Any) -> Tensors:
    """A pipeline that picks columns by name gets an input for each. Any other gets one."""
    first = estimator
    while hasattr(first, "steps"):
        first = first.steps[0][1]
    if hasattr(inputs, "columns") and hasattr(first, "transformers_"):
        return {str(name): _plain(inputs[[name]], True) for name in inputs.columns}
    array = _plain(inputs, False)
    return {"input": array[:, None] if array.ndim == 1 else array}


def _answers(estimator: Any, inputs: Any) -> list[Array]:
    if not hasattr(estimator, "predict"):
        changed = estimator.transform(inputs)
        return [changed.toarray() if hasattr(changed, "toarray") else np.asarray(changed)]
    answers = [np.asarray(estimator.predict(inputs))]
    if hasattr(estimator, "predict_proba"):
        answers.append(np.asarray(estimator.predict_proba(inputs)))
    return answers


def write(estimator: Any, inputs: Any, path: Path, opset: int | None) -> Check:
    feed = _feed(estimator, inputs)
    types = [(name, _TYPES[a.dtype.name]([None, *a.shape[1:]])) for name, a in feed.items()]
    try:
        answers = _answers(estimator, inputs)
        options = {id(estimator): {"zipmap": False}} if is_classifier(estimator) else None
        model = skl2onnx.convert_sklearn(
            estimator, type(estimator).__name__, types, target_opset=opset, options=options
        )
    except Exception as problem:  # those of every converter
        raise BadModel(f"skl2onnx cannot export the model: {cause(problem)}") from problem
    for value in (*model.graph.input, *model.graph.output):
        for dim in value.type.tensor_type.shape.dim[:1]:
            dim.dim_param = "batch"
    for node in model.graph.node:
        # The runtime's default is en_US.UTF-8, which most containers lack.
        has_locale = any(attribute.name == "locale" for attribute in node.attribute)
        if node.op_type == "StringNormalizer" and not has_locale and sys.platform == "linux":
            node.attribute.append(onnx.helper.make_attribute("locale", "C.UTF-8"))
    path.write_bytes(model.SerializeToString())
    expected = {}
    for value, answer in zip(model.graph.output, answers, strict=False):
        is_column = answer.ndim == 1 and len(value.type.tensor_type.shape.dim) == 2
        expected[value.name] = answer[:, None] if is_column else answer
    # The converter drops the columns that no step reads, and respells the names of the others.
    by_letters = {re.sub(r"[\W_]", "", name): array for name, array in feed.items()}
    feed = {v.name: by_letters[re.sub(r"[\W_]", "", v.name)] for v in model.graph.input}
    return check(path, [feed], [expected])
