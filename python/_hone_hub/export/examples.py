"""Inputs to trace and check a model on, made by its own processor at several sizes."""

import inspect
from typing import Any

import numpy as np
import torch
from PIL import Image

from ..source import Source
from ..tasks import Medium
from .graph import Axes, Inputs

_SENTENCE = "the quick brown fox jumps over one lazy dog, and then it runs far away from here"

# PyTorch takes a size of 1 for fixed, and equal sizes for one, so the first batch has neither.
_BATCHES = (2, 1, 3)


def _texts(source: Source) -> list[Inputs]:
    tokenizer = source.tokenizer
    batches = []
    for count, length in zip(_BATCHES, (9, 3, 17), strict=True):
        text = " ".join(_SENTENCE.split()[:length])
        pair = text if "token_type_ids" in tokenizer.model_input_names else None
        row = tokenizer(text, pair, truncation=True, max_length=source.longest_text)
        batch = {name: torch.tensor([values] * count) for name, values in row.items()}
        batch["input_ids"][1:, 1:-1] = batch["input_ids"][1:, 1:-1].flip(1)
        if "attention_mask" in batch:
            batch["attention_mask"][1:, -2:] = 0
        batches.append(batch)
    return batches


def _pictures(source: Source) -> list[Inputs]:
    random = np.random.default_rng(0)

    def picture(size: tuple[int, int]) -> Image.Image:
        return Image.fromarray(random.integers(0, 256, (6, 6, 3), np.uint8)).resize(size)

    return [
        dict(source.image_processor([picture(size) for _ in range(count)], return_tensors="pt"))
        for count, size in zip((2, 1, 1), ((320, 240), (210, 400), (256, 256)), strict=True)
    ]


def _sounds(source: Source) -> list[Inputs]:
    extractor, random = source.feature_extractor, np.random.default_rng(0)
    rate = extractor.sampling_rate
    sounds = [
        list(0.1 * random.standard_normal((count, int(seconds * rate)), np.float32))
        for count, seconds in zip(_BATCHES, (1.3, 2.1, 0.8), strict=True)
    ]
    return [dict(extractor(batch, sampling_rate=rate, return_tensors="pt")) for batch in sounds]


def for_module(source: Source, medium: Medium, module: Any) -> list[Inputs]:
    make = {Medium.TEXT: _texts, Medium.IMAGE: _pictures, Medium.AUDIO: _sounds}[medium]
    taken = inspect.signature(module.forward).parameters
    return [{name: t for name, t in batch.items() if name in taken} for batch in make(source)]


def varying_axes(examples: list[Inputs], medium: Medium) -> dict[str, Axes]:
    """An axis is dynamic if the processor gives it more than one size."""

    def name_of(axis: int, rank: int) -> str:
        if axis == 0:
            return "batch"
        if medium is Medium.IMAGE:
            return "width" if axis == rank - 1 else "height"
        return "tokens" if medium is Medium.TEXT else "frames"

    return {
        name: {
            axis: name_of(axis, tensor.ndim)
            for axis in range(tensor.ndim)
            if len({example[name].shape[axis] for example in examples}) > 1
        }
        for name, tensor in examples[0].items()
    }
