"""What the tests of `hone build` share."""

import json
import subprocess

from support import BUILD, normal, parse, save
from support.processes import pause

TIMING = ("--iterations", 6, "--warmup", 0, "--threads", 1)
QUICK = (*TIMING, "--samples", 2)
LINEAR = "g (float[N,64] x) => (float[N,16] y) { h = MatMul(x, w) y = Identity(h) }"
RECORDS = {
    "model.onnx",
    "build_config.json",
    "build_manifest.json",
    "analyze_result.json",
    "report.html",
}


def linear(folder, seed=0):
    return save(parse(LINEAR, w=normal(64, 16, seed=seed)), folder / "net.onnx")


def names(folder):
    return {path.name for path in folder.iterdir()}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def build_out_of_time(source, last_words, *flags):
    """The manifest of a build in `out` whose time is up once it has said `last_words`."""
    out = source.parent / "out"
    words = [BUILD / "hone", "build", source, "-o", out, "--time-limit=1", "-v", *flags]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if last_words in line)
        pause(process, 1)  # so that the time passes on any machine
        process.communicate()
    assert process.returncode == 0
    return json.loads((out / "build_manifest.json").read_text())
