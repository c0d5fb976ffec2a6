"""The keyword arguments of each stage: its command's flags, as `hone COMMAND --help` has them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, SupportsFloat, TypedDict

from ._datum import Pair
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
    generate_missing: bool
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


class Writing(TypedDict, total=False):
    overwrite: bool


class Timing(TypedDict, total=False):
    warmup: int
    iterations: int


class Limits(TypedDict, total=False):
    max_kl: float
    max_binary_kl: float
    max_embedding_error: float
    max_quantity_error: float
    max_rank_error: float
    max_changed: float
    output_kind: Mapping[str, str]
    min_cosine: float


class Budget(Limits, total=False):
    measure: Callable[[Pair], SupportsFloat]  # how much worse the candidate is; 0 if as good
    measure_limit: float  # for its mean over the samples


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
    list_ep: bool
    list_device: bool
    compact: bool


class Analyze(Sizes, Provider, Writing, total=False):
    in_process: bool
    no_information: bool
    device: str
    static: bool
    optim_config: StrPath
    check_optim: bool
    level: str


class Optimize(Running, Rewriting, Writing, total=False):
    check_optim: bool
    why: str
    no_verify: bool
    reference_ep: str
    samples: int


class Quantize(Running, Recipe, Budget, Writing, total=False):
    no_verify: bool
    reference_ep: str
    external_data: bool


class Extract(Common, Writing, total=False):
    external_data: bool


class Compile(Running, Budget, Writing, total=False):
    embed: bool
    format: str
    in_process: bool
    no_validate: bool
    reference_ep: str
    samples: int


class Compare(Running, Budget, Writing, total=False):
    reference_ep: str
    reference_device: str
    per_layer: bool
    samples: int


class Accuracy(Running, Writing, total=False):
    reference_ep: str
    reference_device: str
    labels: StrPath
    max_accuracy_drop: float
    samples: int


class PerfFolder(Running, Timing, total=False):
    bind: str
    duration: float
    loads: int
    batch_size: int | Sequence[int]
    levels: bool


class Perf(PerfFolder, Writing, total=False):
    save_levels: StrPath
    op_tracing: bool
    top_k: int
    trace: StrPath
    monitor: bool


class Runs(Running, total=False):
    samples: int
    iterations: int
    min_cosine: float
    bind: str


class Run(Runs, Writing, total=False):
    elements: bool
    top: int
    labels: StrPath


class RunFolder(Runs, total=False):
    each: Mapping[str, Sequence[str | int]]


class Report(Running, Timing, Budget, Writing, total=False):
    batch_size: int | Sequence[int]
    samples: int


class Config(Running, Rewriting, Recipe, Limits, total=False):
    goal: str
    time_limit: int
    no_quant: bool
    no_compile: bool
    max_optim_iterations: int
    embed: bool
    no_validate: bool


class Build(Config, Timing, Budget, Writing, total=False):
    in_process: bool
    rebuild: bool
    trust_config: bool
