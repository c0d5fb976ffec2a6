"""The user's texts, pictures or sounds, from a file, a folder or rows of a data set."""

import hashlib
import io
import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import channel, tables
from .columns import SETTINGS, Columns, is_words
from .errors import BadArgument, BadData
from .tables import Row
from .tasks import Medium, Task

SOUNDS = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".aiff")
_METADATA = ("metadata.csv", "metadata.jsonl")


@dataclass
class Example:
    content: Any  # a text or its words; a file's path or bytes; a decoded picture or sound
    pair: str | None = None
    label: Any = None
    name: str | None = None  # by which a file of labels may know it
    is_file: bool = False  # then that is a path, and else an id


@dataclass
class Examples:
    place: str  # for messages
    items: list[Example]
    class_names: list[str] = field(default_factory=list)  # that the labels' numbers stand for
    is_listing: bool = False  # of a folder, so that no table gives their order

    def digest(self) -> str:
        """The same wherever the files lie."""
        digest = hashlib.sha256(repr(self.class_names).encode())
        for example in self.items:
            for value in (example.content, example.pair, example.label):
                digest.update(
                    value.read_bytes() if isinstance(value, Path) else ascii(value).encode()
                )
        return digest.hexdigest()


def as_file(content: Any) -> Any:
    return io.BytesIO(content) if isinstance(content, bytes) else content


def _stored(value: Any, folder: Path) -> Any:
    """`datasets` holds a file as its bytes or its path."""
    if isinstance(value, dict) and value.keys() == {"bytes", "path"}:
        return value["bytes"] or folder / value["path"]
    return value


def from_rows(
    rows: list[Row], place: str, task: Task, columns: Columns, folder: Path | None
) -> Examples | None:
    """None if they hold nothing of the task's medium. Paths in them start at `folder`."""
    chosen = columns.choose(rows, place, task)
    if task.medium.value not in chosen:
        return None
    if task.takes_pairs and "text_pair" not in chosen:
        raise BadData(
            f"{task.name} reads two texts at a time, and {place} has one; put a tab between them, "
            "or name two columns with --column"
        )
    if len(rows[0]) > 1:
        roles = ", ".join(f"{role} is '{title}'" for role, title in chosen.items())
        channel.say(f"in the columns of {place}, {roles}")
    items = []
    for number, row in enumerate(rows, 1):
        content, pair, label, name = (
            _stored(row.get(chosen[role]), folder or Path()) if role in chosen else None
            for role in (task.medium.value, "text_pair", "label", "id")
        )
        if content is None or (isinstance(content, str) and not content.strip()):
            continue
        if task.medium is Medium.TEXT:
            content = content if is_words(content) else str(content)
            pair = str(pair or "") if "text_pair" in chosen else None
        elif isinstance(content, str):
            if not folder or not (folder / content).is_file():
                raise BadData(f"row {number} of {place} names '{content}', which is no file here")
            name, content = content, folder / content
        if folder and task.metrics == ("miou",) and isinstance(label, str):
            label = folder / label
        name = None if name is None else str(name)
        items.append(Example(content, pair, label, name, isinstance(content, Path)))
    return Examples(place, items)


def files_below(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _in_turns(folder: Path, files: list[Path]) -> list[Path]:
    """So that the first few are not all of one class."""
    groups = [list(g) for _, g in itertools.groupby(files, lambda file: _class_of(folder, file))]
    return [file for turn in itertools.zip_longest(*groups) for file in turn if file]


def _class_of(folder: Path, file: Path) -> str | None:
    parts = file.relative_to(folder).parts
    return parts[0] if len(parts) > 1 else None


def _from_files(path: Path, files: list[Path], task: Task, columns: Columns) -> Examples:
    if columns.stated.keys() - SETTINGS:
        raise BadArgument(f"--column is for a table, and '{path}' is none")
    folder = path if path.is_dir() else path.parent
    items = []
    for file in files:
        example = Example(file, name=file.relative_to(folder).as_posix(), is_file=True)
        if task.medium is Medium.TEXT:
            example.content = channel.read_text(file).rstrip("\r\n")
        if "accuracy" in task.metrics:
            example.label = _class_of(folder, file)
        elif task.medium is not Medium.TEXT and "wer" in task.metrics:
            transcript = file.with_suffix(".txt")
            example.label = channel.read_text(transcript) if transcript.is_file() else None
        items.append(example)
    return Examples(f"'{path}'", [e for e in items if str(e.content).strip()], is_listing=True)


def _from_folder(path: Path, pictures: list[Path], task: Task, columns: Columns) -> Examples | None:
    for name in _METADATA:
        if (path / name).is_file():
            return from_path(path / name, [], task, columns)
    found = list(files_below(path))
    suffixes = (".txt",) if task.medium is Medium.TEXT else SOUNDS
    files = _in_turns(path, [file for file in found if file.suffix.lower() in suffixes])
    files = pictures if task.medium is Medium.IMAGE else files
    others = {*found} - {*files} - {file.with_suffix(".txt") for file in files}
    if files and others:
        channel.warn(f"skipped {len(others)} other files in '{path}', such as '{min(others).name}'")
    return _from_files(path, files, task, columns) if files else None


def from_path(
    path: Path, pictures: list[Path], task: Task, columns: Columns, inputs: tuple[str, ...] = ()
) -> Examples | None:
    """None if it may hold the tensors of those `inputs`. The library has found the `pictures`."""
    if path.is_dir():
        return _from_folder(path, pictures, task, columns)
    medium = Medium.IMAGE if pictures else Medium.AUDIO if path.suffix.lower() in SOUNDS else None
    if medium and medium is not task.medium:
        raise BadData(f"{task.name} reads {task.medium.value}, and '{path}' is {medium.value}")
    if medium:
        return _from_files(path, [path], task, columns)

    def names_input(title: str) -> bool:
        return title.strip().rstrip("0123456789[]_") in inputs or title.strip() in inputs

    rows = tables.read(path, lambda title: columns.is_title(title) or names_input(title))
    if not rows:
        raise BadData(f"'{path}' holds no samples")
    if any(map(names_input, rows[0])):
        return None
    return from_rows(rows, f"'{path}'", task, columns, path.parent)
