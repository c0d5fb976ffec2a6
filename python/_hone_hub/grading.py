"""What a model's outputs say of each example, beside its label: the grades that metrics take."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from . import channel, metrics
from .channel import Array
from .columns import Columns
from .errors import BadArgument, BadData
from .examples import Example, Examples
from .labels import NONE, Classes
from .metrics import Grades, Metric
from .prepare import Preparer, open_picture, upright_picture
from .tasks import EMBEDDING_TEXT, Task

_BY_NAME = {
    "accuracy": metrics.ACCURACY,
    "f1": metrics.F1,
    "spearman": metrics.SPEARMAN,
    "perplexity": metrics.PERPLEXITY,
    "miou": metrics.MIOU,
    "map": metrics.MAP,
    "wer": metrics.WER,
}
_OF_TASK = {
    "token-classification": {"f1": metrics.ENTITY_F1, "accuracy": metrics.TAG_ACCURACY},
    "question-answering": {"f1": metrics.ANSWER_F1, "accuracy": metrics.EXACT_MATCH},
} | {name: {"spearman": metrics.SIMILARITY} for name in EMBEDDING_TEXT}
_LONGEST_ANSWER = 30  # tokens, as for SQuAD
_MOST_BOXES = 100  # as for COCO
_VOID = 255


def metric_for(task: Task, name: str) -> Metric:
    if name not in task.metrics:
        has = f"its metrics are {', '.join(task.metrics)}" if task.metrics else "it has none"
        raise BadArgument(f"{name} is no metric of {task.name}; {has}")
    return _OF_TASK.get(task.name, _BY_NAME)[name]


def log_softmax(logits: Array) -> Array:
    shifted = logits.astype(np.float64) - logits.max(-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(-1, keepdims=True)))


def _structured(label: Any) -> Any:
    """A cell of a table may hold JSON."""
    if not isinstance(label, str) or not label.lstrip().startswith(("[", "{")):
        return label
    try:
        return json.loads(label)
    except ValueError:
        return label


def _tags(label: Any) -> list[Any]:
    label = _structured(label)
    return label.split() if isinstance(label, str) else list(label or ())


def _figure(label: Any) -> float:
    try:
        return float(str(label).replace(",", "."))
    except ValueError as problem:
        raise BadData(f"the label '{label}' is not a number, which Spearman's needs") from problem


class Grader:
    def __init__(self, preparer: Preparer, examples: Examples, name: str, columns: Columns) -> None:
        self.preparer, self.examples, self.settings = preparer, examples, columns.stated
        self.name, self.metric = name, metric_for(preparer.task, name)
        self._classes: Classes | None = None
        self._has_warned = False
        self._needs_labels = self.metric is not metrics.PERPLEXITY
        if self._needs_labels and all(example.label is None for example in examples.items):
            raise BadData(
                f"{examples.place} has no labels; give them with --labels, or name their column "
                "with --column label=NAME"
            )
        for example in examples.items if preparer.task.name == "token-classification" else ():
            words = _structured(example.content)
            example.content = words.split() if isinstance(words, str) else words

    def _numbering(self, count: int, labels: Iterator[Any]) -> Classes:
        own = self.preparer.source.class_names
        self._classes = self._classes or Classes(own, count, self.examples.class_names, labels)
        return self._classes

    def _of_class(self, example: Example, scores: Array) -> Grades:
        if isinstance(example.label, list):
            raise BadData("accuracy and F1 take one label for each sample, and these have lists")
        classes = self._numbering(scores.size, (e.label for e in self.examples.items))
        label = classes.number(example.label)
        best = np.argsort(-scores.reshape(-1), kind="stable")[:5].tolist()
        return [] if label == NONE else [(label, best)]

    def _of_tags(self, example: Example, logits: Array, words: list[int | None]) -> Grades:
        """A word has the tag of its first token."""
        every = (tag for e in self.examples.items for tag in _tags(e.label))
        classes, tags = self._numbering(logits.shape[-1], every), _tags(example.label)
        if len(tags) != len(example.content):
            start = " ".join(example.content[:5])
            raise BadData(f"'{start}...' has {len(example.content)} words, but {len(tags)} tags")
        first = {
            word: place for place, word in reversed(list(enumerate(words))) if word is not None
        }
        pairs = [(classes.number(tags[w]), int(logits[first[w]].argmax())) for w in sorted(first)]
        names = dict(enumerate(classes.own)) | {n: name for name, n in classes.numbers.items()}
        named = [[names.get(n, f"LABEL_{n}") for n in pair] for pair in pairs if pair[0] != NONE]
        if self.metric is metrics.ENTITY_F1 and any(t.startswith("LABEL_") for t, _ in named):
            raise BadData(
                "F1 counts entities by tags such as B-PER and O, and neither the labels nor the "
                "model's id2label names them; name them, or give --metric accuracy"
            )
        return [tuple(zip(*named, strict=True))] if named else []

    def _of_answer(self, example: Example, starts: Array, ends: Array, tokens: Any) -> Grades:
        label = _structured(example.label)
        label = label["text"] if isinstance(label, dict) else label
        true = [
            a["text"] if isinstance(a, dict) else str(a)
            for a in ([label] if isinstance(label, str) else label)
        ]
        inside = np.array([part == 1 for part in tokens.sequence_ids])
        allowed = np.triu(np.tril(np.outer(inside, inside), _LONGEST_ANSWER - 1))
        scores = np.where(allowed, starts[:, None] + ends, -np.inf)
        start, end = np.unravel_index(scores.argmax(), scores.shape)
        found = str(example.pair)[tokens.offsets[start][0] : tokens.offsets[end][1]]
        return [(true, found)] if true else []

    def _of_vector(self, example: Example, states: Array, mask: Array) -> Grades:
        if states.ndim == 2:
            if not self.preparer.source.states_pooling and not self._has_warned:
                channel.warn(
                    "no file says how the model pools its tokens, so hone takes their mean"
                )
            self._has_warned = True
            shown, mode = states[mask > 0], self.preparer.source.pooling[0]
            choices = {"cls": shown[0], "lasttoken": shown[-1], "max": shown.max(0)}
            states = choices.get(mode, shown.mean(0))
        row, label = example.label
        return [] if label is None else [(row, _figure(label), states / np.linalg.norm(states))]

    def _of_text(self, logits: Array, tokens: Array, mask: Array) -> Grades:
        known = np.flatnonzero(mask[:-1] * mask[1:])
        surprise = -sum(float(log_softmax(logits[at])[tokens[at + 1]]) for at in known)
        return [(surprise, len(known))] if len(known) else []

    def _of_pixels(self, example: Example, logits: Array) -> Grades:
        from PIL import Image

        mask, count = open_picture(example.label), len(logits)
        true = np.asarray(mask).astype(np.int64)
        if true.ndim != 2:
            raise BadData("a mask must hold the number of each pixel's class, and this has colours")
        if getattr(self.preparer.source.image_processor, "do_reduce_labels", False):
            true = np.where((true == 0) | (true == _VOID), _VOID, true - 1)
        planes = [Image.fromarray(plane.astype(np.float32)) for plane in logits]
        sized = [np.asarray(p.resize(mask.size, Image.Resampling.BILINEAR)) for p in planes]
        found = np.argmax(sized, 0)
        true, found = true[true != _VOID], found[true != _VOID]
        if true.max(initial=0) >= count:
            raise BadData(f"a mask has the class {true.max()}, and the model has only {count}")
        shared, given, said = (
            np.bincount(c, minlength=count) for c in (true[true == found], true, found)
        )
        return [(shared, given + said - shared)]

    def _objects(self, label: Any) -> list[dict[str, Any]]:
        """They come as a list of objects, or as an object of lists."""
        label = _structured(label) or []
        if isinstance(label, dict):
            label = [dict(zip(label, o, strict=True)) for o in zip(*label.values(), strict=True)]
        box_key = self.settings.get("bbox_key", "bbox")
        keys = [self.settings.get("category_key"), "category", "categories", "category_id", "label"]
        try:
            return [
                {
                    "bbox": [*o[box_key]],
                    "category": next(o[k] for k in keys if k in o),
                    "iscrowd": o.get("iscrowd", 0),
                }
                for o in label
            ]
        except (KeyError, TypeError, StopIteration) as problem:
            raise BadData(f"each object needs a '{box_key}' and a 'category'") from problem

    def _of_boxes(self, example: Example, logits: Array, boxes: Array) -> Grades:
        count = len(self.preparer.source.class_names)
        every = (o["category"] for e in self.examples.items for o in self._objects(e.label))
        classes, true = self._numbering(count, every), self._objects(example.label)
        form = self.settings.get("box_format", "xywh")
        if form not in ("xywh", "xyxy"):
            raise BadArgument(f"box_format is xywh or xyxy, not '{form}'")
        for box in true:
            box["category_id"] = classes.number(box["category"])
            if form == "xyxy":
                box["bbox"][2:] = np.subtract(box["bbox"][2:], box["bbox"][:2]).tolist()
        if logits.shape[1] > count:  # the last class stands for no object
            scores = np.exp(log_softmax(logits))[:, :-1]
            picks = list(enumerate(scores.argmax(1)))
        else:
            scores = 1 / (1 + np.exp(-logits))
            picks = [divmod(int(at), count) for at in np.argsort(-scores, None)[:_MOST_BOXES]]
        corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]])
        corners = corners * (upright_picture(example.content).size * 2)
        found = [
            {"bbox": corners[at].tolist(), "category_id": int(c), "score": float(scores[at, c])}
            for at, c in picks
        ]
        return [
            [[b | {"area": b["bbox"][2] * b["bbox"][3]} for b in side] for side in (true, found)]
        ]

    def _of_row(self, example: Example, outputs: list[Array], tokens: Any) -> Grades:
        first, task = outputs[0], self.preparer.task.name
        if task == "token-classification":
            return self._of_tags(example, first, tokens.word_ids)
        if task == "question-answering":
            return self._of_answer(example, first, outputs[1], tokens)
        if task in EMBEDDING_TEXT:
            return self._of_vector(example, first, np.array(tokens.attention_mask))
        if self.metric is metrics.PERPLEXITY:
            return self._of_text(first, np.array(tokens.ids), np.array(tokens.attention_mask))
        if self.metric is metrics.SPEARMAN:
            score = first[-1] if first.size == 1 else log_softmax(first)[-1]
            return [(_figure(example.label), float(score))]
        if self.metric is metrics.MIOU:
            return self._of_pixels(example, first)
        if self.metric is metrics.MAP:
            return self._of_boxes(example, first, outputs[1])
        if self.metric is metrics.WER:
            return [(str(example.label), self.preparer.source.tokenizer.decode(first.argmax(-1)))]
        return self._of_class(example, first)

    def grade(self, batch: list[Example], outputs: Sequence[Array]) -> list[Any]:
        """`outputs` are the model's that have a kind, in their order."""
        is_text = self.preparer.task.medium.value == "text"
        rows = self.preparer.tokenize(batch).encodings if is_text else None
        return [
            grade
            for place, example in enumerate(batch)
            if example.label is not None or not self._needs_labels
            for grade in self._of_row(example, [o[place] for o in outputs], rows and rows[place])
        ]

    def figures(self, samples: Sequence[Grades]) -> dict[str, Any]:
        """For the grades of those samples. JSON has no NaN, so that is None."""
        grades = [grade for sample in samples for grade in sample]
        value = self.metric.score(grades) if grades else math.nan
        figures: dict[str, Any] = {"labels": len(grades), "value": finite(value)}
        figures["labels"] //= 2 if self.metric is metrics.SIMILARITY else 1
        if math.isfinite(value):
            figures["beats_chance"] = self.metric.drop(value, self.metric.chance(grades)) > 0
        if grades and self.metric in (metrics.ACCURACY, metrics.F1):
            top1, top5 = (sum(label in best[:k] for label, best in grades) for k in (1, 5))
            figures |= {"correct": top1, "top1": 100 * top1 / len(grades)}
            figures["top5"] = 100 * top5 / len(grades) if len(grades[0][1]) == 5 else None
        return figures

    def drop(self, before: Sequence[Grades], after: Sequence[Grades]) -> dict[str, Any]:
        """With its standard error, from leaving out each of a few groups of samples."""
        groups = min(8, len(before))

        def without(group: int) -> float:
            both = [
                [g for at, sample in enumerate(side) if at % groups != group for g in sample]
                for side in (before, after)
            ]
            return self.metric.drop(*map(self.metric.score, both)) if all(both) else math.nan

        spread = np.nan_to_num(np.nanstd([without(group) for group in range(groups)]))
        return {"drop": finite(without(-1)), "error": finite(spread * math.sqrt(groups - 1))}


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
