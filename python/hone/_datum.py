"""Copies of the values that a model takes and gives, which C only lends."""

import ctypes
import math
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

import numpy as np

from ._library import call, decode
from ._tensors import STRING, Array, view


def _tensor(datum: int) -> Array:
    code, rank, dims, size = c_int(), c_size_t(), POINTER(c_int64)(), c_size_t()
    data = call("datum_tensor", datum, *map(byref, (code, rank, dims, size)))
    shape = dims[: rank.value] if dims else []
    if code.value != STRING:
        return view(None, code.value, shape, data, size.value).copy()
    items = []
    for index in range(math.prod(shape)):
        start = call("datum_string", datum, index, byref(size))
        items.append(decode(ctypes.string_at(start, size.value)) if start else "")
    return np.array(items, object).reshape(shape)


def _value(datum: int) -> Any:
    none, tensor, sequence = 0, 1, 2
    kind = call("datum_kind_of", datum)
    if kind in (none, tensor):
        return _tensor(datum) if kind == tensor else None
    items = [_value(d) for d in takewhile(bool, (call("datum_item", datum, i) for i in count()))]
    return items if kind == sequence else dict(zip(*(i.tolist() for i in items), strict=True))


def read_named(function: str, *arguments: object) -> dict[str, Any]:
    """All that hone_FUNCTION lists, whose last parameters are an index and a name."""
    values, name = {}, c_char_p()
    for index in count():
        datum = call(function, *arguments, index, byref(name))
        if not datum:
            break
        values[decode(name.value or b"")] = _value(datum)
    return values


@dataclass(frozen=True, eq=False)
class Pair:
    """What a `measure` is given: one run of the original and of a candidate on the same inputs.

    `sample` is the place of those inputs in `input_data`. `expected` has the original's outputs by
    name, and `actual` the candidate's. All values are copies.
    """

    sample: int
    inputs: dict[str, Any]
    expected: dict[str, Any]
    actual: dict[str, Any]


def read_pair(sample: int, pair: int) -> Pair:
    inputs, expected, actual = (read_named("pair_datum", pair, part) for part in range(3))
    return Pair(sample, inputs, expected, actual)
