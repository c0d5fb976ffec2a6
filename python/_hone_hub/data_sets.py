"""Rows of a data set, on the hub or in a folder, through the `datasets` package."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import channel
from .columns import Columns
from .errors import BadArgument, BadData, Problem, Unreachable, cause, require
from .examples import Examples, from_rows
from .tables import Row
from .tasks import DataSet, Task

_USUAL_SPLITS = ("validation", "val", "dev", "train", "test")  # tests often lack their labels
_FROM_HUB = 256  # rows, unless the user says how many
_SHUFFLED_AMONG = 1000


def _choose_split(wanted: DataSet, splits: Iterable[str]) -> str:
    splits = list(splits)
    if wanted.split and wanted.split not in splits:
        raise BadData(f"'{wanted.name}' has no split '{wanted.split}'; it has {', '.join(splits)}")
    return wanted.split or next((name for name in _USUAL_SPLITS if name in splits), splits[0])


def _stream(wanted: DataSet) -> Any:
    """As a stream, only the rows that are used are fetched, and no copy is left in a cache."""
    import datasets

    path = Path(wanted.name)
    is_saved = (path / "dataset_dict.json").is_file() or (path / "state.json").is_file()
    if (wanted.revision and path.exists()) or (wanted.subset and is_saved):
        flag = "dataset-revision" if wanted.revision else "dataset-name"
        raise BadArgument(f"--{flag} chooses nothing in the folder '{path}'; drop it")
    if is_saved:
        found = datasets.load_from_disk(wanted.name)
        found = found if isinstance(found, dict) else {str(found.split or "train"): found}
        return found[_choose_split(wanted, found)].to_iterable_dataset()
    name, files = (str(path.parent), [path.name]) if path.is_file() else (wanted.name, None)
    found = datasets.load_dataset(
        name, wanted.subset, data_files=files, revision=wanted.revision, streaming=True
    )
    return found[_choose_split(wanted, found)]


def download(stream: Any, name: str, count: int, seed: int) -> list[Row]:
    """Shuffled, since many sets are sorted by class."""
    channel.say(f"downloading {count} rows of the data set {name} from Hugging Face")
    rows: list[Row] = []
    for row in stream.shuffle(seed=seed, buffer_size=_SHUFFLED_AMONG).take(count):
        channel.progress("downloading", len(rows), count)
        rows.append(row)
    channel.progress("downloading", count, count)
    return rows


def _class_names(feature: Any) -> list[str]:
    """Of a label, of a list of them, or of the one field of an object that has any."""
    if isinstance(feature, dict):
        return next(filter(None, map(_class_names, feature.values())), [])
    if hasattr(feature, "feature"):
        return _class_names(feature.feature)
    return list(getattr(feature, "names", ()))


def load(wanted: DataSet, task: Task, columns: Columns, count: int, seed: int) -> Examples:
    require("hub", "a data set", "datasets")
    path, place = Path(wanted.name), f"the data set '{wanted.name}'"
    is_local = path.exists()
    if not is_local:
        channel.say(f"looking for {place} on Hugging Face")
    try:
        stream = _stream(wanted)
        stream = stream.decode(False) if stream.features else stream
        count = count or _FROM_HUB
        rows = list(stream) if is_local else download(stream, wanted.name, count, seed)
    except Problem:
        raise
    except Exception as problem:  # those of every format's reader, and of the network
        raise (BadData if is_local else Unreachable)(
            f"cannot load {place}; give your own samples with --input-data, or another --dataset. "
            f"The cause: {cause(problem)}"
        ) from problem
    folder = (path if path.is_dir() else path.parent) if is_local else None
    examples = from_rows(rows, place, task, columns, folder) if rows else None
    if not examples:
        titles = ", ".join(rows[0]) if rows else "no rows"
        raise BadData(
            f"{place} has no {task.medium.value}; name one with --column. It has {titles}"
        )
    label = columns.choose(rows, place, task).get("label")
    examples.class_names = _class_names((stream.features or {}).get(label))
    return examples
