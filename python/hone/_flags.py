"""The keyword arguments of each stage: its command's flags, as `hone COMMAND --help` has them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict

from ._library import StrPath
from ._samples import InputData

Names = str | Sequence[str]
Paths = StrPath | Sequence[StrPath]
Numbers = float | Sequence[float]


class Common(TypedDict, total=False):
    progress: Callable[[str, int, int], object]  # the task, steps done, and steps in all


class Sizes(Common, total=False):
    dim: Mapping[str, int]
    shape: Mapping[str, Sequence[int]]


class Inputs(Sizes, total=False):
    input_data: InputData
    seed: int
    color: str
    layout: str
    resize: int
    scale: Numbers
    mean: Numbers
    std: Numbers


class Provider(Common, total=False):
    ep: Names
    ep_options: Mapping[str, str | int]
    ep_library: Paths
    ort_lib: Paths
    timeout: int


class Running(Inputs, Provider, total=False):
    device: str
    threads: int


class Timing(TypedDict, total=False):
    warmup: int
    iterations: int


class Rewriting(TypedDict, total=False):
    level: str
    opset: int
    enable: Names
    disable: Names
    avoid_ops: Names
    rule: Names
    config: StrPath | Mapping[str, Any]
    external_data: bool


class Recipe(TypedDict, total=False):
    precision: str
    op_types: Names
    exclude_nodes: Names
    weight_type: str
    activation_type: str
    per_channel: bool
    symmetric: bool
    bias_correction: bool
    equalization: bool
    reduce_range: bool
    block_size: int
    samples: int
    labels: StrPath
    method: str
    percentile: float
    calibration_save: StrPath
    calibration_load: Paths
    min_cosine: float
    max_accuracy_drop: float
    no_optimize: bool


class Diff(Sizes, total=False):
    nodes: bool


class Inspect(Diff, total=False):
    shapes: bool
    check: bool
    text: bool


class System(Provider, total=False):
    in_process: bool


class Analyze(Sizes, System, total=False):
    device: str
    static: bool
    optim_config: StrPath
    check_optim: bool
    level: str


class Optimize(Running, Rewriting, total=False):
    check_optim: bool
    why: str
    no_verify: bool
    reference_ep: str
    samples: int


class Quantize(Running, Recipe, total=False):
    no_verify: bool
    reference_ep: str
    external_data: bool


class Extract(Common, total=False):
    external_data: bool


class Compile(Running, total=False):
    embed: bool
    format: str
    in_process: bool
    no_validate: bool
    min_cosine: float
    reference_ep: str
    samples: int


class Compare(Running, total=False):
    reference_ep: str
    min_cosine: float
    per_layer: bool
    samples: int


class Accuracy(Running, total=False):
    reference_ep: str
    labels: StrPath
    max_accuracy_drop: float
    samples: int


class PerfFolder(Running, Timing, total=False):
    bind: str
    duration: float
    loads: int
    batch_size: int | Sequence[int]
    levels: bool


class Perf(PerfFolder, total=False):
    save_levels: StrPath
    op_tracing: bool
    trace: StrPath
    monitor: bool


class Runs(Running, total=False):
    samples: int
    iterations: int
    min_cosine: float
    bind: str


class Run(Runs, total=False):
    elements: bool
    top: int
    labels: StrPath


class RunFolder(Runs, total=False):
    each: Mapping[str, Sequence[str | int]]


class Report(Running, Timing, total=False):
    batch_size: int | Sequence[int]
    min_cosine: float
    samples: int


class Config(Running, Rewriting, Recipe, total=False):
    goal: str
    time_limit: int
    no_quant: bool
    no_compile: bool
    max_optim_iterations: int
    embed: bool
    no_validate: bool


class Build(Config, Timing, total=False):
    in_process: bool
    rebuild: bool
