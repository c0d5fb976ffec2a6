"""A model of several parts on the samples: its texts, and how another's differ from them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from . import channel
from .channel import Tensors
from .grading import finite, log_softmax
from .parts import Whole
from .source import Source

Text = tuple[list[int], list[int]]  # the prompt, and the tokens after it


class Wholes:
    def __init__(
        self, source: Source, files: list[Path], threads: int, inputs_of: Callable[[int], Tensors]
    ) -> None:
        """`files` are the original's."""
        self._source, self._files, self._threads = source, files, threads
        self._inputs_of = inputs_of
        self._texts: WeakKeyDictionary[Whole, dict[int, Text]] = WeakKeyDictionary()

    @cached_property
    def original(self) -> Whole:
        return Whole(self._source, self._files, self._threads)

    def open(self, files: list[Path], libraries: list[Path]) -> Whole:
        """Only the original is kept, since a build may write the others anew."""
        is_original = files == self._files
        return (
            self.original if is_original else Whole(self._source, files, self._threads, libraries)
        )

    def _text(self, model: Whole, index: int) -> Text:
        texts = self._texts.setdefault(model, {})
        if index not in texts:
            texts[index] = model.generate(self._inputs_of(index))
        return texts[index]

    def sample_for(self, part: int, index: int) -> Tensors:
        prompt, written = self._text(self.original, index)
        return self.original.sample_for(part, self._inputs_of(index), [*prompt, *written[:-1]])

    def transcripts(self, model: Whole, picks: Sequence[int]) -> list[str]:
        texts = []
        for index in picks:
            written = self._text(model, index)[1]
            texts.append(self._source.tokenizer.decode(written, skip_special_tokens=True))
            channel.progress("writing texts", len(texts), len(picks))
        return texts

    def compare(self, model: Whole, reference: Whole, picks: Sequence[int]) -> dict[str, Any]:
        """Both read the reference's texts, each with its own cache, so they do the same work."""
        divergences, changed, seconds = [], [], np.zeros(2)
        for side in (model, reference):  # the first run of a session is slow
            side.forced(self._inputs_of(picks[0]), self._text(reference, picks[0])[0])
        for index in picks:
            inputs, (prompt, written) = self._inputs_of(index), self._text(reference, index)
            tokens = [*prompt, *written[:-1]]
            (before, first), (after, second) = (
                s.forced(inputs, tokens) for s in (reference, model)
            )
            seconds += first, second
            for p, q in zip(map(log_softmax, before), map(log_softmax, after), strict=True):
                divergences.append(np.sum(np.exp(p) * (p - q), where=np.isfinite(p)))
            chosen = [model.choose(q, at == 0) for at, q in enumerate(after[len(prompt) - 1 :])]
            changed.append(int(np.not_equal(chosen, written).sum()))
            channel.progress("judging the whole", len(changed), len(picks))
        return {
            "kl": finite(float(np.mean(divergences))),
            "tokens": len(divergences),
            "changed_tokens": sum(changed),
            "changed_texts": len(changed) - changed.count(0),
            "reference_latency_ms": 1000 * seconds[0] / len(picks),
            "latency_ms": 1000 * seconds[1] / len(picks),
        }
