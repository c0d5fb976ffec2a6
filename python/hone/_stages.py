"""The commands as functions. None changes the model that it is given."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from ctypes import Structure, byref, c_bool, c_char_p, c_int, c_void_p
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from _hone_native import default_runtime

from ._errors import ArgumentError, DataError
from ._job import Job
from ._keywords import check_keywords, is_of_budget, keywords
from ._library import Handle, StrPath, call, decode, strings
from ._model import ONNXModel, Source, open_copy
from ._results import BuildResult, CheckError, Format, ModelResult, Result, RunResult

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from . import _flags as flags


_BY_ID = ("build", "compare", "accuracy", "perf")


def _is_folder(source: Source | None) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).is_dir()


class _Use(IntEnum):
    READ = 0
    WRITE = 1
    WRITE_MODEL = 2


class _File(Structure):
    _fields_ = (("path", c_char_p), ("use", c_int), ("unnamed", c_bool))


def _check_files(
    job: Job, sources: Iterable[Source | None], outputs: Iterable[StrPath | None], use: _Use
) -> None:
    """The library guards each write in any case. This has it refuse before the work."""
    read = [s.model_path if isinstance(s, ONNXModel) else s for s in sources]
    files = [
        _File(os.fsencode(path), its_use)
        for paths, its_use in ((read, _Use.READ), (outputs, use))
        for path in paths
        if isinstance(path, str | os.PathLike)
    ]
    call("prepare_files", (_File * len(files))(*files), len(files), job.options)


class _Stage:
    """Checks the arguments of a call, and opens its models."""

    def __init__(
        self,
        stage: str,
        options: Mapping[str, Any],
        *sources: Source | None,
        makes_model: bool = False,
        **files: StrPath | None,
    ) -> None:
        check_keywords(options, stage)
        for name, path in files.items():
            if not isinstance(path, str | os.PathLike | None):
                raise TypeError(f"{name} takes a path, not {type(path).__name__}")
        runs = "ort_lib" in keywords(stage)
        if runs and options.get("ort_lib") is None:
            options = {**options, "ort_lib": default_runtime()}
        self.job = Job(options)
        if stage in _BY_ID:
            sources = tuple(map(self._locate, sources))
        # The folders of models of several parts, in place of `models`.
        self.parts = [s if stage in _BY_ID and _is_folder(s) else None for s in sources]
        if any(self.parts) and self.parts.count(None) != sum(s is None for s in sources):
            raise ArgumentError("only one of the two models has several parts")
        self.models = [None if s is None or any(self.parts) else open_copy(s) for s in sources]
        use = _Use.WRITE_MODEL if makes_model else _Use.WRITE
        _check_files(self.job, sources, files.values(), use)

    def _locate(self, source: Source | None) -> Source | None:
        if not isinstance(source, str | os.PathLike) or Path(source).is_file():
            return source
        found = c_char_p()
        self.job.run(lambda: call("model_locate", source, self.job.options, byref(found)))
        try:
            return decode(found.value or b"")
        finally:
            call("free", found)

    def evaluate(self, by_labels: bool, output: StrPath | None) -> Result:
        if not any(self.parts):
            return self.ask("accuracy" if by_labels else "compare", output=output)
        self.models = []
        return self.ask("eval_parts", *self.parts, by_labels, output=output)

    def run(self, name: str, *arguments: object) -> Handle:
        def work() -> Handle:
            made = c_void_p()
            call(name, *arguments, byref(made))
            return Handle(made, "result_free")

        return self.job.run(work)

    def ask(
        self,
        name: str,
        *arguments: object,
        output: StrPath | None = None,
        csv: StrPath | None = None,
        form: Format = Format.JSON,
    ) -> Result:
        result = self.run(name, *self.models, *arguments, self.job.options)
        for path, its_form in ((output, form), (csv, Format.CSV)):
            if path is not None:
                call("result_save", result, its_form, path)
        return Result(result)

    def change(self, name: str, *arguments: object, output: StrPath | None) -> ModelResult:
        [model] = self.models
        if model is None:
            raise TypeError(f"{name} needs a model")
        result = ModelResult(self.run(name, model, *arguments), model)
        if not result.passed:
            raise CheckError(result)
        if output is not None:
            self.job.run(lambda: call("model_save", model, output, self.job.options))
        return result


def inspect(model: Source, **options: Unpack[flags.Inspect]) -> Result:
    """Describes the inputs, outputs, operators and size."""
    return _Stage("inspect", options, model).ask("inspect")


def diff(model: Source, other: Source, **options: Unpack[flags.Diff]) -> Result:
    """Lists what changes from `model` to `other`. It has passed if nothing does."""
    return _Stage("diff", options, model, other).ask("diff")


def analyze(
    model: Source, *, output: StrPath | None = None, **options: Unpack[flags.Analyze]
) -> Result:
    """Says what each provider can run of the model, and which fusions it allows."""
    return _Stage("analyze", options, model, output=output).ask("analyze", output=output)


def optimize(
    model: Source, output: StrPath | None = None, **options: Unpack[flags.Optimize]
) -> ModelResult:
    """Simplifies and fuses, and proves the outcome on ONNX Runtime. `output` saves it."""
    if output is not None and (options.get("check_optim") or options.get("why")):
        raise ArgumentError("check_optim and why make a dry run, which has no output")
    stage = _Stage("optimize", options, model, makes_model=True, output=output)
    return stage.change("optimize", stage.job.options, output=output)


def capabilities() -> Result:
    """Lists what optimize() takes for `enable` and `disable`."""
    return Result(_Stage("capabilities", {}).run("capabilities"))


def quantize(
    model: Source, output: StrPath | None = None, **options: Unpack[flags.Quantize]
) -> ModelResult:
    """Lowers the precision, calibrating on `input_data`. A missed budget raises CheckError."""
    stage = _Stage("quantize", options, model, makes_model=True, output=output)
    return stage.change("quantize", stage.job.options, output=output)


def extract(
    model: Source,
    output: StrPath | None = None,
    *,
    inputs: Iterable[str] = (),
    outputs: Iterable[str] = (),
    **options: Unpack[flags.Extract],
) -> ModelResult:
    """Keeps only what computes the tensors `outputs` from `inputs`, by default the model's."""
    stage = _Stage("extract", options, model, makes_model=True, output=output)
    return stage.change("extract", *strings(inputs), *strings(outputs), output=output)


def compile(model: Source, output: StrPath, **options: Unpack[flags.Compile]) -> Result:
    """Saves the form that the provider loads fastest. Other answers raise CheckError."""
    result = _Stage("compile", options, model, output=output).ask("compile", os.fspath(output))
    if not result.passed:
        raise CheckError(result)
    return result


def compilers(**options: Unpack[flags.System]) -> Result:
    """Lists the providers that compile, and which can here."""
    return _Stage("system", options).ask("compilers")


def compare(
    model: Source,
    reference: Source | None = None,
    *,
    output: StrPath | None = None,
    **options: Unpack[flags.Compare],
) -> Result:
    """Measures how far the outputs are from those of `reference`, or its own on `reference_ep`."""
    if reference is None and not options.get("reference_ep"):
        raise ArgumentError("compare needs a reference, or a reference_ep to run the model on")
    models = model, model if reference is None else reference
    return _Stage("compare", options, *models, output=output).evaluate(False, output)


def accuracy(
    model: Source,
    reference: Source | None = None,
    *,
    output: StrPath | None = None,
    **options: Unpack[flags.Accuracy],
) -> Result:
    """Scores the model, and its reference, on labelled samples: by accuracy or a task's metric."""
    if reference is None and options.get("reference_ep"):
        reference = model
    stage = _Stage("accuracy", options, model, reference, output=output)
    return stage.evaluate(True, output)


def perf(
    model: Source,
    reference: Source | None = None,
    *,
    output: StrPath | None = None,
    csv: StrPath | None = None,
    **options: Unpack[flags.Perf],
) -> Result:
    """Times the model, in turns with its reference."""
    stage = _Stage("perf", options, model, reference, output=output, csv=csv)
    if stage.parts[0]:
        check_keywords(options | ({"reference": reference} if reference else {}), "perf_folder")
        stage.models = []
        call("options_set", stage.job.options, "only-parts", "true")
        return stage.ask("run_folder", stage.parts[0], True, output=output, csv=csv)
    return stage.ask("perf", output=output, csv=csv)


def perf_folder(folder: StrPath, **options: Unpack[flags.PerfFolder]) -> Result:
    """Times each model of a folder in a process of its own. One that fails is a row."""
    return _Stage("perf_folder", options).ask("run_folder", os.fspath(folder), True)


def run(model: Source, *, output: StrPath | None = None, **options: Unpack[flags.Run]) -> RunResult:
    """Loads and runs the model, and saves its outputs to `output`, an .npz or .npy file.

    Here alone, one dict as `input_data` is the inputs of one run.
    """
    data = options.get("input_data")
    if isinstance(data, Mapping):
        options["input_data"] = [data]
    if output is not None and Path(output).suffix.lower() not in (".npz", ".npy"):
        raise ArgumentError(f"output takes a name that ends in .npz or .npy, not '{output}'")
    stage = _Stage("run", options, model, output=output)
    result = stage.run("run", *stage.models, stage.job.options)
    if output is not None:
        call("result_save_outputs", result, output)
    return RunResult(result)


def run_folder(folder: StrPath, **options: Unpack[flags.RunFolder]) -> Result:
    """Runs each model of a folder in a process of its own. One that fails is a row."""
    return _Stage("run_folder", options).ask("run_folder", os.fspath(folder), False)


def report(
    model: Source,
    reference: Source | None = None,
    *,
    output: StrPath | None = None,
    **options: Unpack[flags.Report],
) -> Result:
    """Makes one page of charts, which is the result's `html` and goes to `output`."""
    for name, value in options.items():
        if reference is None and is_of_budget(name) and value is not None:
            raise ArgumentError(f"{name} needs a reference to compare with")
    stage = _Stage("report", options, model, reference, output=output)
    return stage.ask("report", output=output, form=Format.HTML)


def generate_build_config(
    onnx_path: Source | None = None, **options: Unpack[flags.Config]
) -> dict[str, Any]:
    """The config that `hone config` writes, to edit and to give to a build. It runs nothing."""
    for name in ("ort_lib", "timeout", "measure", "measure_limit"):
        if options.get(name) is not None:
            raise ArgumentError(f"a config does not hold {name}; give it to the build")
    if not isinstance(options.get("input_data"), str | os.PathLike | None):
        raise DataError("a config holds only a path as input_data; give samples to the build")
    check_keywords(options, "config")
    return spell_out_config(onnx_path, options)


def spell_out_config(model: Source | None, options: Mapping[str, Any]) -> dict[str, Any]:
    return dict(json.loads(str(_Stage("build", options, model).ask("config"))))


def build(model: Source, output_dir: StrPath, **options: Unpack[flags.Build]) -> BuildResult:
    """Finds the fastest model within the budget, and writes it and its records to a folder.

    Without `input_data` nothing is quantized unless `precision` says so.
    CheckError says that a stated precision missed its budget, or compiling changed the answers.
    """
    stage = _Stage("build", options, model)
    name, source = ("build_parts", stage.parts) if any(stage.parts) else ("build", stage.models)
    made = stage.run(name, *source, os.fspath(output_dir), stage.job.options)
    result = BuildResult(made, Path(output_dir))
    if not result.passed:
        raise CheckError(result)
    return result


def check_output(output: StrPath, options: Mapping[str, Any]) -> None:
    _Stage("export", options, makes_model=True, output=output)


def export_pretrained(source: StrPath, output: StrPath, options: Mapping[str, Any]) -> Result:
    return _Stage("export", options).ask("export", os.fspath(source), os.fspath(output))


def system(**options: Unpack[flags.System]) -> Result:
    """Describes this machine, its ONNX Runtime and the providers at hand."""
    return _Stage("system", options).ask("system")
