"""Loading a result as its users would, and timing several in turns."""

import random
import statistics
import time
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import onnxruntime as ort
from subjects import KERNELS_LIBRARY, KERNELS_MODEL, NCNN_MODEL

FEWEST_ROUNDS, TURN_SECONDS = 2, 0.04
SPIN_SECONDS = 0.05  # several times what GNU OpenMP's threads take to fall asleep
Key = TypeVar("Key", bound=Hashable)


class OpenVino:
    """With the one method of ONNX Runtime's session that is needed here."""

    def __init__(self, model: Path, threads: int) -> None:
        import openvino

        settings = {
            "INFERENCE_NUM_THREADS": threads,
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",  # or it takes bfloat16 where there is that
            "ENABLE_CPU_PINNING": False,  # or it pins the thread that times the others
        }
        self.request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()

    def run(self, _: None, feed: dict[str, Any]) -> list[Any]:
        return list(self.request.infer(feed, share_inputs=True).to_tuple())


class Ncnn:
    """Likewise, for a model with one input and one output. It keeps its default options."""

    def __init__(self, model: Path, threads: int) -> None:
        import ncnn

        self.matrix, self.net = ncnn.Mat, ncnn.Net()
        self.net.opt.num_threads = threads  # before loading, which packs the weights for them
        if self.net.load_param(str(model)) or self.net.load_model(str(model.with_suffix(".bin"))):
            raise RuntimeError(f"ncnn cannot load {model.name}")

    def run(self, _: None, feed: dict[str, Any]) -> list[Any]:
        (batch,) = feed.values()
        with self.net.create_extractor() as extractor:
            extractor.input("in0", self.matrix(batch, batch_index=0).clone())
            status, output = extractor.extract("out0")
            if status:
                raise RuntimeError(f"ncnn returns {status}")
            return [output.numpy(batch_index=0).copy()]


def settle(model: Path) -> None:
    """Waits for ncnn's threads, which spin after a run. Forbidding that would slow it down."""
    if model.name == NCNN_MODEL:
        time.sleep(SPIN_SECONDS)


def open_session(model: Path | bytes, threads: int, library: Path | None = None) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or it slows the next
    if library:
        options.register_custom_ops_library(str(library))
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def load(model: Path, threads: int) -> Any:
    if model.suffix == ".xml":
        return OpenVino(model, threads)
    if model.name == NCNN_MODEL:
        return Ncnn(model, threads)
    library = model.with_name(KERNELS_LIBRARY) if model.name == KERNELS_MODEL else None
    return open_session(model, threads, library)


def turn(run: Callable[[], object]) -> float:
    """The median run of a turn. The first finds the caches cold, and counts only if it is long."""
    times: list[float] = []
    while sum(times) < TURN_SECONDS * (2 if len(times) == 1 else 1):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times)


def take_turns(
    runs: Mapping[Key, Callable[[], object]],
    seconds: float,
    after_turn: Callable[[Key], None] = lambda _: None,
) -> list[dict[Key, float]]:
    """Rounds of one turn each, in random order."""
    order, start = list(runs), time.perf_counter()
    rounds: list[dict[Key, float]] = []
    while len(rounds) < FEWEST_ROUNDS or time.perf_counter() - start < seconds:
        random.shuffle(order)
        rounds.append({})
        for key in order:
            rounds[-1][key] = turn(runs[key])
            after_turn(key)
    return rounds
