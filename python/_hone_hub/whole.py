"""Judging a model of several parts by the texts that it writes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import channel
from .channel import Tensors
from .grading import finite, log_softmax
from .parts import Whole

Text = tuple[list[int], list[int]]  # the prompt, and the tokens after it


def compare(
    model: Whole,
    reference: Whole,
    picks: Sequence[int],
    inputs_of: Callable[[int], Tensors],
    text_of: Callable[[int], Text],
) -> dict[str, Any]:
    """Both read the reference's texts, each with its own cache, so they do the same work."""
    divergences, changed, changed_texts = [], 0, 0
    model.seconds = reference.seconds = 0
    for done, index in enumerate(picks):
        inputs, (prompt, written) = inputs_of(index), text_of(index)
        tokens = [*prompt, *written[:-1]]
        if done == 0:  # the first run of a session is slow
            for side in (model, reference):
                side.start(inputs).read(tokens[:1])
        pairs = zip(reference.forced(inputs, tokens), model.forced(inputs, tokens), strict=True)
        changes = 0
        for place, (before, after) in enumerate(pairs, 1 - len(prompt)):
            p, q = log_softmax(before), log_softmax(after)
            divergences.append(float(np.sum(np.exp(p) * (p - q), where=np.isfinite(p))))
            changes += place >= 0 and model.choose(after, place == 0) != written[place]
        changed, changed_texts = changed + changes, changed_texts + (changes > 0)
        channel.progress("judging the whole", done + 1, len(picks))
    return {
        "kl": finite(float(np.mean(divergences))),
        "tokens": len(divergences),
        "changed_tokens": changed,
        "changed_texts": changed_texts,
        "latency_ms": 1000 * model.seconds / len(picks),
        "reference_latency_ms": 1000 * reference.seconds / len(picks),
    }
