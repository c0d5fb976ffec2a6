"""Runs the targets of tests/fuzz under libFuzzer, for `make fuzz`.

Each goes on from the inputs that earlier runs left in the build folder. Its first seeds are the
corpus, and what the tests already hold of its kind.
"""

import argparse
import os
import re
import subprocess
import sys

import onnx

from support import BUILD, ROOT

CORPUS = ROOT / "tests" / "fuzz" / "corpus"
TARGETS = sorted(path.stem for path in ROOT.glob("tests/fuzz/targets/*.c"))
LONGEST_INPUT = 6000


def models():
    from support import format_models, onnx_cases, rewriting

    yield from format_models.handmade()
    for case in rewriting.CASES:
        yield rewriting.build(case, int((case.words("OPSET") or [17])[0]))
    for case in onnx_cases.cases()[::3]:
        if case.path.stat().st_size < LONGEST_INPUT:
            yield onnx.load(case.path)


def as_text(model):
    for tensor in model.graph.initializer:  # Short numbers leave room for the graph.
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.raw_data) > 16:
            rounded = onnx.numpy_helper.to_array(tensor).round()
            tensor.CopyFrom(onnx.numpy_helper.from_array(rounded, tensor.name))
    return onnx.printer.to_text(model).encode()


def seeds(target):
    if target == "protobuf":
        yield from (model.SerializeToString() for model in models())
    elif target in ("text", "optimizer"):
        yield from map(as_text, list(models())[3:])
    elif target == "rule":
        for source in ROOT.glob("src/passes/*.c"):
            for pair in re.findall(rb'\.from = "(.*)",\s+\.to = "(.*)"', source.read_bytes()):
                yield b" -> ".join(pair)


def run(target, seconds):
    folder = BUILD / "inputs" / target
    if not folder.exists():
        folder.mkdir(parents=True)
        for index, seed in enumerate(s for s in seeds(target) if len(s) <= LONGEST_INPUT):
            (folder / f"seed-{index}").write_bytes(seed)
    command = [
        BUILD / "tests" / "fuzz" / f"fuzz_{target}",
        f"-max_total_time={seconds}",
        f"-max_len={LONGEST_INPUT}",
        f"-artifact_prefix={BUILD}/{target}-",
        "-timeout=20",
        folder,
        CORPUS / target,
    ]
    log = BUILD / f"{target}.log"
    with log.open("w") as stream:
        environment = os.environ | {"VIRTUAL_ENV": "", "HONE_ORT_LIB": ""}
        passed = subprocess.run(command, stderr=stream, env=environment).returncode == 0
    print(f"{target}: {'no fault' if passed else 'A FAULT'}; see {log}")
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=600, help="for each")
    arguments = parser.parse_args()
    outcomes = [run(target, arguments.seconds) for target in arguments.targets or TARGETS]
    sys.exit(not all(outcomes))
