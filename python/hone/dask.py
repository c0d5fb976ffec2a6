"""Building many models, and calibrating over shards, on a Dask cluster.

Every worker needs hone, and must see the paths that it is given as this process does.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cloudpickle
from dask.delayed import Delayed
from distributed import Client, Future

from . import _stages
from ._errors import ArgumentError, RunError
from ._keywords import check_keywords, is_of_budget
from ._library import StrPath
from ._model import ONNXModel, Source
from ._results import BuildResult, ModelResult
from ._samples import InputData, each_sample, hold

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import _flags as flags

__all__ = ["build", "quantize"]

_PATHS = (
    "input_data",
    "labels",
    "config",
    "ort_lib",
    "ep_library",
    "custom_ops",
    "calibration_load",
    "calibration_save",
)
# These concern the merged model, and not what a shard gathers.
_OF_THE_WHOLE = (
    "input_data",
    "labels",
    "samples",
    "calibration_save",
    "progress",
    "max_accuracy_drop",
)
_CHILD = """
import pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
import hone
with open(sys.argv[1], "wb") as answer:
    try:
        pickle.dump(pickle.load(sys.stdin.buffer)(), answer)
    except Exception as problem:
        pickle.dump(problem, answer)
"""


def _anchored(value: Any) -> Any:
    """A worker has a working folder of its own."""
    if isinstance(value, list | tuple):
        return [_anchored(item) for item in value]
    return Path(value).absolute() if isinstance(value, str | os.PathLike) else value


def _sendable(data: object, most: int | None = None) -> Any:
    """A generator cannot be pickled, nor read twice."""
    return _anchored(data) if isinstance(data, str | os.PathLike) else hold(each_sample(data, most))


def _for_workers(options: Mapping[str, Any]) -> dict[str, Any]:
    sent = {name: _anchored(value) if name in _PATHS else value for name, value in options.items()}
    if sent.get("input_data") is not None:
        sent["input_data"] = _sendable(options["input_data"], options.get("samples"))
    return sent


def _in_own_process(work: bytes) -> object:
    """A crash of a worker would count against every task on it, and be tried again."""
    with tempfile.TemporaryDirectory(prefix="hone-") as folder:
        answer = Path(folder, "answer")
        request = pickle.dumps(sys.path) + work
        command = [sys.executable, "-c", _CHILD, str(answer)]
        done = subprocess.run(command, input=request, stderr=subprocess.PIPE, check=False)
        if done.returncode == 0:
            return pickle.loads(answer.read_bytes())
    ending = signal.strsignal(-done.returncode) if done.returncode < 0 else done.returncode
    return RunError(f"the build crashed ({ending})\n{done.stderr.decode(errors='replace')[-2000:]}")


def _by_name(models: Iterable[StrPath] | Mapping[str, Source]) -> Mapping[str, Source]:
    if isinstance(models, str | os.PathLike):
        raise ArgumentError("models takes a list of paths, or a dict of models by name")
    if isinstance(models, Mapping):
        return models
    named: dict[str, Source] = {}
    for path in models:
        name = Path(path).stem
        if name in named:
            raise ArgumentError(f"two models are called {name!r}; give a dict with a name for each")
        named[name] = path
    return named


def build(
    client: Client,
    models: Iterable[StrPath] | Mapping[str, Source],
    output_dir: StrPath,
    *,
    overrides: Mapping[str, flags.Build] | None = None,
    **options: Unpack[flags.Build],
) -> dict[str, BuildResult | Exception]:
    """Builds each model into output_dir/NAME, in a process of its own on some worker.

    A model that fails or crashes has its exception in place of a result. `overrides` holds the
    options of single models, by name. `progress` counts the models.
    """
    named, overrides = _by_name(models), overrides or {}
    if unknown := sorted(overrides.keys() - named.keys()):
        raise ArgumentError(f"overrides names {unknown[0]!r}, which is not among the models")
    progress = options.pop("progress", None)
    shared, requests = _for_workers(options), {}
    for name, model in named.items():
        if name in ("", "..") or Path(name).name != name:
            raise ArgumentError(f"{name!r} cannot be the name of a model's folder")
        own = shared | _for_workers(overrides.get(name, {}))
        check_keywords(own, "build")
        folder = Path(output_dir, name).absolute()
        # Plain pickle cannot send a measure that is a lambda, or that a script defines.
        requests[name] = cloudpickle.dumps(partial(_stages.build, _anchored(model), folder, **own))
    futures = {name: _submit(client, _in_own_process, work) for name, work in requests.items()}
    results: dict[str, BuildResult | Exception] = {}
    for name, future in futures.items():
        try:
            results[name] = future.result()
        except Exception as problem:  # the cluster's own, such as a worker that was lost for good
            results[name] = problem
        if progress:
            progress("building", len(results), len(futures))
    return results


def _submit(client: Any, *call: object) -> Any:
    return client.submit(*call, pure=False)


def _gather_statistics(options: dict[str, Any], model: Source, shard: Any) -> bytes:
    with tempfile.TemporaryDirectory(prefix="hone-") as folder:
        path = Path(folder, "statistics.json")
        data = shard() if callable(shard) else shard
        _stages.quantize(model, **options, input_data=data, calibration_save=path)
        return path.read_bytes()


def _as_argument(client: Any, shard: object) -> object:
    """Dask would otherwise search the samples for tasks."""
    if isinstance(shard, Delayed):
        return client.compute(shard)
    if isinstance(shard, Future) or callable(shard):
        return shard
    return partial(_anchored, _sendable(shard))


def quantize(
    client: Client,
    model: Source,
    shards: Iterable[InputData | Callable[[], InputData] | Delayed | Future[Any]],
    output: StrPath | None = None,
    **options: Unpack[flags.Quantize],
) -> ModelResult:
    """Gathers statistics from every sample of each shard on the workers, and quantizes here.

    A shard is whatever `input_data` takes, or a function, delayed or future that gives it. Here
    `input_data` only judges the result. A failed shard is an error, as it would skew the ranges.
    """
    check_keywords(options, "quantize")
    if isinstance(shards, str | os.PathLike | Mapping) or not (shards := list(shards)):
        raise ArgumentError("shards takes a list of at least one shard")
    if options.get("calibration_load"):
        raise ArgumentError("give shards or calibration_load, not both")
    shared = {k: v for k, v in options.items() if k not in _OF_THE_WHOLE and not is_of_budget(k)}
    gather = partial(_gather_statistics, _for_workers(shared) | {"no_verify": True})
    is_path = isinstance(model, str | os.PathLike)
    source = _anchored(model) if is_path else _submit(client, bytes, ONNXModel(model).to_bytes())
    futures = [_submit(client, gather, source, _as_argument(client, shard)) for shard in shards]
    with tempfile.TemporaryDirectory(prefix="hone-") as folder:
        paths = [Path(folder, f"shard_{index}.json") for index in range(len(futures))]
        for done, (path, future) in enumerate(zip(paths, futures, strict=True), 1):
            path.write_bytes(future.result())
            if progress := options.get("progress"):
                progress("calibrating", done, len(futures))
        options["calibration_load"] = paths
        return _stages.quantize(model, output, **options)
