"""A model of transformers as the graphs that its task needs."""

from pathlib import Path
from typing import Any

import torch
import transformers

from .. import channel
from ..errors import BadArgument
from ..parts import DECODER, ENCODER
from ..source import Source
from ..tasks import Medium, Task
from . import decoders, examples, graph
from .check import Check
from .graph import Graph, Inputs
from .sentences import Sentences


def _load(source: Source, task: Task) -> Any:
    config = source.load("AutoConfig", "config")
    loaders = [f"AutoModel{head}" for head in task.heads]
    for loader in loaders:
        if type(config) in getattr(getattr(transformers, loader, None), "_model_mapping", ()):
            break
    else:
        raise BadArgument(f"transformers has no {config.model_type} model for {task.name}")
    model, found = source.load(
        loader, "model", dtype=torch.float32, attn_implementation="eager", output_loading_info=True
    )
    # Many checkpoints lack weights that only training uses. Those that matter show in the outputs.
    for name, weight in model.named_parameters():
        if name in found["missing_keys"]:
            weight.fill_(torch.nan)
    return model.eval()


def _graphs(source: Source, task: Task) -> dict[str, Graph]:
    model = _load(source, task)
    if task.name == "text-generation":
        return {"model": decoders.language_model(model)}
    has_parts = model.config.is_encoder_decoder and task.metrics == ("wer",)
    if task.gives_features and model.config.is_encoder_decoder:
        model = model.get_encoder()
    given = examples.for_module(source, task.medium, model.get_encoder() if has_parts else model)
    axes = examples.varying_axes(given, task.medium)
    if has_parts:
        both = decoders.encoder_and_decoder(model, given, axes)
        return dict(zip((ENCODER, DECODER), both, strict=True))
    if task.name == "sentence-similarity":
        sentences = Sentences(source, model)
        return {"model": Graph(sentences, sentences, given, axes)}
    model.config.use_cache = False
    tried = model(**given[0], return_dict=True)
    wanted = [name for name in task.outputs if name in tried]
    if "pooler_output" in wanted and (
        task.medium is Medium.TEXT or tried.pooler_output.isnan().any()
    ):
        wanted.remove("pooler_output")  # a text encoder's is trained for another task, if at all

    def call(inputs: Inputs) -> Inputs:
        done = model(**inputs, return_dict=True)
        return {name: done[name] for name in wanted}

    return {"model": Graph(model, call, given, axes)}


def write(source: Source, task: Task, folder: Path, opset: int | None) -> dict[str, Check]:
    """Gives the name of each file, and how it compares with PyTorch."""
    with torch.no_grad():
        graphs = _graphs(source, task)
        tried = [t for part in graphs.values() for t in part.call(part.examples[0]).values()]
    if any(tensor.isnan().any() for tensor in tried):
        own = source.task()
        raise BadArgument(
            f"'{source.name}' lacks weights for {task.name}, so its answers would be random; "
            + (f"its task is {own.name}" if own and own is not task else "give another --task")
        )
    checks = {}
    for name, part in graphs.items():
        channel.say(f"exporting {name}.onnx for {task.name}, and checking it against PyTorch")
        part.metadata = {"hone.task": task.name}
        if not source.is_local:
            part.metadata["hone.model_id"] = source.name
        checks[f"{name}.onnx"] = graph.write(part, folder / f"{name}.onnx", opset)
    return checks
