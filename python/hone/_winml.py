"""The calls that users of Microsoft's winml know."""

from __future__ import annotations

import ctypes
import importlib
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ._errors import ArgumentError, DataError, NoRuntimeError, RunError
from ._job import scratch_folder
from ._keywords import check_keywords
from ._library import StrPath, kernels_path
from ._model import ONNXModel, Source
from ._results import BuildResult
from ._stages import build, spell_out_config, system

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import _flags as flags

_TARGET = (
    "ep",
    "device",
    "ep_options",
    "ep_library",
    "custom_ops",
    "no_kernels",
    "threads",
    "config",
    "trust_config",
)


def build_onnx_model(
    onnx_path: Source, *, output_dir: StrPath, **options: Unpack[flags.Build]
) -> BuildResult:
    """build(), with winml's arguments."""
    return build(onnx_path, output_dir, **options)


def _first_output_of(task: str) -> str:
    """What Hugging Face's model for a task calls it."""
    if task.endswith("feature-extraction"):
        return "last_hidden_state"
    return {"depth-estimation": "predicted_depth", "question-answering": "start_logits"}.get(
        task, "logits"
    )


class Outputs(dict[str, Any]):
    """A run's outputs by name, which are also attributes and have positions."""

    alias: str | None = None

    def __missing__(self, key: str | int) -> Any:
        if isinstance(key, int) or key == self.alias:
            return list(self.values())[key if isinstance(key, int) else 0]
        raise KeyError(key)

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no output {name!r}; the model has {list(self)}") from None


def _target(options: dict[str, Any]) -> dict[str, Any]:
    """Where the options and their config say to run, in a config's keys."""
    # Unlike `hone config`, this goes on to load what the config names.
    config = spell_out_config(None, {"trust_config": False} | options)
    target: dict[str, Any] = (config["compile"] or {}).get("ep_config", {}) | config["target"]
    if not options.keys() & {"ep", "config"}:
        # The first at hand, which a config cannot know. It names the usual one for the device.
        target |= {"provider": None, "usual": target.get("provider")}
    return target


def _choose_provider(target: Mapping[str, Any]) -> tuple[dict[str, Any], str | None]:
    """The provider as system() lists it, and the kind of device."""
    ep, kind = target.get("provider"), target.get("device")
    kind = None if kind == "auto" else kind
    if ep in (None, "cpu", "CPUExecutionProvider") and kind in (None, "cpu"):
        return {"name": "CPUExecutionProvider", "library": None}, kind
    asked: dict[str, Any] = {"ep": ep, "ep_library": target.get("libraries")}
    listed = system(**asked, ep_options=target.get("provider_options") or {})
    usual = str(target.get("usual")).lower()
    for provider in sorted(
        listed.get("providers", ()), key=lambda p: not p["name"].lower().startswith(usual)
    ):
        kinds = [device["kind"] for device in provider["devices"] if not device["compile_only"]]
        kinds = kinds or list(provider["device_options"])  # one that is built in need not say
        if not provider["problem"] and (kind is None or kind in kinds or (ep and not kinds)):
            return provider, kind
    raise NoRuntimeError(f"no provider here runs models on {kind or ep}\n{listed}")


def _settings(provider: Mapping[str, Any], kind: str | None, target: Mapping[str, Any]) -> Any:
    """The user's, over those that choose the device. QNN refuses its two keys for that at once."""
    given = dict(target.get("provider_options") or {})
    if given.keys() & {"backend_path", "backend_type"}:
        return given
    return provider.get("device_options", {}).get(kind, {}) | given


def _open_session(path: Path, target: Mapping[str, Any]) -> Any:
    import onnxruntime as ort

    provider, kind = _choose_provider(target)
    name, library = provider["name"], provider["library"]
    options = ort.SessionOptions()
    options.intra_op_num_threads = target.get("threads") or 0
    own_kernels = name == "CPUExecutionProvider" and not target.get("no_kernels")
    for operators in (str(Path(given).resolve()) for given in target.get("custom_ops") or ()):
        is_copy = hasattr(ctypes.CDLL(operators), "hone_kernels_version")
        if own_kernels or not is_copy:
            options.register_custom_ops_library(operators)
        # The runtime refuses a domain twice, and the user's choice of a copy comes first.
        own_kernels &= not is_copy
    if own_kernels:
        options.register_custom_ops_library(kernels_path())
    if name in ("CUDAExecutionProvider", "TensorrtExecutionProvider"):
        ort.preload_dlls()
    if not library:
        wanted = [(name, _settings(provider, kind, target))]
        session = ort.InferenceSession(path, options, wanted, enable_fallback=False)
        if name not in session.get_providers():  # the runtime only logs that
            raise NoRuntimeError(f"{name} does not start{f' on the {kind}' if kind else ''}")
        return session
    if all(device.ep_name != name for device in ort.get_ep_devices()):
        package = Path(library).parent.name
        if package.startswith("onnxruntime_") and find_spec(package):
            importlib.import_module(package)  # which loads the libraries that the plugin needs
        ort.register_execution_provider_library(name, library)
    devices = {d.device.type.name.lower(): d for d in ort.get_ep_devices() if d.ep_name == name}
    runs = [d["kind"] for d in provider["devices"] if not d["compile_only"] and not d["emulated"]]
    kind = kind or next(iter(runs or devices))
    options.add_provider_for_devices([devices[kind]], _settings(provider, kind, target))
    return ort.InferenceSession(path, options, enable_fallback=False)


class AutoModel:
    """A loaded model to call with its inputs by name. `session` is ONNX Runtime's."""

    onnx_path: Path
    task: str | None
    session: Any

    def _load(self, onnx_path: StrPath, target: Mapping[str, Any]) -> None:
        self.onnx_path = Path(onnx_path)
        try:
            self.session = _open_session(self.onnx_path, target)
        except NoRuntimeError:
            raise
        except Exception as problem:  # ONNX Runtime's have no base of their own
            raise RunError(f"cannot load '{onnx_path}': {problem}") from problem

    @classmethod
    def from_onnx(
        cls,
        onnx_path: StrPath,
        *,
        skip_build: bool = False,
        output_dir: StrPath | None = None,
        **options: Unpack[flags.Build],
    ) -> AutoModel:
        """Builds the model, in `output_dir` or a temporary folder, and loads the fastest result.

        With a `task`, the first output also goes by its usual name, such as `logits`.
        """
        check_keywords(options, "build")
        task = options.pop("task", None)  # the build would fetch that task's data set
        given: dict[str, Any] = {k: v for k, v in options.items() if v is not None}
        target = _target({name: given[name] for name in _TARGET if name in given})
        model = cls()
        model.task = task
        if not skip_build:
            folder = scratch_folder(model) if output_dir is None else output_dir
            built = build(onnx_path, folder, **options)
            onnx_path = built.kernels_onnx_path or built.final_onnx_path
        elif spare := [*given.keys() - _TARGET, *["output_dir"] * (output_dir is not None)]:
            raise ArgumentError(f"{spare[0]} is for a build, and skip_build makes none")
        elif Path(onnx_path).suffix != ".ort":
            ONNXModel(onnx_path)  # a bad file gets hone's own error
        model._load(onnx_path, target)
        return model

    def __call__(self, **inputs: Any) -> Outputs:
        """Converts types, and leaves out spare inputs. A model's only input takes any name."""
        wanted = {info.name: info.type for info in self.session.get_inputs()}
        if len(wanted) == len(inputs) == 1:
            inputs = dict(zip(wanted, inputs.values(), strict=True))
        if missing := [name for name in wanted if name not in inputs]:
            raise DataError(f"the model also needs {missing}; it was given {list(inputs)}")
        wanted |= {i.name: i.type for i in self.session.get_overridable_initializers()}
        feeds = {n: _convert(n, inputs[n], kind) for n, kind in wanted.items() if n in inputs}
        try:
            values = self.session.run(None, feeds)
        except Exception as problem:
            raise RunError(str(problem)) from problem
        outputs = Outputs(zip((o.name for o in self.session.get_outputs()), values, strict=True))
        outputs.alias = _first_output_of(self.task) if self.task else None
        return outputs


def _convert(name: str, values: Any, kind: str) -> Any:
    """`kind` is as ONNX Runtime spells it: tensor(float)."""
    if not kind.startswith("tensor("):
        return values
    element = kind.removeprefix("tensor(").removesuffix(")")
    dtype = {"float": "float32", "double": "float64", "string": "object"}.get(element, element)
    try:
        return np.asarray(values).astype(dtype, casting="same_kind", copy=False)
    except TypeError as problem:
        raise DataError(f"input '{name}' takes {element}: {problem}") from problem
