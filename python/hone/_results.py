"""What stages return. All is copied out of the C result, so these can be pickled."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from ctypes import byref, c_char_p
from enum import IntEnum
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from ._datum import read_named
from ._errors import ArgumentError, Error
from ._library import Handle, call
from ._model import ONNXModel


class Format(IntEnum):
    TEXT = 0
    JSON = 1
    CSV = 2
    HTML = 3


def _render(result: Handle, form: Format) -> str | None:
    text = c_char_p()
    try:
        call("result_render", result, form, byref(text))
    except ArgumentError:  # it has no such form
        return None
    return (text.value or b"").decode("utf-8", "replace")


class Result(Mapping[str, Any]):
    """The document that the command prints with --json. str() gives its table.

    It is true if it `passed`. Timings and folders have `csv`, and a report has `html`.
    """

    def __init__(self, result: Handle) -> None:
        self._document: dict[str, Any] = json.loads(_render(result, Format.JSON) or "")
        self._text = (_render(result, Format.TEXT) or "").rstrip("\n")
        self.csv = _render(result, Format.CSV)
        self.html = _render(result, Format.HTML)

    @classmethod
    def of(cls, document: dict[str, Any], text: str) -> Result:
        """For work that is done in Python."""
        result = cls.__new__(cls)
        result._document, result._text, result.csv, result.html = document, text, None, None
        return result

    @property
    def passed(self) -> bool:
        """False where the command exits with 1: models differ, nodes are unsupported."""
        return bool(self._document["passed"])

    def __bool__(self) -> bool:
        return self.passed

    def __getitem__(self, key: str) -> Any:
        return self._document[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._document)

    def __len__(self) -> int:
        return len(self._document)

    def __repr__(self) -> str:
        return self._text


class CheckError(Error):
    """A model was made, but misses its budget or gives other answers. `result` has the figures."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return f"the outcome of {self.result['command']} did not pass\n{self.result}"


class ModelResult(Result):
    """Of optimize, quantize and extract, with the `model` that they made."""

    def __init__(self, result: Handle, model: Handle) -> None:
        super().__init__(result)
        self.model = ONNXModel._adopt(model)


class BuildResult(Result):
    """Of build. `final_onnx_path` is the model to ship.

    `kernels_onnx_path` is a faster one for a session that loads kernels_path(), or None.
    For a model of several parts, both are of the first, and `onnx_paths` has all.
    """

    def __init__(self, result: Handle, folder: Path) -> None:
        super().__init__(result)
        self.output_dir = folder
        self.onnx_paths = [folder / name for name in self.get("files", ["model.onnx"])]
        self.final_onnx_path = self.onnx_paths[0]
        kernels = self["kernels"] or {}
        faster = kernels.get("file") or next(iter(kernels.get("files", ())), None)
        self.kernels_onnx_path: Path | None = folder / faster if faster else None


class RunResult(Result):
    """Of run. `outputs` has a dict for each sample, of arrays, lists and dicts by name."""

    def __init__(self, result: Handle) -> None:
        super().__init__(result)
        each = (read_named("result_output", result, sample) for sample in count())
        self.outputs = list(takewhile(bool, each))
