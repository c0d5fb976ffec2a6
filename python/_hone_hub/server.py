"""Answers the library's questions, one at a time, until it hangs up."""

import os
import signal
import sys
import traceback
import warnings

from . import channel
from .channel import Message, Tensors
from .errors import Problem, Unreachable, cause
from .export import cache
from .samples import Samples

_INTERNAL = 8


class _Server:
    samples: Samples

    def answer(self, request: Message, tensors: Tensors) -> tuple[Message, Tensors]:
        match request["ask"]:
            case "find":
                return cache.find(request), {}
            case "open":
                self.samples = Samples(request)
                return self.samples.open(), {}
            case "sample":
                return {}, self.samples.tensors(request["index"])
            case "grade":
                return {"grade": self.samples.grade(request["index"], tensors)}, {}
            case "score":
                return self.samples.score(request["model"], request["reference"]), {}
            case "whole":
                return self.samples.judge_whole(request), {}
        raise Problem("the program and the Python package must be of one version")


def _failure(problem: Exception) -> Message:
    if isinstance(problem, Problem):
        return {"error": str(problem), "status": problem.status or _INTERNAL}
    for line in traceback.format_exc().splitlines():
        channel.send({"message": line, "level": 0})
    if isinstance(problem, OSError):
        return {"error": cause(problem), "status": Unreachable.status}
    words = f"{type(problem).__name__} in Python: {cause(problem)}; -v shows where"
    return {"error": words, "status": _INTERNAL}


def _serve() -> None:
    server = _Server()
    while True:
        try:
            request, tensors = channel.receive()
        except (EOFError, OSError):
            return
        try:
            answer, tensors = server.answer(request, tensors)
            channel.send({"answer": answer}, tensors)
        except Exception as problem:
            channel.send(_failure(problem))


def main() -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the library ends this process itself
    # Exiting removes temporary files. Windows has no signal with which to ask for that.
    signal.signal(signal.SIGINT if os.name == "nt" else signal.SIGTERM, lambda *_: sys.exit())
    channel.connect()
    try:
        _serve()
    except SystemExit:
        os._exit(0)  # unloading the packages would take a second
