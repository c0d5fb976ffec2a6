"""A user's own PyTorch module."""

import dataclasses
import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..errors import BadArgument
from . import graph
from .check import Check
from .graph import Axes, Graph, Inputs


def _named(module: Any, inputs: Any) -> dict[str, Any]:
    if not isinstance(inputs, Mapping):
        given = inputs if isinstance(inputs, tuple) else (inputs,)
        parameters = inspect.signature(module.forward).parameters.values()
        names = [p.name for p in parameters if p.kind is not p.VAR_POSITIONAL]
        names += [f"input_{place}" for place in range(len(names), len(given))]
        inputs = dict(zip(names, given, strict=False))
    return dict(inputs)


def _outputs(given: Any, name: str = "output") -> Inputs:
    """Those in lists and dicts too, at any depth."""
    if isinstance(given, torch.Tensor):
        return {name: given}
    if dataclasses.is_dataclass(given) and not isinstance(given, Mapping):
        given = vars(given)
    if isinstance(given, Mapping):
        prefix = "" if name == "output" else f"{name}_"
        parts = {f"{prefix}{key}": value for key, value in given.items()}
    elif isinstance(given, list | tuple):
        parts = {f"{name}_{place}": value for place, value in enumerate(given)}
    else:
        return {}
    return {n: t for key, value in parts.items() for n, t in _outputs(value, key).items()}


def _resized(example: Inputs, axes: Mapping[str, Axes], sizes: Mapping[str, int]) -> Inputs:
    """By repeating or dropping entries along the axes of those names."""
    resized = dict(example)
    for name, own in axes.items():
        for axis, size in ((axis, sizes[word]) for axis, word in own.items() if word in sizes):
            places = torch.arange(size) % resized[name].shape[axis]
            resized[name] = resized[name].index_select(axis, places)
    return resized


def write(
    module: Any, inputs: Any, stated: Mapping[str, Axes] | None, path: Path, opset: int | None
) -> Check:
    arguments = _named(module, inputs)  # those that are no tensors become constants
    example = {
        name: torch.as_tensor(value).detach()
        for name, value in arguments.items()
        if isinstance(value, torch.Tensor | np.ndarray)
    }
    for name in (stated or {}).keys() - example.keys():
        raise BadArgument(f"dynamic_axes names '{name}', and the inputs are {', '.join(example)}")
    rows = next((len(tensor) for tensor in example.values() if tensor.ndim), 0)
    axes = {
        name: ({0: "batch"} if t.ndim and len(t) == rows and stated != {} else {})
        | dict((stated or {}).get(name, {}))
        for name, t in example.items()
    }
    sizes = {word: example[name].shape[a] for name, own in axes.items() for a, word in own.items()}

    def call(tensors: Inputs) -> Inputs:
        given = arguments | tensors
        return _outputs(module(**given) if isinstance(inputs, Mapping) else module(*given.values()))

    # PyTorch takes a size of 1 for fixed. A longer one than the user's may be beyond the model.
    traced = {word: max(2, size) for word, size in sizes.items()}
    shorter = {word: size - 1 for word, size in traced.items()} | {"batch": 1}
    examples = [_resized(example, axes, s) for s in (traced, shorter, {"batch": rows + 2})]
    modes = [(part, part.training) for part in module.modules()]
    try:
        return graph.write(Graph(module.eval(), call, examples, axes), path, opset)
    finally:
        for part, was_training in modes:
            part.training = was_training
