"""NumPy arrays to and from the layout of TensorProto.raw_data."""

import math
import re
from collections.abc import Sequence
from ctypes import c_int64
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import DataError
from ._library import encode

Array = NDArray[Any]
STRING = 8

# Python's onnx is slow to import, so it is asked only about the rarer types.
_PLAIN = {
    code: np.dtype(f"<{kind}")
    for first, kinds in (
        (1, ("f4", "u1", "i1", "u2", "i2", "i4", "i8")),
        (9, ("?", "f2", "f8", "u4", "u8", "c8", "c16")),
    )
    for code, kind in enumerate(kinds, first)
}
_NARROWER_THAN_A_BYTE = re.compile(r"(int|float)[1-7](_|$)")
_CODES = {dtype: code for code, dtype in _PLAIN.items()}


def dtype_of(code: int) -> np.dtype[Any]:
    if code in _PLAIN:
        return _PLAIN[code]
    from onnx import helper

    return np.dtype(helper.tensor_dtype_to_np_dtype(code))


def _encode_string(item: object) -> bytes:
    if not isinstance(item, str | bytes):
        raise TypeError(f"it holds a {type(item).__name__}")
    return encode(item if isinstance(item, str) else item.decode("utf-8", "surrogateescape"))


def _serialize(array: Array) -> tuple[int, bytes]:
    if array.dtype.kind in "OSUT":
        return STRING, b"".join(_encode_string(item) + b"\0" for item in array.flat)
    little = array.dtype.newbyteorder("<")
    if little in _CODES:
        return _CODES[little], array.astype(little, copy=False).tobytes()
    from onnx import numpy_helper

    tensor = numpy_helper.from_array(array)
    return tensor.data_type, tensor.raw_data


def tensor_arguments(name: str, values: ArrayLike) -> tuple[object, ...]:
    """The name, type, dims, rank, data and size that C calls take."""
    try:
        array = np.asarray(values)
        code, data = _serialize(array)
    except (TypeError, ValueError, KeyError) as problem:
        raise DataError(f"'{name}' is not a tensor of numbers or strings: {problem}") from problem
    return name, code, (c_int64 * array.ndim)(*array.shape), array.ndim, data, len(data)


class _Memory:
    """An array made from this keeps it alive, and with it the owner of the memory."""

    def __init__(self, owner: object, address: int, size: int) -> None:
        self.owner = owner
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (size,),
            "data": (address, True),
        }


def view(owner: object, code: int, dims: Sequence[int], address: int | None, size: int) -> Array:
    """Read-only and without a copy, unless several elements share a byte."""
    dtype = dtype_of(code)
    if not address or not size:
        return np.empty(dims, dtype)
    memory = np.asarray(_Memory(owner, address, size))
    if not _NARROWER_THAN_A_BYTE.search(dtype.name):
        return memory.view(dtype).reshape(dims)
    from onnx import TensorProto, numpy_helper

    packed = TensorProto(data_type=code, dims=[math.prod(dims)], raw_data=memory.tobytes())
    array = numpy_helper.to_array(packed).reshape(dims)  # some versions cannot unpack a scalar
    array.flags.writeable = False
    return array
