"""Labels from a file of their own, and the model's number for the name of a class."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from . import channel, tables
from .columns import Columns
from .errors import BadData, require
from .examples import Examples, files_below

NONE = -100


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(name.replace("\\", "/")).parts


def _names_file(name: str, file: str, any_extension: bool) -> bool:
    """Either may lack the folders above, and the name its extension."""
    (*above, last), (*folders, own) = _parts(name), _parts(file)
    stem = PurePosixPath(last).stem if any_extension else last
    shared = zip(reversed(above), reversed(folders), strict=False)
    return (last == own or stem == PurePosixPath(own).stem) and all(a == b for a, b in shared)


def _by_name(examples: Examples, named: Iterable[tuple[str, Any]], path: Path) -> None:
    found, owners = defaultdict(list), dict[str, str]()
    are_files = examples.items[0].is_file

    def key(name: str) -> str:
        return _parts(name)[-1].partition(".")[0] if are_files and _parts(name) else name

    for name, label in named:
        found[key(name)].append((name, label))
    for number, example in enumerate(examples.items, 1):
        own = example.name
        if own is None:
            raise BadData(f"'{path}' has ids, and {examples.place} has no column 'id' to match")
        fitting = [
            entry
            for entry in found[key(own)]
            if not are_files or _names_file(entry[0], own, path.is_dir())
        ]
        if len(fitting) != 1:
            raise BadData(f"'{path}' has {len(fitting)} labels for sample {number}, '{own}'")
        name, example.label = fitting[0]
        if owners.setdefault(name, own) != own:
            raise BadData(f"in '{path}', '{name}' fits '{own}' and '{owners[name]}'; add folders")


def _in_order(examples: Examples, labels: list[Any], path: Path) -> None:
    items = examples.items
    if len(labels) != len(items):
        raise BadData(f"'{path}' has {len(labels)} labels for {len(items)} samples")
    if examples.is_listing:
        items = sorted(items, key=lambda example: str(example.name))
        padded = [re.sub(r"\d+", lambda n: n[0].zfill(20), str(e.name)) for e in items]
        if padded != sorted(padded):
            raise BadData(f"by name, 10 comes before 9, so '{path}' must name each file")
    for example, label in zip(items, labels, strict=True):
        example.label = label


def _from_coco(examples: Examples, coco: dict[str, Any], path: Path) -> None:
    names = {category["id"]: category["name"] for category in coco.get("categories", ())}
    objects = defaultdict(list)
    for note in coco["annotations"]:
        number = note["category_id"]
        objects[note["image_id"]].append(note | {"category": names.get(number, number)})
    _by_name(examples, [(i["file_name"], objects[i["id"]]) for i in coco["images"]], path)


def attach(examples: Examples, path: Path, medium: str) -> None:
    """Gives the examples the labels of that file or folder, in place of their own."""
    examples.class_names = []
    if not path.exists():
        raise BadData(f"cannot open '{path}': no such file")
    if path.is_dir():
        named = [
            (
                file.relative_to(path).as_posix(),
                channel.read_text(file) if file.suffix == ".txt" else file,
            )
            for file in files_below(path)
        ]
        return _by_name(examples, named, path)
    if path.suffix.lower() == ".npy":
        return _in_order(examples, np.load(path).tolist(), path)
    if path.suffix.lower() == ".json":
        try:
            document = json.loads(channel.read_text(path))
        except ValueError as problem:
            raise BadData(f"cannot use '{path}': it is not JSON: {problem}") from problem
        if isinstance(document, dict) and document.keys() >= {"images", "annotations"}:
            return _from_coco(examples, document, path)
        if isinstance(document, dict):
            return _by_name(examples, document.items(), path)
        if isinstance(document, list) and not any(isinstance(item, dict) for item in document):
            return _in_order(examples, document, path)
    columns = Columns((), "image" if medium == "text" else medium)  # a text's file has a name too
    rows = tables.read(path, columns.is_title)
    titles = list(rows[0]) if rows else []
    chosen = columns.choose(rows, f"'{path}'")
    label = chosen.get("label") or (titles[-1] if 0 < len(titles) <= 2 else None)
    if not label:
        raise BadData(f"'{path}' has no labels; call their column 'label'")
    key = chosen.get(columns.medium) or chosen.get("id")
    key = key or (titles[0] if titles == ["1", "2"] else None)
    if key:
        return _by_name(examples, [(str(row.get(key)), row.get(label)) for row in rows], path)
    return _in_order(examples, [row.get(label) for row in rows], path)


def _plain(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name).strip().lower()


def _whole_number(label: Any) -> int | None:
    if isinstance(label, int) or re.fullmatch(r"\s*-?\d+(\.0*)?\s*", str(label)):
        return int(float(label))
    return None


def _synsets(names: list[str]) -> list[str]:
    """ImageNet's classes, in their order."""
    if len(names) == 1000:
        return sorted(names)
    require("export", "a part of ImageNet's classes", "timm")
    from timm.data import ImageNetInfo

    return list(ImageNetInfo().label_names())


class Classes:
    """Turns the labels of the samples into the model's numbers."""

    def __init__(
        self, own: list[str], count: int, listed: list[str], labels: Iterable[Any]
    ) -> None:
        """The model calls its `count` classes `own`, and the data set calls its own `listed`."""
        self.count, self.listed = count, listed
        given = {str(label) for label in labels if label not in (None, "")}
        # A model may call its classes by digits, such as 1 to 5 stars.
        self.digits_are_names = not listed and given <= set(own)
        names = listed or sorted(
            x for x in given if self.digits_are_names or _whole_number(x) is None
        )
        if count == 1000 and names and all(re.fullmatch(r"n\d{8}", name) for name in names):
            own = _synsets(names)
        self.numbers = {name: self._number_of(_plain(name), own) for name in names}
        unknown = [name for name, number in self.numbers.items() if number is None]
        if len(unknown) == len(names) == count:
            channel.warn(
                f"the model has other names for its classes, so it is taken to number them in "
                f"this order: {', '.join(names[:5])}"
            )
            self.numbers = {name: number for number, name in enumerate(names)}
        self.own = own

    @staticmethod
    def _number_of(name: str, own: list[str]) -> int | None:
        """A class may have synonyms between commas, and "pos" stands for "POSITIVE"."""
        for fitting in (
            [_plain(theirs) == name for theirs in own],
            [name in map(_plain, theirs.split(",")) for theirs in own],
            [len(own) <= 10 and len(name) > 2 and _plain(t).startswith(name) for t in own],
        ):
            if sum(fitting) == 1:
                return fitting.index(True)
        return None

    def number(self, label: Any) -> int:
        number = _whole_number(label)
        if self.digits_are_names and label not in (None, ""):
            number = None
        if label in (None, "") or number == NONE or (number == -1 and self.listed):
            return NONE  # `datasets` has -1 for none
        if number is None or self.listed:
            label = self.listed[number] if number is not None else str(label)
            number = self.numbers.get(label)
        if number is None or not 0 <= number < self.count:
            known = f", such as {', '.join(self.own[:4])}" if self.own else ""
            raise BadData(
                f"the label '{label}' is none of the model's {self.count} classes{known}; use "
                "their names or their numbers"
            )
        return number
