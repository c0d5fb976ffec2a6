"""The test models of the installed onnx package, each with its inputs and expected outputs.

Making the node cases is slow, so they are written once, in ONNX's own layout, to the build folder.
"""

import contextlib
import functools
import json
import shutil
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from support import BUILD, ON_WINDOWS

STORED = Path(onnx.__file__).parent / "backend" / "test" / "data"
CACHE = BUILD / f"onnx-cases-{onnx.__version__}"

# By the kind of a value's type: its message, and the ways to and from numpy.
CODECS = {
    "tensor_type": (onnx.TensorProto, numpy_helper.from_array, numpy_helper.to_array),
    "sequence_type": (onnx.SequenceProto, numpy_helper.from_list, numpy_helper.to_list),
    "optional_type": (onnx.OptionalProto, numpy_helper.from_optional, numpy_helper.to_optional),
    "map_type": (onnx.MapProto, numpy_helper.from_dict, numpy_helper.to_dict),
}


@dataclass(frozen=True)
class Case:
    name: str
    kind: str  # "node", "simple", "light", ...
    path: Path  # of the model
    rtol: float = 1e-3
    atol: float = 1e-7

    def model(self):
        return onnx.load(self.path)

    def files(self, role):
        """The .pb files of the first data set, in order; `role` is "input" or "output"."""
        found = (self.path.parent / "test_data_set_0").glob(f"{role}_*.pb")
        return sorted(found, key=lambda file: int(file.stem.rpartition("_")[2]))

    def inputs(self):
        """Arrays (or lists, or None) by name. Empty for a model that comes without data."""
        graph = self.model().graph
        stored = {tensor.name for tensor in graph.initializer}
        return _read(self.files("input"), [i for i in graph.input if i.name not in stored])

    def outputs(self):
        return _read(self.files("output"), self.model().graph.output)


def _codec(info):
    return CODECS[info.type.WhichOneof("value")]


def _read(files, infos):
    values = {}
    for file, info in zip(files, infos, strict=False):
        message, _, decode = _codec(info)
        values[info.name] = decode(message.FromString(file.read_bytes()))
    return values


def _write(folder, role, values, infos):
    for index, (value, info) in enumerate(zip(values, infos, strict=False)):
        message, encode, _ = _codec(info)
        if not isinstance(value, message):
            value = encode(np.asarray(value) if message is onnx.TensorProto else value, info.name)
        (folder / f"{role}_{index}.pb").write_bytes(value.SerializeToString())


def _generate(root):
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # some cases overflow on purpose
        made = collect_testcases(None)
    for case in made:
        folder = root / case.name
        data = folder / "test_data_set_0"
        data.mkdir(parents=True, exist_ok=True)
        (folder / "model.onnx").write_bytes(case.model.SerializeToString())
        (folder / "data.json").write_text(json.dumps({"rtol": case.rtol, "atol": case.atol}))
        inputs, outputs = case.data_sets[0]
        _write(data, "input", inputs, case.model.graph.input)
        _write(data, "output", outputs, case.model.graph.output)


def _wait_for(lock):
    if not ON_WINDOWS:
        import fcntl

        return fcntl.flock(lock, fcntl.LOCK_EX)
    import msvcrt

    while True:
        with contextlib.suppress(OSError):  # it gives up after ten seconds
            return msvcrt.locking(lock.fileno(), msvcrt.LK_LOCK, 1)


def _node_folder():
    """Of several processes that ask at once, one makes it and the others wait."""
    CACHE.mkdir(parents=True, exist_ok=True)
    done, draft = CACHE / "node", CACHE / "draft"
    with (CACHE / "lock").open("a") as lock:
        _wait_for(lock)
        if not done.exists():
            shutil.rmtree(draft, ignore_errors=True)
            _generate(draft)
            draft.rename(done)
    return done


def _cases_in(folder):
    for path in sorted(folder.glob("*.onnx")):
        yield Case(path.stem, folder.name, path)
    for path in sorted(folder.glob("*/model.onnx")):
        settings = path.with_name("data.json")
        stated = json.loads(settings.read_text()) if settings.exists() else {}
        tolerances = {key: stated[key] for key in ("rtol", "atol") if key in stated}
        yield Case(path.parent.name, folder.name, path, **tolerances)


@functools.cache
def cases():
    """Every case, in a fixed order."""
    folders = {folder.name: folder for folder in STORED.iterdir() if folder.is_dir()}
    if "node" not in folders:
        folders["node"] = _node_folder()
    return tuple(case for kind in sorted(folders) for case in _cases_in(folders[kind]))
