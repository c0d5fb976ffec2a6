"""The figures by which tasks are scored, each over the grades of many examples.

All are in percent or points, but for perplexity.
"""

import contextlib
import io
import math
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Grades = Sequence[Any]


@dataclass(frozen=True)
class Metric:
    title: str
    score: Callable[[Grades], float]
    chance: Callable[[Grades], float]  # a figure that says the labels are not the model's
    lower_is_better: bool = False
    is_relative: bool = False

    def drop(self, before: float, after: float) -> float:
        """In points, or for a relative one in percent."""
        worse = after - before if self.lower_is_better else before - after
        return 100 * worse / before if self.is_relative else worse


# Classes. A grade is the label and the best few answers.


def _accuracy(grades: Grades) -> float:
    return 100 * float(np.mean([label == best[0] for label, best in grades]))


def _f1(grades: Grades) -> float:
    from sklearn.metrics import f1_score

    labels, answers = [label for label, _ in grades], [best[0] for _, best in grades]
    average = "binary" if len(grades[0][1]) == 2 else "macro"
    return 100 * float(f1_score(labels, answers, average=average, zero_division=0))


def _lucky_accuracy(grades: Grades) -> float:
    """What the same answers would get in another order, and two standard errors more."""
    labels, answers = Counter(g[0] for g in grades), Counter(g[1][0] for g in grades)
    luck = sum(labels[c] * answers[c] for c in labels) / len(grades) ** 2
    return 100 * min(0.99, luck + 2 * math.sqrt(luck * (1 - luck) / len(grades)))


def _lucky_f1(grades: Grades) -> float:
    return 0 if _accuracy(grades) > _lucky_accuracy(grades) else 100


# Tags. A grade is the names of a text's labels, and of its answers.


def _entities(tags: Sequence[str]) -> set[tuple[int, int, str]]:
    """As CoNLL counts them. Tags without a prefix are an entity each."""
    found, start, kind = set(), 0, ""
    for place, tag in enumerate([*tags, "O"]):
        prefix, name = (tag[0], tag[2:]) if re.match(r"[BIESLU]-", tag) else ("S", tag)
        if kind and (name != kind or prefix in "BSU"):
            found.add((start, place, kind))
            kind = ""
        if not kind and tag != "O":
            start, kind = place, name
        if kind and prefix in "ESLU":
            found.add((start, place + 1, kind))
            kind = ""
    return found


def _entity_f1(grades: Grades) -> float:
    pairs = [(_entities(labels), _entities(answers)) for labels, answers in grades]
    total = sum(len(true) + len(found) for true, found in pairs)
    return 200 * sum(len(true & found) for true, found in pairs) / total if total else math.nan


def _tag_accuracy(grades: Grades) -> float:
    return 100 * float(np.mean([a == b for g in grades for a, b in zip(*g, strict=True)]))


# Answers. A grade is the right texts, and the model's.


def _answer_words(text: str) -> list[str]:
    """As SQuAD compares them."""
    words = text.lower().translate(str.maketrans("", "", string.punctuation)).split()
    return [word for word in words if word not in ("a", "an", "the")]


def _overlap(true: list[str], found: list[str]) -> float:
    shared = (Counter(true) & Counter(found)).total()
    return 2 * shared / (len(true) + len(found)) if true and found else float(true == found)


def _best_answer(compare: Callable[[list[str], list[str]], float]) -> Callable[[Grades], float]:
    return lambda grades: (
        100
        * float(
            np.mean(
                [max(compare(_answer_words(t), _answer_words(a)) for t in ts) for ts, a in grades]
            )
        )
    )


# Scores. A grade is the label and the model's figure, or a text's row, label and vector.


def _spearman(grades: Grades) -> float:
    from scipy.stats import spearmanr

    return 100 * float(spearmanr(*zip(*grades, strict=True))[0]) if len(grades) > 1 else math.nan


def _similarities(grades: Grades) -> list[tuple[float, float]]:
    first: dict[int, Any] = {}
    pairs = []
    for row, label, vector in grades:
        if row in first:
            pairs.append((label, float(first[row] @ vector)))
        first[row] = vector
    return pairs


def _lucky_rank(grades: Grades) -> float:
    return min(99, 200 / math.sqrt(len(grades)))


def _perplexity(grades: Grades) -> float:
    """A grade is the surprise at a text, and its number of tokens."""
    surprise, tokens = np.sum(grades, 0)
    return float(np.exp(surprise / tokens))


def _mean_iou(grades: Grades) -> float:
    """A grade is the intersection and the union of each class."""
    shared, united = np.sum(grades, 0)
    return 100 * float(np.mean(shared[united > 0] / united[united > 0]))


def _mean_precision(grades: Grades) -> float:
    """A grade is the true boxes and the found ones, in COCO's form."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def collection(side: int) -> Any:
        boxes = [box | {"image_id": at} for at, grade in enumerate(grades) for box in grade[side]]
        coco = COCO()
        coco.dataset = {
            "images": [{"id": at} for at in range(len(grades))],
            "categories": [{"id": c} for c in {box["category_id"] for box in boxes}],
            "annotations": [box | {"id": at + 1} for at, box in enumerate(boxes)],
        }
        coco.createIndex()
        return coco

    with contextlib.redirect_stdout(io.StringIO()):
        judge = COCOeval(collection(0), collection(1), "bbox")
        judge.params.areaRng, judge.params.maxDets = judge.params.areaRng[:1], [100]
        judge.evaluate()
        judge.accumulate()
    precision = judge.eval["precision"]
    return 100 * float(precision[precision > -1].mean()) if (precision > -1).any() else math.nan


def _spoken(text: str) -> str:
    kept = (c for c in text.lower() if c != "'" and c != "\u2019")
    return " ".join("".join(" " if unicodedata.category(c)[0] == "P" else c for c in kept).split())


def _word_errors(grades: Grades) -> float:
    """A grade is the right text and the model's."""
    import jiwer

    true, found = ([_spoken(text) for text in side] for side in zip(*grades, strict=True))
    return 100 * float(jiwer.wer(true, found))


ACCURACY = Metric("accuracy", _accuracy, _lucky_accuracy)
F1 = Metric("F1", _f1, _lucky_f1)
ENTITY_F1 = Metric("F1", _entity_f1, lambda _: 10)
TAG_ACCURACY = Metric("accuracy", _tag_accuracy, lambda _: 10)
ANSWER_F1 = Metric("F1", _best_answer(_overlap), lambda _: 10)
EXACT_MATCH = Metric("exact match", _best_answer(lambda a, b: a == b), lambda _: 5)
SPEARMAN = Metric("Spearman's correlation", _spearman, _lucky_rank)
SIMILARITY = Metric(SPEARMAN.title, lambda g: _spearman(_similarities(g)), _lucky_rank)
PERPLEXITY = Metric("perplexity", _perplexity, lambda _: math.inf, True, True)
MIOU = Metric("mIoU", _mean_iou, lambda _: 2)
MAP = Metric("mAP", _mean_precision, lambda _: 1)
WER = Metric("word error rate", _word_errors, lambda _: 90, True)
