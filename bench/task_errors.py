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


@cache
def listener(source: str) -> Any:
    import transformers

    return transformers.WhisperForConditionalGeneration.from_pretrained(source).eval()


def of_speech(subject: Subject, want: Answers, got: Answers, part: Part) -> float:
    """The KL of the float decoder's next token, along the transcript of the original's states."""
    import torch
    from transformers.modeling_outputs import BaseModelOutput

    model = listener(subject.source)
    heard = [BaseModelOutput(torch.tensor(a[part], dtype=torch.float32)) for a in (want, got)]
    config = model.generation_config
    prompt = [config.decoder_start_token_id, config.lang_to_id["<|en|>"]]
    prompt += [config.task_to_id["transcribe"], config.no_timestamps_token_id]
    with torch.no_grad():
        words = model.generate(encoder_outputs=heard[0], language="en", max_new_tokens=32)
        ids = torch.cat([torch.tensor([prompt] * len(words)), words], 1)
        logits = [model(encoder_outputs=one, decoder_input_ids=ids).logits for one in heard]
    return divergence(*(x[:, len(prompt) - 1 :].double().numpy() for x in logits))


MEASURES: dict[Task, Measure] = {
    Task.CLASSES: of_classes,
    Task.EMBEDDING: of_embeddings,
    Task.SPEECH: of_speech,
}
