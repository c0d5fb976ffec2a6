"""One call of a stage: its options, its messages, and stopping it."""

import ctypes
import json
import logging
import math
import os
import queue
import shutil
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ._datum import read_pair
from ._errors import ArgumentError, DataError
from ._library import call, create, library
from ._samples import add_samples, texts_in

T = TypeVar("T")

_LOG = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_char_p, ctypes.c_char_p)
_PROGRESS = ctypes.CFUNCTYPE(
    None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_size_t
)
_MEASURE = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)
_LEVELS = (logging.DEBUG, logging.INFO, logging.WARNING)
_ONE_LIST = ("ep", "scale", "mean", "std")  # a list for any other flag repeats it
_logger = logging.getLogger("hone")


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _word(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, os.PathLike | bytes):
        return os.fsdecode(value)
    return ",".join(map(_word, value)) if _is_list(value) else str(value)


def _words(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (f"{key}={_word(item)}" for key, item in value.items())
    elif _is_list(value) and name not in _ONE_LIST:
        yield from map(_word, value)
    else:
        yield _word(value)


def _printable(text: bytes) -> str:
    """Names from a model must not steer a terminal."""
    decoded = text.decode("utf-8", "backslashreplace")
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in decoded)


def scratch_folder(owner: object) -> str:
    """A temporary folder that goes with its owner."""
    folder = tempfile.mkdtemp(prefix="hone-")
    weakref.finalize(owner, shutil.rmtree, folder, ignore_errors=True)
    return folder


def _plain(value: object) -> object:
    """For json.dumps()."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"a config cannot hold a {type(value).__name__}")


def _number(value: Any, rule: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError) as problem:
        raise TypeError(f"{rule} one number, not {type(value).__name__}") from problem


def _take_measure(given: dict[str, Any]) -> tuple[Any, float]:
    measure, limit = given.pop("measure", None), given.pop("measure_limit", None)
    if measure is None:
        if limit is not None:
            raise ArgumentError("measure_limit needs a measure, a function of one hone.Pair")
        return None, 0
    if not callable(measure):
        raise TypeError("measure takes a function of one hone.Pair")
    if limit is None:
        raise ArgumentError("measure needs a measure_limit, the most that its mean may be")
    return measure, _number(limit, "measure_limit takes")


class Job:
    """The C options for keyword arguments. None leaves an option at its default."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        self.options = create("options_free", "options_new")
        given = {name: value for name, value in keywords.items() if value is not None}
        self._progress = given.pop("progress", None)
        if self._progress is not None and not callable(self._progress):
            raise TypeError("progress takes a function of (task, done, total)")
        self._measure, self._limit = _take_measure(given)
        if isinstance(given.get("config"), Mapping):
            given["config"] = self._write_config(given["config"])
        if (texts := texts_in(given.get("input_data"))) is not None:
            given["input_data"] = self._write_texts(texts, given.get("labels"))
            given = {k: v for k, v in given.items() if k != "labels" or not _is_list(v)}
        if sys.executable:
            given["python"] = sys.executable
        in_memory = not isinstance(given.get("input_data", ""), str | os.PathLike)
        data = given.pop("input_data") if in_memory else None
        if _is_list(given.get("labels")):
            raise ArgumentError("labels takes a file; in memory, put 'labels' in each sample")
        for name, value in given.items():
            for word in _words(name, value):
                call("options_set", self.options, name.replace("_", "-"), word)
        if in_memory:
            add_samples(self.options, data, int(given["samples"]) if "samples" in given else None)

    def _write_config(self, config: Mapping[str, Any]) -> Path:
        path = Path(scratch_folder(self), "config.json")
        config, quant = dict(config), config.get("quant")
        # A new file would else go beside the config, and vanish with it.
        if isinstance(quant, Mapping) and (saved := quant.get("calibration_save_path")):
            config["quant"] = {**quant, "calibration_save_path": Path(saved).absolute()}
        path.write_text(json.dumps(config, default=_plain), encoding="utf-8")
        return path

    def _write_texts(self, rows: list[dict[str, Any]], labels: Any) -> Path:
        if _is_list(labels):
            if len(labels := list(labels)) != len(rows):
                raise DataError(f"there are {len(labels)} labels for {len(rows)} texts")
            rows = [row | {"label": label} for row, label in zip(rows, labels, strict=True)]
        path = Path(scratch_folder(self), "texts.json")
        path.write_text(json.dumps(rows, default=_plain), encoding="utf-8")
        return path

    def run(self, work: Callable[[], T]) -> T:
        """Does the work on a thread of its own, and calls the user's functions on this one.

        Only a thread that runs Python can take Ctrl-C, and an exception cannot pass through C.
        """
        events: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        losses: queue.SimpleQueue[float] = queue.SimpleQueue()
        outcome: Future[T] = Future()
        stop = ctypes.c_ubyte()

        def log(_: object, level: int, stage: bytes, message: bytes) -> None:
            say = partial(_logger.log, extra={"stage": stage.decode()})
            events.put(partial(say, _LEVELS[level], "%s", _printable(message)))

        def progress(_: object, task: bytes, done: int, total: int) -> None:
            events.put(partial(self._progress, _printable(task), done, total))

        def judge(sample: int, pair: int) -> None:
            losses.put(_number(self._measure(read_pair(sample, pair)), "a measure must return"))

        def measure(_: object, sample: int, pair: int) -> float:
            if stop.value:
                return math.nan
            events.put(partial(judge, sample, pair))
            return losses.get()  # the pair lasts while this waits

        def worker() -> None:
            # The callbacks and the flag are held here, as this thread may outlive the call.
            callbacks = _LOG(log), _PROGRESS(progress) if self._progress else None
            measuring = None if self._measure is None else _MEASURE(measure)
            try:
                call("options_set_log", self.options, callbacks[0], None)
                call("options_set_progress", self.options, callbacks[1], None)
                call("options_set_measure", self.options, measuring, None, self._limit)
                flag = ctypes.byref(stop)
                call("options_set_cancel", self.options, library.hone_cancel_on_flag, flag)
                outcome.set_result(work())
            except BaseException as problem:
                outcome.set_exception(problem)
            events.put(None)

        thread = threading.Thread(target=worker, name="hone")
        try:
            thread.start()
            while True:
                try:  # with a timeout, as another thread may be the one that a signal wakes
                    event = events.get(timeout=0.1)
                except queue.Empty:
                    continue
                if event is None:
                    return outcome.result()
                event()
        finally:
            stop.value = 1
            losses.put(math.nan)  # the worker may be waiting for one
            if thread.is_alive():
                thread.join()
