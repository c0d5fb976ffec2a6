"""The line to the C library. src/hub/helper.h describes its messages."""

import json
import math
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from .errors import BadData, Unreachable

Array = NDArray[Any]
Tensors = dict[str, Array]
Message = dict[str, Any]

_INFO, _WARNING = 1, 2
_library: BinaryIO


def connect() -> None:
    """Takes over the standard input, so that no package or child can read from the line."""
    global _library
    number = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _library = os.fdopen(number, "rb")


def to_path(word: str) -> Path:
    """A path need not be UTF-8, so each of its bytes travels as one character."""
    return Path(os.fsdecode(word.encode("latin-1")))


def from_path(path: Path) -> str:
    return os.fsencode(path).decode("latin-1")


def dtype_named(name: str) -> np.dtype[Any]:
    """From ONNX's name."""
    return np.dtype({"float": "float32", "string": "object"}.get(name, name))


def _read(size: int) -> bytes:
    data = _library.read(size)
    if len(data) < size:
        raise EOFError
    return data


def receive() -> tuple[Message, Tensors]:
    """Raises EOFError once the library is gone."""
    message = json.loads(_read(int.from_bytes(_read(8), sys.byteorder)))
    tensors = {}
    for entry in message.pop("tensors"):
        dtype, shape = dtype_named(entry["dtype"]), entry["shape"]
        data = _read(dtype.itemsize * math.prod(shape))
        tensors[entry["name"]] = np.frombuffer(data, dtype).reshape(shape)
    return message, tensors


def _write(data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(_library.fileno(), rest) :]


def send(message: Mapping[str, Any], tensors: Tensors | None = None) -> None:
    tensors = tensors or {}
    listed = [
        {"name": name, "dtype": a.dtype.name.replace("float32", "float"), "shape": a.shape}
        for name, a in tensors.items()
    ]
    line = json.dumps({**message, "tensors": listed}, ensure_ascii=False, allow_nan=False)
    data = line.encode("utf-8", "replace")
    _write(len(data).to_bytes(8, sys.byteorder) + data)
    for array in tensors.values():
        _write(array.tobytes())


def say(words: str) -> None:
    send({"message": words, "level": _INFO})


def warn(words: str) -> None:
    send({"message": words, "level": _WARNING})


def progress(task: str, done: int, total: int) -> None:
    send({"task": task, "done": done, "total": total})


def read_text(path: Path) -> str:
    """Decoded by the library, so that it is read as every other text file of the user's is."""
    send({"read": from_path(path)})
    reply, _ = receive()
    if "unopened" in reply:
        raise Unreachable(reply["unopened"])
    if "problem" in reply:
        raise BadData(f"cannot use '{path}': {reply['problem']}")
    return str(reply["text"])
