"""Models that generate: one graph reads both a prompt and a single token, after a cache."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import torch
from transformers import DynamicCache, EncoderDecoderCache
from transformers.modeling_outputs import BaseModelOutput

from ..errors import BadModel
from .graph import Axes, Graph, Inputs

# Batch, cached tokens and new tokens: to trace, a prompt, a step, and a prompt in a batch.
_SIZES = ((2, 5, 3), (1, 0, 7), (1, 6, 1), (3, 0, 4))


def _tensors(cache: Any, pattern: str) -> Inputs:
    if not all(hasattr(layer, "keys") for layer in getattr(cache, "layers", [None])):
        raise BadModel("hone exports only decoders whose cache holds keys and values")
    return {
        f"{pattern.format(number)}.{kind}": tensor
        for number, layer in enumerate(cache.layers)
        for kind, tensor in (("key", layer.keys), ("value", layer.values))
    }


def _cache(inputs: Inputs, part: str) -> Any:
    tensors = [t for name, t in inputs.items() if name.startswith("past") and part in name]
    cache = DynamicCache()
    for number in range(len(tensors) // 2):
        cache.update(tensors[2 * number], tensors[2 * number + 1], number)
    return cache


def _as_past(outputs: Mapping[str, Any]) -> Inputs:
    return {
        n.replace("present", "past_key_values"): t for n, t in outputs.items() if "present" in n
    }


def _cut(cache: Inputs, length: int) -> Inputs:
    return {name: tensor[:, :, :length].contiguous() for name, tensor in cache.items()}


def _tokens(model: Any, *shape: int) -> Any:
    vocabulary = model.get_output_embeddings().weight.shape[0]
    return torch.randint(vocabulary, shape, generator=torch.Generator().manual_seed(sum(shape)))


def _axes(names: Iterable[str], length_of: Callable[[str], str | None]) -> dict[str, Axes]:
    return {
        name: {0: "batch"} | ({2 if name.startswith("past") else 1: length} if length else {})
        for name in names
        for length in [length_of(name)]
    }


def language_model(model: Any) -> Graph:
    takes_positions = "position_ids" in inspect.signature(model.forward).parameters

    def call(inputs: Inputs) -> Inputs:
        plain = {name: t for name, t in inputs.items() if not name.startswith("past")}
        done = model(**plain, past_key_values=_cache(inputs, ""), use_cache=True)
        return {"logits": done.logits} | _tensors(done.past_key_values, "present.{}")

    def example(batch: int, past: int, new: int) -> Inputs:
        tokens = _tokens(model, batch, past + new)
        mask = torch.ones_like(tokens)
        mask[1:, 1] = 0
        inputs = {"input_ids": tokens[:, past:].contiguous(), "attention_mask": mask}
        if takes_positions:
            inputs["position_ids"] = (mask.cumsum(1) - 1)[:, past:].contiguous()
        return inputs | _cut(_as_past(call({"input_ids": tokens})), past)

    def length_of(name: str) -> str:
        return "past" if name.startswith("past") else "total" if "mask" in name else "tokens"

    examples = [example(*sizes) for sizes in _SIZES]
    return Graph(model, call, examples, _axes(examples[0], length_of))


def encoder_and_decoder(
    model: Any, examples: list[Inputs], axes: Mapping[str, Axes]
) -> tuple[Graph, Graph]:
    """The encoder also projects its states to keys and values, or each step would do that anew."""

    def decode(states: Any, mask: Any, tokens: Any, own: Any, cross: Any) -> Any:
        return model(
            encoder_outputs=BaseModelOutput(last_hidden_state=states),
            decoder_input_ids=tokens,
            past_key_values=EncoderDecoderCache(own, cross),
            use_cache=True,
            **({} if mask is None else {"attention_mask": mask}),
        )

    def encode(inputs: Inputs) -> Inputs:
        states = model.get_encoder()(**inputs).last_hidden_state
        start = torch.zeros_like(states[:, :1, 0], dtype=torch.int64)
        cross = DynamicCache()
        decode(states, None, start, DynamicCache(), cross)
        return _tensors(cross, "present.{}.encoder")

    width = model.get_encoder()(**examples[0]).last_hidden_state.shape[-1]

    def step(inputs: Inputs) -> Inputs:
        own, cross = _cache(inputs, ".decoder."), _cache(inputs, ".encoder.")
        batch, _, length, _ = cross.layers[0].keys.shape
        unread = torch.zeros(batch, length, width)  # the decoder goes by its shape alone
        done = decode(unread, inputs.get("encoder_attention_mask"), inputs["input_ids"], own, cross)
        return {"logits": done.logits} | _tensors(own, "present.{}.decoder")

    def example(source: Inputs, past: int, new: int) -> Inputs:
        context = _as_past(encode(source))
        if "input_ids" in source and "attention_mask" in source:
            context["encoder_attention_mask"] = source["attention_mask"]
        tokens = _tokens(model, len(next(iter(source.values()))), past + new)
        cache = _cut(_as_past(step({"input_ids": tokens} | context)), past)
        return {"input_ids": tokens[:, past:].contiguous()} | cache | context

    sources = [examples[0], examples[1], examples[1], examples[2]]
    steps = [example(s, past, new) for s, (_, past, new) in zip(sources, _SIZES, strict=True)]
    is_open = any(len(own) > 1 for own in axes.values())

    def length_of(name: str) -> str | None:
        if "encoder" in name:
            return "source" if is_open else None
        return "past" if name.startswith("past") else "tokens"

    return Graph(model, encode, examples, axes), Graph(
        model, step, steps, _axes(steps[0], length_of)
    )
