"""What the tests of `hone build` share."""

from support import normal, parse, save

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
