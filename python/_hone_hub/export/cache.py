"""A model's ID or folder as ONNX files, which are kept so that each is exported once."""

import hashlib
import importlib.metadata
import json
import os
import shutil
import tempfile
from pathlib import Path

from .. import channel, tasks
from ..channel import Message
from ..errors import BadArgument, BadModel, require
from ..source import POOLING, Source
from ..tasks import Task

_RECORD = "export.json"
_PACKAGES = ("torch", "transformers", "onnxscript")
_READY = ("model.onnx", "*encoder_model.onnx")
_OTHER_PARTS = ("decoder_model.onnx", "decoder_with_past_model.onnx")


def _root() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hone"
    return Path(os.environ.get("HONE_CACHE") or usual).absolute() / "exports"


def holds(model: Path) -> bool:
    """Then the user has named it by its ID, or by the folder of its weights."""
    return _root().resolve() in model.parent.resolve().parents


def _place(source: Source, files: list[Path], *settings: object) -> Path:
    """It changes with the files, the settings, and the code that exports."""
    small = [path for path in source.folder.glob("*") if path.is_file()]
    steps = [path for _, step in source.sentence_steps for path in (source.folder / step).glob("*")]
    facts = [
        (str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in {*files, *small, *steps}
    ]
    code = [path.read_bytes() for path in sorted(Path(__file__).parent.parent.rglob("*.py"))]
    key = hashlib.sha256(repr((sorted(facts), source.name, settings, code)).encode()).hexdigest()
    return _root() / key[:24] / (Path(source.name).resolve().name or "model")


def _ready_made(source: Source) -> list[Path]:
    """The ONNX files that a model without PyTorch's weights has."""
    found = source.fetch(f"{folder}{name}" for folder in ("", "onnx/") for name in _READY)
    if found and found[0].name != "model.onnx" and not source.is_local:
        folder = found[0].parent.relative_to(source.folder)
        others = [source.fetch([(folder / name).as_posix()]) for name in _OTHER_PARTS]
        if not others[0]:
            source.fetch([(folder / "decoder_model_merged.onnx").as_posix()])
    return found


def _task(source: Source, stated: str | None) -> Task:
    task = tasks.named(stated) if stated else source.task()
    if not task:
        raise BadArgument(f"the task of '{source.name}' is unknown; give it with --task")
    return task


def _fill(source: Source, ready: list[Path], request: Message, work: Path) -> Message:
    for name in request["processor_files"]:
        if (source.folder / name).is_file():
            shutil.copyfile(source.folder / name, work / name)
    if source.states_pooling:
        (work / POOLING).write_text(json.dumps(source.states_pooling))
    if ready:  # copied, since the hub's cache has links, and weights may not lie behind those
        for file in ready[0].parent.glob("*model*.onnx*"):
            shutil.copyfile(file, work / file.name)
        return {"task": None, "checks": {}}
    from . import pretrained

    task = _task(source, request["task"])
    return {"task": task.name, "checks": pretrained.write(source, task, work, request["opset"])}


def _publish(source: Source, ready: list[Path], request: Message, place: Path) -> None:
    _root().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".work-", dir=_root()) as scratch:
        holder = Path(scratch, "holder")
        holder.mkdir(mode=0o700)  # the weights may be private
        work = holder / place.name
        work.mkdir()
        (work / _RECORD).write_text(json.dumps(_fill(source, ready, request, work)))
        for file in work.iterdir() if source.is_local else ():
            file.chmod(source.weights()[0].stat().st_mode & 0o666)  # outputs get it from here
        try:
            holder.rename(place.parent)
        except OSError:
            if not place.is_dir():  # else another process has made the same
                raise


def find(request: Message) -> Message:
    """Gives the folder of the ONNX files, and how they were checked."""
    source = Source(str(channel.to_path(request["source"])))
    weights = source.weights() if source.config else []
    ready = [] if weights else _ready_made(source)
    if ready and source.is_local:
        return {"folder": channel.from_path(ready[0].parent), "task": None, "checks": {}}
    if not weights and not ready:
        raise BadModel(f"'{source.name}' holds no model.onnx, and no config.json with weights")
    settings: tuple[object, ...] = ()
    if weights:
        require("export", f"exporting '{source.name}'", *_PACKAGES)
        versions = [importlib.metadata.version(name) for name in _PACKAGES]
        settings = (_task(source, request["task"]).name, request["opset"], versions)
    place = _place(source, weights or ready, *settings)
    if place.is_dir():
        channel.say(f"using the earlier export in '{place}'")
    else:
        _publish(source, ready, request, place)
    return {"folder": channel.from_path(place), **json.loads((place / _RECORD).read_text())}
