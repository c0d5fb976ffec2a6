"""Samples in memory, in the forms that Python programs hold them."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ._errors import DataError
from ._library import Handle, StrPath, call
from ._tensors import Array, tensor_arguments

Sample = Mapping[str, ArrayLike]


@runtime_checkable
class Reader(Protocol):
    """ONNX Runtime's CalibrationDataReader."""

    def get_next(self) -> Sample | None: ...


@runtime_checkable
class Dataset(Protocol):
    """PyTorch's, which has no __iter__."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Sample: ...


InputData = StrPath | Sample | Iterable[Sample] | Reader | Dataset | Sequence[str | tuple[str, str]]


def texts_in(data: object) -> list[dict[str, str]] | None:
    """The rows of a table, if it is a list of texts or of pairs of them."""
    if not isinstance(data, list | tuple) or not data:
        return None
    rows = [(item,) if isinstance(item, str) else item for item in data]
    for row in rows:
        if not isinstance(row, list | tuple) or len(row) not in (1, 2):
            return None
        if not all(isinstance(text, str) for text in row):
            return None
    return [dict(zip(("text", "text_pair"), row, strict=False)) for row in rows]


def _rows(stacked: Sample, keep_axis: bool = False) -> list[Sample]:
    arrays = {name: np.asarray(values) for name, values in stacked.items()}
    counts = {name: len(array) for name, array in arrays.items() if array.ndim}
    if len(set(counts.values())) > 1:
        raise DataError(
            f"the first axes count samples, but differ: {counts}. For the inputs of one run, "
            "put the dict in a list"
        )
    return [
        {n: (a[i : i + 1] if keep_axis else a[i]) if a.ndim else a for n, a in arrays.items()}
        for i in range(max(counts.values(), default=1))
    ]


def _require_dicts(samples: Iterable[object]) -> Iterator[Sample]:
    for index, sample in enumerate(samples):
        if not isinstance(sample, Mapping):
            kind = type(sample).__name__
            raise DataError(f"sample {index} must be a dict of inputs by name, not {kind}")
        if not sample:
            raise DataError(f"sample {index} is empty")
        yield sample


def hold(samples: Iterable[Sample]) -> list[dict[str, Array]]:
    """Copies, since a generator may fill the same buffers again."""
    return [{name: np.asarray(values).copy() for name, values in s.items()} for s in samples]


def _with_even_labels(samples: Iterator[Sample]) -> Iterable[Sample]:
    """The library needs as many labels in each sample, which a loader's last batch breaks."""
    first = list(itertools.islice(samples, 1))
    samples = itertools.chain(first, samples)
    if not first or np.size(first[0].get("labels", 0)) == 1:
        return samples
    held = hold(samples)
    if len({sample["labels"].size for sample in held if "labels" in sample}) == 1:
        return held
    return [row for sample in held for row in _rows(sample, keep_axis=True)]


def each_sample(data: object, most: int | None = None) -> Iterator[Sample]:
    """A stream, which may be endless, is read up to `most` samples. A DataLoader is one too."""
    if isinstance(data, Mapping):
        data = _rows(data)
    elif isinstance(data, Reader):
        data = iter(data.get_next, None)
    elif isinstance(data, Dataset) and not isinstance(data, Iterable):
        data = map(data.__getitem__, range(len(data)))
    if not isinstance(data, Iterable):
        raise DataError(f"input_data takes a path or dicts of arrays, not {type(data).__name__}")
    if not isinstance(data, Sequence):
        data = itertools.islice(data, most)
    return _require_dicts(data)


def add_samples(options: Handle, data: object, most: int | None) -> None:
    index = -1
    for index, sample in enumerate(_with_even_labels(each_sample(data, most))):
        for name, values in sample.items():
            call("options_add_input", options, index, *tensor_arguments(name, values))
    if index < 0:
        raise DataError("input_data holds no samples; an iterator can be read only once")
