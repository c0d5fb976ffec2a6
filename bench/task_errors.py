"""How far a model's answers are from the original's, in the terms of its task."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from subjects import Part, Subject, Task

Floats = NDArray[np.float64]
Answers = dict[Part, Floats]
Measure = Callable[[Subject, Answers, Answers, Part], float]


def answer(subject: Subject, feed: dict[str, Any], output: Any) -> Floats:
    """What a user takes from one run's first output."""
    if subject.task is Task.EMBEDDING and "attention_mask" in feed:
        output = (output * feed["attention_mask"][..., None]).sum(1)
    return np.asarray(output, np.float64)


def divergence(want: Floats, got: Floats) -> float:
    p, q = (x - np.logaddexp.reduce(x, -1, keepdims=True) for x in (want, got))
    return float((np.exp(p) * (p - q)).sum(-1).mean())


def of_classes(_: Subject, want: Answers, got: Answers, part: Part) -> float:
    return divergence(want[part], got[part])


def of_embeddings(_: Subject, want: Answers, got: Answers, part: Part) -> float:
    """The share of nearest neighbours that are lost. They are sought among all samples."""

    def nearest(answers: Answers) -> Any:
        vectors = np.concatenate([answers[part], *(answers[p] for p in Part if p is not part)])
        unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.argsort(-unit[: len(answers[part])] @ unit.T)[:, 1:11]

    kept = [len({*a} & {*b}) for a, b in zip(nearest(want), nearest(got), strict=True)]
    return 1 - float(np.mean(kept)) / 10


class Listener:
    """Whisper's float decoder, which reads along the transcripts of the original's states."""

    def __init__(self, source: str) -> None:
        import transformers

        self.model = transformers.WhisperForConditionalGeneration.from_pretrained(source).eval()
        self.originals: dict[Part, tuple[Any, Floats]] = {}
        config = self.model.generation_config
        self.prompt = [config.decoder_start_token_id, config.lang_to_id["<|en|>"]]
        self.prompt += [config.task_to_id["transcribe"], config.no_timestamps_token_id]

    def read(self, states: Floats, ids: Any = None) -> tuple[Any, Floats]:
        """The tokens, which it finds itself unless they are given, and the logits along them."""
        import torch
        from transformers.modeling_outputs import BaseModelOutput

        heard = BaseModelOutput(torch.tensor(states, dtype=torch.float32))
        with torch.no_grad():
            if ids is None:
                words = self.model.generate(encoder_outputs=heard, language="en", max_new_tokens=32)
                ids = torch.cat([torch.tensor([self.prompt] * len(words)), words], 1)
            logits = self.model(encoder_outputs=heard, decoder_input_ids=ids).logits
        return ids, logits[:, len(self.prompt) - 1 :].double().numpy()


listener_of = cache(Listener)


def of_speech(subject: Subject, want: Answers, got: Answers, part: Part) -> float:
    listener = listener_of(subject.source)
    if part not in listener.originals:
        listener.originals[part] = listener.read(want[part])
    ids, logits = listener.originals[part]
    return divergence(logits, listener.read(got[part], ids)[1])


MEASURES: dict[Task, Measure] = {
    Task.CLASSES: of_classes,
    Task.EMBEDDING: of_embeddings,
    Task.SPEECH: of_speech,
}
