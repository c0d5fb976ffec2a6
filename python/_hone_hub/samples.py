"""The samples of one command: which they are, their tensors, and their grades."""

import hashlib
import importlib.metadata
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from . import channel, data_sets, examples, labels, tasks
from .channel import Message, Tensors, to_path
from .columns import Columns
from .errors import BadArgument, BadData, BadModel, require
from .examples import Example, Examples
from .export import cache
from .grading import Grader
from .parts import shapes_of
from .prepare import Preparer
from .source import Source
from .tasks import DataSet, Medium, Task
from .whole import Wholes

_ROOM = 1 << 30  # bytes of tensors that are kept, since a search reads them many times


def _each_text_alone(items: list[Example]) -> list[Example]:
    """An encoder of sentences reads the two of a pair one by one."""
    return [
        Example(text, label=(row, example.label))
        for row, example in enumerate(items)
        for text in (example.content, example.pair)
        if text
    ]


class Samples:
    """src/commands/common/prepare.c writes the request."""

    def __init__(self, request: Message) -> None:
        self.request = request
        self.parts = [to_path(word) for word in request["parts"]]
        self.source = Source(str(to_path(request["source"]))) if request["source"] else None
        stated = request["task"] or request["own_task"]
        self.task = tasks.named(stated) if stated else self.source and self.source.task()
        # The library has rules of its own for the labels of pictures, and they hold until asked.
        is_plain = not self.task or self.task.name == "image-classification"
        self.graded = request["graded"] and not (
            request["only_beside"] and request["pictures"] and is_plain
        )
        self.batches: list[list[Example]] = []
        self.grader: Grader | None = None
        self._kept: dict[int, Tensors] = {}
        self._room = _ROOM
        self._grades: list[list[Any]] = []

    def _kind(self, task: Task, kind: str, shape: list[int | None]) -> str:
        """What a classifier's scores are depends on how it was trained."""
        problem = self.source and self.source.config.get("problem_type")
        if kind != "classes" or task.takes_pairs:
            return kind
        if shape[1:] in ([], [1]) and shape:
            return "quantity"
        if task.name == "image-segmentation" and shape[1:2] == [1]:
            return "probabilities"
        kinds = {"regression": "quantity", "multi_label_classification": "probabilities"}
        return kinds.get(str(problem), kind)

    def _outputs(self) -> list[Message]:
        """Those that the task speaks of: by their usual names, or else all in their order."""
        shapes, task = self.request["outputs"], self.task
        if self.parts and self.request["part"] == 0:
            return [{"name": name, "kind": "embedding"} for name in shapes]
        if not task:
            return []
        kinds = {name: kind for name, kind in task.outputs.items() if name in shapes}
        if not kinds and len(shapes) <= len(task.outputs):
            kinds = dict(zip(shapes, task.outputs.values(), strict=False))
        if self.parts and "use_cache_branch" not in self.request["inputs"]:  # its first cache
            kinds |= {name: "embedding" for name in shapes if name not in kinds}
        picks_token = task.name == "question-answering"
        return [
            {"name": name, "kind": self._kind(task, kind, shapes[name]), "picks_token": picks_token}
            for name, kind in kinds.items()
        ]

    def _data_set(self, task: Task) -> DataSet | None:
        request = self.request
        stated = {key: request[key] for key in ("split", "subset", "revision") if request[key]}
        if request["dataset"]:
            return DataSet(str(to_path(request["dataset"])), **stated)
        by_id = cache.holds(to_path(request["model"]))
        if request["data"] or not request["wants_data"] or not (request["task"] or by_id):
            return None
        usual = task.labelled if self.graded else task.samples
        if not usual:
            raise BadArgument(f"{task.name} has no usual data set; give --input-data or --dataset")
        return replace(usual, **stated)

    def _read(self, task: Task) -> Examples | None:
        request, wanted = self.request, self._data_set(task)
        usual = wanted.columns if wanted else ()
        self.columns = Columns([*usual, *request["columns"]], task.medium.value)
        if wanted:
            return data_sets.load(wanted, task, self.columns, request["samples"], request["seed"])
        if not request["reads_data"]:
            return None
        path, pictures = to_path(request["data"]), [to_path(word) for word in request["pictures"]]
        if path.suffix.lower() in (".parquet", ".arrow"):
            return data_sets.load(DataSet(str(path)), task, self.columns, 0, 0)
        if request["only_beside"] and pictures and task.medium is not Medium.IMAGE:
            return None  # the tokenizer is another model's
        found = examples.from_path(path, pictures, task, self.columns, tuple(request["inputs"]))
        if not found and path.is_dir() and request["task"]:
            raise BadData(f"{task.name} reads {task.medium.value}, and '{path}' holds none")
        return found

    def _take(self, source: Source, task: Task, found: Examples) -> None:
        request = self.request
        require("hub", f"preparing {task.medium.value}", "transformers")
        if not found.items:
            raise BadData(f"{found.place} holds no samples")
        shapes = shapes_of(self.wholes.original.encoder) if request["part"] else request["inputs"]
        self.preparer = Preparer(source, task, shapes)
        if self.graded:
            require("hub", "a task's metric", "sklearn", "jiwer", "pycocotools")
            if request["labels"]:
                labels.attach(found, to_path(request["labels"]), task.medium.value)
            usual = next(iter(task.metrics), "accuracy")
            usual = "spearman" if source.scores_once and "spearman" in task.metrics else usual
            self.grader = Grader(self.preparer, found, request["metric"] or usual, self.columns)
        items, size = found.items, self.preparer.batch or 1
        if task.name in tasks.EMBEDDING_TEXT:
            if self.grader and any(not example.pair for example in items):
                raise BadData(
                    f"Spearman's needs two texts and a score in each row of {found.place}"
                )
            items, size = _each_text_alone(items), self.preparer.batch or (2 if self.grader else 1)
        if len(items) < size:
            raise BadData(f"the model takes batches of {size}, and {found.place} has {len(items)}")
        if len(items) % size:
            channel.warn(f"the model takes batches of {size}, so {len(items) % size} are unused")
        self.batches = [items[at : at + size] for at in range(0, len(items) - size + 1, size)]

    def _typical(self) -> int:
        """One of median length, for timing."""

        def length(index: int) -> int:
            first = self.batches[index][0]
            if isinstance(first.content, Path):
                return first.content.stat().st_size
            return len(first.content) + len(first.pair or "")

        count = min(len(self.batches), self.request["samples"] or len(self.batches))
        is_even = self.preparer.task.medium is Medium.IMAGE
        return 0 if is_even else sorted(range(count), key=length)[count // 2]

    def open(self) -> Message:
        request, source, task = self.request, self.source, self.task
        answer: Message = {"outputs": self._outputs()}
        answer["folder"] = source and channel.from_path(source.folder)
        has_data = request["reads_data"] or request["dataset"]
        if not task and has_data and source:
            # Without a config, the processor still says what to read.
            task = tasks.of_architecture("", source.medium) or tasks.named("audio-classification")
            if self.graded:
                raise BadArgument(f"the task of '{source.name}' is unknown; give it with --task")
        if task and not source and not has_data and self._data_set(task):
            has_data = True
        found = self._read(task) if task and (source or request["reads_data"]) else None
        if not source and (found or (has_data and not request["reads_data"])):
            raise BadArgument(
                "no tokenizer or processor lies beside the model; name its Hugging Face ID or "
                "folder with --model-id"
            )
        if not (found and source and task):
            return answer | ({"outputs": []} if request["only_beside"] else {})
        self._take(source, task, found)
        answer |= {"count": len(self.batches), "typical": self._typical()}
        answer |= {"task": task.name, "place": found.place}
        listed = [to_path(word) for word in request["pictures"]]
        answer["of_pictures"] = [batch[0].content for batch in self.batches] == listed
        if self.grader:
            metric = self.grader.metric
            answer["metric"] = {"name": self.grader.name, "title": metric.title}
            answer["metric"]["is_relative"] = metric.is_relative
        if request["digested"]:
            parts = found.digest(), source.digest(request["digested"]), task.name
            version = importlib.metadata.version("transformers")
            answer["digest"] = hashlib.sha256(repr((parts, version)).encode()).hexdigest()[:16]
        return answer

    @cached_property
    def wholes(self) -> Wholes:
        assert self.source
        return Wholes(self.source, self.parts, self.request["threads"], self._prepared)

    def _prepared(self, index: int) -> Tensors:
        return self.preparer.tensors(self.batches[index])

    def tensors(self, index: int) -> Tensors:
        if index in self._kept:
            return self._kept[index]
        part = self.request["part"]
        made = self.wholes.sample_for(part, index) if part else self._prepared(index)
        self._room -= sum(array.nbytes for array in made.values())
        if self._room >= 0:
            self._kept[index] = made
        return made

    def grade(self, index: int, outputs: Tensors) -> int:
        """Gives the number by which score() knows the grade."""
        assert self.grader
        if self.parts:
            raise BadArgument("labels judge a model of several parts as a whole; name its folder")
        if not outputs:
            raise BadModel(
                f"the model lacks the outputs of its task: {', '.join(self.preparer.task.outputs)}"
            )
        self._grades.append(self.grader.grade(self.batches[index], list(outputs.values())))
        return len(self._grades) - 1

    def _scores(self, grades: list[list[Any]], reference: list[list[Any]]) -> Message:
        assert self.grader
        answer: Message = {"model": self.grader.figures(grades)}
        if reference:
            answer |= {"reference": self.grader.figures(reference)}
            answer |= self.grader.drop(reference, grades)
        return answer

    def score(self, grades: list[int], reference: list[int]) -> Message:
        return self._scores(*([self._grades[n] for n in side] for side in (grades, reference)))

    def judge_whole(self, request: Message) -> Message:
        """The files of `model` against those of `reference`, of which there may be none."""
        libraries, *files = (
            [to_path(word) for word in request[key]] for key in ("libraries", "model", "reference")
        )
        sides = [self.wholes.open(own, libraries) for own in files if own]
        picks, answer = request["picks"], {}
        if len(sides) > 1:
            answer["comparison"] = self.wholes.compare(sides[0], sides[1], picks)
        if self.grader:
            true = [self.batches[index][0].label for index in picks]
            grades = [
                [[] if t is None else [(str(t), text)] for t, text in zip(true, texts, strict=True)]
                for texts in (self.wholes.transcripts(side, picks) for side in sides)
            ]
            answer["scores"] = self._scores(grades[0], grades[1] if len(sides) > 1 else [])
        return answer
