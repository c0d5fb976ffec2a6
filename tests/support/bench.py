"""Jobs for the `bench` driver, which reaches the runtime, the samples and the measurements.

A module lists its jobs by name and runs them all in one process, as starting one is what is slow.
"""

import json
from types import SimpleNamespace

import numpy as np
import onnx
from onnx import numpy_helper

from support import driver

ARGUMENT, DATA, IO, NO_RUNTIME, RUNTIME = 1, 3, 4, 5, 6


def decode(datum):
    """As ONNX Runtime's Python API gives values."""
    if datum is None:
        return None
    if isinstance(datum, list):
        return [decode(item) for item in datum]
    if "keys" in datum:
        keys, values = decode(datum["keys"]).tolist(), decode(datum["values"]).tolist()
        return dict(zip(keys, values, strict=True))
    if "raw" not in datum:
        return SimpleNamespace(shape=tuple(datum["dims"]))
    if datum["dtype"] == onnx.TensorProto.STRING:
        words = [bytes.fromhex(word).decode() for word in datum["strings"]]
        return np.array(words, object).reshape(datum["dims"])
    raw = bytes.fromhex(datum["raw"])
    return numpy_helper.to_array(
        onnx.TensorProto(data_type=datum["dtype"], dims=datum["dims"], raw_data=raw)
    )


def _result(fields):
    for key in ("inputs", "outputs"):
        records = fields.get(key, [])
        fields[key] = [{name: decode(datum) for name, datum in one.items()} for one in records]
    return SimpleNamespace(**{"log": [], **fields})


def run_jobs(folder, jobs, **options):
    """Results by the jobs' names. A model among a job's values is saved first."""
    requests = []
    for number, job in enumerate(jobs.values()):
        request = dict(job)
        for key, value in job.items():
            if isinstance(value, onnx.ModelProto):
                request[key] = folder / f"{number}-{key}.onnx"
                request[key].write_bytes(value.SerializeToString())
        requests.append(request)
    listing = folder / "jobs.json"
    listing.write_text(json.dumps(requests, default=str))
    done = driver("bench", listing, **options)
    assert done.stderr == ""
    return dict(zip(jobs, map(_result, json.loads(done.stdout)), strict=True))


def succeeded(result):
    assert result.status == 0, result.error
    return result


def shapes(result, name):
    return [sample[name].shape for sample in succeeded(result).inputs]
