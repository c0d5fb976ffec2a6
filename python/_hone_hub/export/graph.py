"""One PyTorch function as an ONNX file, checked against PyTorch."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import onnx
import torch

from ..errors import BadModel, cause
from .check import Check, check

OPSET = 20  # the first with Gelu
Axes = Mapping[int, str]
Inputs = dict[str, Any]  # tensors, by name


@dataclass
class Graph:
    module: Any  # that holds the weights
    call: Callable[[Inputs], Mapping[str, Any]]
    examples: Sequence[Inputs]  # the first is traced, and all are checked
    axes: Mapping[str, Axes]  # of the inputs: those that are dynamic
    metadata: dict[str, str] = field(default_factory=dict)


def _name_sizes(model: onnx.ModelProto, axes: Mapping[str, Axes]) -> None:
    """Names from PyTorch's symbols: the same symbol gets the same name everywhere."""
    names: dict[str, str] = {}
    for value in model.graph.input:
        for axis, name in axes.get(value.name, {}).items():
            if symbol := value.type.tensor_type.shape.dim[axis].dim_param:
                names.setdefault(symbol, name)
    for value in (*model.graph.input, *model.graph.output):
        for axis, dim in enumerate(value.type.tensor_type.shape.dim):
            if dim.dim_param:
                derived = re.sub(r"\w+", lambda word: names.get(word[0], word[0]), dim.dim_param)
                dim.dim_param = axes.get(value.name, {}).get(axis, derived)
    del model.graph.value_info[:]


def _forget_origins(graph: onnx.GraphProto) -> None:
    """PyTorch notes each node's stack trace, with the paths of this machine."""
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    for node in graph.node:
        for attribute in node.attribute:
            for inner in (*attribute.graphs, *([attribute.g] if attribute.HasField("g") else ())):
                _forget_origins(inner)


def _trace(graph: Graph, outputs: list[str], opset: int) -> Any:
    example = graph.examples[0]

    class Flat(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = graph.module

        def forward(self, tensors: list[Any]) -> tuple[Any, ...]:
            return tuple(graph.call(dict(zip(example, tensors, strict=True))).values())

    free = torch.export.Dim.AUTO
    return torch.onnx.export(
        Flat().eval(),
        ([tensor.clone() for tensor in example.values()],),
        input_names=list(example),
        output_names=outputs,
        dynamic_shapes=([dict.fromkeys(graph.axes.get(name, {}), free) for name in example],),
        opset_version=opset,
        dynamo=True,
        verbose=False,
    )


def _outputs_of(graph: Graph, example: Inputs) -> Inputs:
    try:
        outputs = dict(graph.call(example))
    except Exception as problem:  # whatever the model raises
        sizes = ", ".join(f"{name} {list(tensor.shape)}" for name, tensor in example.items())
        raise BadModel(
            f"the model fails on {sizes}; if it takes only fixed sizes, give hone.export() "
            f"dynamic_axes={{}}. The cause: {cause(problem)}"
        ) from problem
    if not outputs:
        raise BadModel("the model gives no tensors")
    return outputs


def write(graph: Graph, path: Path, opset: int | None = None) -> Check:
    with torch.no_grad():
        expected = [_outputs_of(graph, example) for example in graph.examples]
        try:
            _trace(graph, list(expected[0]), opset or OPSET).save(path)
        except Exception as problem:  # its exporter passes on whatever the model raises
            raise BadModel(
                f"PyTorch cannot export the model: {cause(problem.__cause__ or problem)}"
            ) from problem
    model = onnx.load(path, load_external_data=False)
    _name_sizes(model, graph.axes)
    _forget_origins(model.graph)
    onnx.helper.set_model_props(model, graph.metadata)
    path.write_bytes(model.SerializeToString())
    del model

    def arrays(tensors: Inputs) -> dict[str, Any]:
        return {name: tensor.numpy() for name, tensor in tensors.items()}

    return check(path, [arrays(e) for e in graph.examples], [arrays(e) for e in expected])
