"""A user's own PyTorch module."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from ..errors import BadArgument
from . import graph
from .check import Check
from .graph import Axes, Graph, Inputs


def _named(module: Any, inputs: Any) -> Inputs:
    if not isinstance(inputs, Mapping):
        given = inputs if isinstance(inputs, tuple) else (inputs,)
        parameters = inspect.signature(module.forward).parameters.values()
        names = [p.name for p in parameters if p.kind is not p.VAR_POSITIONAL]
        names += [f"input_{place}" for place in range(len(names), len(given))]
        inputs = dict(zip(names, given, strict=False))
    return {name: torch.as_tensor(value).detach() for name, value in inputs.items()}


def _outputs(given: Any, name: str = "output") -> Inputs:
    """Those in lists and dicts too, at any depth."""
    if isinstance(given, torch.Tensor):
        return {name: given}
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
    example, stated = _named(module, inputs), stated or {}
    for name in stated.keys() - example.keys():
        raise BadArgument(f"dynamic_axes names '{name}', and the inputs are {', '.join(example)}")
    rows = next((len(tensor) for tensor in example.values() if tensor.ndim), 0)
    axes = {name: {0: "batch"} for name, t in example.items() if t.ndim and len(t) == rows}
    axes = {name: {**axes.get(name, {}), **stated.get(name, {})} for name in example}
    sizes = {word: example[name].shape[a] for name, own in axes.items() for a, word in own.items()}

    def call(tensors: Inputs) -> Inputs:
        by_name = isinstance(inputs, Mapping)
        return _outputs(module(**tensors) if by_name else module(*tensors.values()))

    # PyTorch takes a size of 1 for fixed.
    examples = [_resized(example, axes, {word: max(2, size) for word, size in sizes.items()})]
    examples.append(
        _resized(example, axes, {word: 2 * size for word, size in sizes.items()} | {"batch": 1})
    )
    examples.append(_resized(example, axes, {"batch": max(2, rows) + 1}))
    modes = [(part, part.training) for part in module.modules()]
    try:
        return graph.write(Graph(module.eval(), call, examples, axes), path, opset)
    finally:
        for part, was_training in modes:
            part.training = was_training
