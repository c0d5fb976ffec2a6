"""Command lines of winml and WinMLRunner: each does its job, or is refused with the way to do it.

The plugin of the tests stands in for a GPU and an NPU.
"""

import csv
import json
import os
import re
import shlex
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image
from support import fixture_provider, hone, normal, operators, parse, save, session

PLUGIN = f"--ep-library {fixture_provider.LIBRARY}"
FIXTURE = f"--ep {fixture_provider.NAME} {PLUGIN}"
CPU = "CPUExecutionProvider"
NET = "g (float[N,64] x) => (float[N,32] y) { t = MatMul(x, w) r = Relu(t) y = MatMul(r, v) }"
RMS_NORM = """g (float[2,4] x) => (float[2,4] y) <float eps = {0.00001}> {
    s = Mul(x, x) m = ReduceMean<axes = [-1]>(s) e = Add(m, eps) r = Sqrt(e) n = Div(x, r)
    y = Mul(n, w) }"""
AFFINE = """g (float[1,2,3,3] x) => (float[1,2,3,3] y) {
    c = Conv(x, w) s = Mul(c, a) y = Add(s, b) }"""
PIXELS = np.random.default_rng(0).integers(0, 256, (2, 4, 3), np.uint8)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = parse(NET, w=normal(64, 64, scale=0.1), v=normal(64, 32, seed=1, scale=0.1))
    save(model, "m.onnx")
    x = normal(8, 64)
    np.savez("data", x=x, labels=session(model).run(None, {"x": x})[0].argmax(1))
    save(parse(RMS_NORM, w=normal(4)), "rms.onnx")
    save(parse(AFFINE, w=normal(2, 2, 1, 1), a=normal(2, 1, 1), b=normal(2, 1, 1)), "conv.onnx")
    save(parse("g (float[1,4] x) => (float[1,4] y) { y = Neg(x) }"), "neg.onnx")
    np.save("four", np.float32([[3, -7, 1e-8, np.inf], [0, 1, -2, 3]]))
    save(parse("g (float[1,3,2,4] x) => (float[1,3,2,4] y) { y = Abs(x) }"), "image.onnx")
    Path("flat.csv").write_text(",".join(map(str, range(-24, 0))))
    Path("images").mkdir()
    Image.fromarray(PIXELS).save("images/a.png")
    Image.fromarray(255 - PIXELS).save("images/b.png")
    Image.fromarray(PIXELS).save("photo", "PNG")
    Path("off.json").write_text('{"optim": null, "compile": null}')
    Path("rms.yaml").write_text("simplified-layer-norm-fusion: true")


class Ran:
    """A command line that has run, and what it left."""

    def __init__(self, line, status=0):
        done = hone(*shlex.split(line.replace(os.sep, "/")), status=status)
        self.out, self.err = done.stdout, done.stderr

    def __getitem__(self, path):
        """The part of the printed JSON at a path such as `rows.0.model`."""
        part = json.loads(self.out)
        for key in path.split("."):
            part = part[int(key) if isinstance(part, list) else key]
        return part

    def surveyed(self):
        return [(r["ep_type"].partition("Exec")[0], r["device_type"]) for r in self["results"]]


def types(path):
    """Those of the matrices of a model."""
    tensors = onnx.load(path).graph.initializer
    return {onnx.TensorProto.DataType.Name(t.data_type) for t in tensors if len(t.dims) > 1}


def table(pattern):
    (path,) = Path().glob(pattern)
    return list(csv.DictReader(path.read_text().splitlines()))


def saved(pattern="hone-outputs-*.csv"):
    return np.float32([row["value"] for row in table(pattern)])


def planes(pixels):
    return pixels.transpose(2, 0, 1).ravel()


OFF = "config m.onnx --ep qnn -c off.json --json"
STATIC = "analyze m.onnx --no-run-unknown-op"
QUANTIZE = "quantize -m m.onnx -o q.onnx --json"
PERF = "perf -m m.onnx --iterations 2 --warmup 1"
COMPARE = "eval -m neg.onnx --mode compare --reference neg.onnx -f json"
COMPILE = f"compile neg.onnx {FIXTURE} --output-dir out"
DYNAMIC = f"{QUANTIZE} -p dynamic"

WINML = {
    "sys --format json": lambda r: r["cpu.cores"] > 0,
    "sys -f text --no-color": lambda r: "Processor:" in r.out,
    "sys -f compact": lambda r: r.out.count("\n") == 1 and f"{CPU} runs" in r.out,
    "sys --list-ep": lambda r: CPU in r.out and "Processor" not in r.out,
    f"sys --list-device {FIXTURE}": lambda r: re.findall(r" (\wpu): ", r.out) == ["gpu", "cpu"],
    "sys --list-device --list-ep --format=JSON": lambda r: (
        r["providers.0.name"] == CPU and CPU in [d["provider"] for d in r["devices"]]
    ),
    "inspect -m m.onnx -f json -N": lambda r: r["inputs.0.name"] == "x",
    "inspect -m m.onnx --format table --no-hierarchy": lambda r: "MatMul" in r.out,
    "analyze -m m.onnx --ep auto -d auto -f json": lambda r: ("CPU", "CPU") in r.surveyed(),
    f"{STATIC} --execution-provider openvino --device all -f json": lambda r: (
        r.surveyed() == [("OpenVINO", device) for device in ("NPU", "GPU", "CPU")]
    ),
    f"{STATIC} --ep all --device all": lambda r: "OpenVINO NPU" in r.out and "CUDA" in r.out,
    f"analyze neg.onnx {FIXTURE} -d all -f json": lambda r: r.surveyed() == [("Fixture", "GPU")],
    f"{STATIC} -f json": lambda r: r["results.0.source.kind"] == "table",
    f"{STATIC} --run-unknown-op -f json": lambda r: r["results.0.source.kind"] == "runtime",
    f"{STATIC} --ep all -d npu --no-information": lambda r: (
        "QNN" in r.out and "Nodes" not in r.out and "Fusible" not in r.out
    ),
    f"{STATIC} --no-information --information": lambda r: "Fusible" in r.out,
    f"{STATIC} --check-optim": lambda r: "What would fire" in r.out,
    f"{STATIC} --check-optim --no-check-optim": lambda r: "What would fire" not in r.out,
    "analyze rms.onnx --output a.json --optim-config o.json": lambda _: (
        "fuse_rmsnorm" in Path("o.json").read_text() and "results" in Path("a.json").read_text()
    ),
    "optimize -l": lambda r: "gelu_fusion" in r.out,
    "optimize --list-rewrites": lambda r: re.search("gelu_singlegelu +gelu_fusion", r.out),
    "optimize -m m.onnx -d cpu -vv --overwrite": lambda r: "debug: " in r.err,
    "optimize -m m.onnx -q --no-overwrite": lambda r: not r.err and Path("m_opt.onnx").exists(),
    "optimize -m rms.onnx --enable-simplified-layer-norm-fusion": lambda _: (
        operators("rms_opt.onnx") == ["RMSNormalization"]
    ),
    "optimize -m rms.onnx -c rms.yaml": lambda _: operators("rms_opt.onnx") == ["RMSNormalization"],
    "optimize conv.onnx --level basic --enable-conv-channel-affine-folding": lambda _: (
        operators("conv_opt.onnx") == ["Conv"]
    ),
    "optimize conv.onnx --disable-conv-channel-affine-folding": lambda _: (
        operators("conv_opt.onnx") == ["Conv", "Mul", "Add"]
    ),
    "config --enable-bias-skip-layer-norm-fusion --disable-gelu3-singlegelu": lambda r: (
        r["optim"] == {"skip_layer_norm_fusion": True, "gelu_fusion": False}
    ),
    f"{QUANTIZE} -p int4": lambda _: "MatMulNBits" in operators("q.onnx"),
    f"{QUANTIZE} -p w4a32": lambda _: "MatMulNBits" in operators("q.onnx"),
    f"{QUANTIZE} -p FP16 -p fp16": lambda _: types("q.onnx") == {"FLOAT16"},
    f"{QUANTIZE} -p w16a16": lambda _: types("q.onnx") == {"INT16"},
    f"{QUANTIZE} -p w8a16 --method entropy": lambda r: (
        (r["recipe.activation_type"], r["recipe.method"]) == ("uint16", "entropy")
    ),
    f"{QUANTIZE} --weight-type uint8 --activation-type int8 --no-per-channel --symmetric": (
        lambda r: (
            types("q.onnx") == {"UINT8"}
            and (r["recipe.activation_type"], r["recipe.per_channel"], r["recipe.symmetric"])
            == ("int8", False, True)
        )
    ),
    f"{DYNAMIC} --weight-type int8 --reduce-range": lambda r: (
        types("q.onnx") == {"INT8"} and r["reduce_range"]
    ),
    f"{DYNAMIC} --weight-type uint8": lambda r: (
        types("q.onnx") == {"UINT8"} and r["comparison.cosine"] > 0.999
    ),
    "compile --list -d npu": lambda r: "qnn" in r.out and "nvtensorrtrtx" not in r.out,
    "compile --list -d gpu": lambda r: "nvtensorrtrtx" in r.out and "vitisai" not in r.out,
    "compile -m ./m.onnx --output-dir out -d cpu --compiler ort": lambda _: Path(
        "out/m_compiled.onnx"
    ).exists(),
    "compile -m m.onnx --output-dir out -o c.onnx --compiler ort_session": lambda _: (
        Path("c.onnx").exists() and not Path("out").exists()
    ),
    f"{COMPILE} --embed --no-validate --json": lambda r: (
        len([*Path("out").iterdir()]) == 1 and "cosine" not in r.out
    ),
    f"{COMPILE} --embed --no-embed --no-validate --validate --json": (
        lambda r: len([*Path("out").iterdir()]) == 2 and "cosine" in r.out
    ),
    "config -m m.onnx -d npu --ep qnn -p w8a16": lambda r: (
        (r["target.device"], r["quant.activation_type"]) == ("npu", "uint16")
    ),
    "config --ep nv_tensorrt_rtx": lambda r: r["target.provider"] == "nvtensorrtrtx",
    "config --no-quantize --no-trust-remote-code": lambda r: r["quant"] is None,
    "config --no-quant --quant": lambda r: r["quant.mode"] == "auto",
    "config --no-quant --quantize": lambda r: r["quant.mode"] == "auto",
    OFF: lambda r: r["optim"] is None and r["compile"] is None,
    f"{OFF} --compile --optimize": lambda r: r["optim"] is not None and r["compile"],
    "config -c rms.yaml": lambda r: r["optim"] == {"fuse_rmsnorm": True},
    "config --no-analyze": lambda r: r["max_optim_iterations"] == 1,
    "config --max-optim-iterations 0": lambda r: r["max_optim_iterations"] == 1,
    "build -m neg.onnx --output-dir out -p fp32 --analyze --export-type generic --no-use-cache "
    "--no-rebuild --allow-unsupported-nodes --iterations 2": lambda _: (
        operators("out/model.onnx") == ["Neg"]
    ),
    f"{PERF} -f json --batch-size 3 --memory": lambda r: (
        r["inputs.x"] == "float[3,64]" and r["peak_memory_bytes"] > 0
    ),
    f"{PERF} --op-tracing basic": lambda r: "under the profiler" in r.out,
    f"{PERF} --op-tracing basic --top-k 1": lambda r: re.search(r"Node +Op.*\n.*\n +\d+ ", r.out),
    "perf --op-tracing m.onnx --iterations 1": lambda r: "under the profiler" in r.out,
    f"{PERF} --monitor -f json": lambda r: '"monitor"' in r.out,
    f"{PERF} --monitor --no-monitor -f json": lambda r: '"monitor"' not in r.out,
    f"{PERF} -d auto": lambda r: "--device auto is the CPU" in r.err,
    f"{PERF} -f json --runtime winml -p auto --skip-build --no-quantize --no-quant --no-optimize "
    "--no-analyze --no-compile --no-rebuild --no-use-cache": lambda r: r["model.path"] == "m.onnx",
    f"{COMPARE} --reference-device cpu {FIXTURE}": lambda r: (
        (r["provider"], r["reference_provider"]) == (fixture_provider.NAME, CPU)
    ),
    f"{COMPARE} -d cpu --reference-device gpu {PLUGIN}": lambda r: (
        r["provider"] == CPU != r["reference_provider"] and r["reference_device"] == "gpu"
    ),
    f"{COMPARE} {FIXTURE} --reference-ep {fixture_provider.NAME} --reference-device cpu": (
        lambda r: (r["reference_provider"], r["reference_device"]) == (fixture_provider.NAME, "cpu")
    ),
    "eval -m m.onnx --mode onnx --input-data data.npz --samples 5 --no-shuffle --no-streaming": (
        lambda r: "100.0" in r.out and "5 " in r.out
    ),
    "run -m neg.onnx -f four.npy --format json": lambda r: r["samples.0.outputs.0.first.1"] == 7,
}

NEG = "-model neg.onnx -CPU -Input four.npy"
IMAGE = "-model image.onnx -CPU -SaveTensorData First"

WINMLRUNNER = {
    "-version": lambda r: r.out == hone("--version").stdout,
    "/?": lambda r: "-SaveTensorData" in r.out,
    f"{NEG} -CreateDeviceInWinML -Tensor Identity": lambda r: "2 samples of four.npy" in r.out,
    f"{NEG} -TopK 2": lambda r: "y: [1] 7, [2] -1e-08\n" in r.out and "y: [2] 2, [0] -0\n" in r.out,
    f"{NEG} -topk 1 -perf -iterations 2": lambda r: "y: [1] 7\n" in r.out and "Evaluate" in r.out,
    f"{NEG} -perf -iterations 2": lambda r: "p99_ms" not in r.out and "hone-perf" in r.err,
    f"{NEG} -Perf all -iterations 2": lambda r: re.search(r"iterations +2\n(.*\n)* +p99_ms", r.out),
    f"{NEG} -perf -iterations 2 -Terse": lambda r: not r.err and "PASSED" in r.out,
    f"{NEG} -DebugEvaluate": lambda r: "debug: " in r.err,
    f"{NEG} -PerfOutput -perf -iterations 2": lambda _: (
        table("hone-perf-*")[0]["iterations"] == "2"
    ),
    f"{NEG} -perf -iterations 1 -BaseOutputPath out -PerfOutput p.csv": lambda _: (
        table("out/p.csv")[0]["result"] == "PASSED"
    ),
    f"{NEG} -SaveTensorData First -iterations 3": lambda _: np.array_equal(
        saved(), -np.load("four.npy").ravel()
    ),
    f"{NEG} -SaveTensorData All -iterations 2 -BaseOutputPath a -PerIterationPath b": lambda r: (
        [(row["sample"], row["iteration"]) for row in table("a/b/*.csv")[::4]]
        == [("0", "1"), ("0", "2"), ("1", "1"), ("1", "2")]
        and "2 samples" in r.out
    ),
    f"{NEG} -SaveTensorData first out -perf -iterations 1": lambda _: saved("out/*.csv")[1] == 7,
    f"{IMAGE} -Input flat.csv": lambda _: np.array_equal(saved(), range(24, 0, -1)),
    f"{IMAGE} -Input images/a.png": lambda r: (
        np.array_equal(saved(), planes(PIXELS)) and "as RGB" in r.err
    ),
    f"{IMAGE} -Input photo -RGB": lambda _: np.array_equal(saved(), planes(PIXELS)),
    f"{IMAGE} -Input images/a.png -BGR": lambda r: (
        np.array_equal(saved(), planes(PIXELS[..., ::-1])) and "warning" not in r.err
    ),
    f"{IMAGE} -Input images/a.png -Tensor Normalize 255 0.1,0.2,0.3 2,4,8": lambda _: np.allclose(
        saved(), abs(planes((PIXELS / 255 - [0.1, 0.2, 0.3]) / [2, 4, 8])), atol=1e-6
    ),
    f"{IMAGE} -InputImageFolder images -TopK 1": lambda r: (
        np.array_equal(saved(), [*planes(PIXELS), *planes(255 - PIXELS)]) and "y of b.png" in r.out
    ),
}


@pytest.mark.parametrize(
    ("line", "effect"),
    [
        pytest.param(line, effect, id=line.replace(PLUGIN, "PLUGIN"))
        for line, effect in (WINML | WINMLRUNNER).items()
    ],
)
def test_it_does_its_job(line, effect):
    ran = Ran(line)
    assert effect(ran), ran.out + ran.err


DATA = "--input-data"
EXPORT = "hone.export()"
SIZES = "--shape-config s.json, --input-specs s.json"
STAGES = (
    "--precision int8, -p fp16, --quant, --quantize, --optimize, --analyze, --compile, "
    "--max-optim-iterations 2, --rebuild, --no-skip-build"
)

# The commands, the flags with which each is tried in turn, and the way out that is named.
REFUSED = [
    ("eval", "--dataset-script s.py", "runs no code"),
    ("eval", "--shuffle, --streaming", "drop it"),
    ("export", "--dynamic-axes d.json, --batch-size 1", "--dim"),
    ("export", "--no-dynamo, --hierarchy, --with-report, --torch-module X", "drop it"),
    ("eval", "--label-mapping l.json", "--labels"),
    ("eval run", "--schema", "hone inspect"),
    ("eval", "--runtime pytorch", EXPORT),
    ("inspect config", "--model-type bert, --model-class Bert", EXPORT),
    ("inspect", "-H, --hierarchy", "--nodes"),
    ("inspect", "--list-tasks", "--task"),
    ("config", "--library timm", EXPORT),
    ("config perf", "--module BertAttention", "hone extract"),
    ("build perf", "--submodel encoder", EXPORT),
    ("build", "--export-type optimized", EXPORT),
    ("build config eval", "--trust-remote-code", EXPORT),
    ("build config eval perf", SIZES, "--dim"),
    ("build config eval perf", "--export-config e.json", EXPORT),
    ("build eval perf", "--use-cache", "-o DIR"),
    ("build eval perf", "--no-allow-unsupported-nodes", "hone analyze"),
    ("compile perf", "--ep openvino@pypi", "--ep-library"),
    ("optimize", "--ep auto", "--device"),
    ("analyze quantize compile eval perf", "-c off.json, --config off.json", "hone build -c"),
    ("optimize build", "-c c.toml", "JSON or YAML"),
    ("analyze", "--save-node partial", "hone extract"),
    ("analyze", "--debug", "-o FILE"),
    ("sys analyze", "--format xml", "text and json"),
    (
        "optimize",
        "--enable-untie-constant-batched-matmul, --enable-matmuladd-conv2d4d, "
        "--enable-matmuladd-conv2d3d, --enable-matmuladd-conv2d2d, --enable-highdimRTR-lowdimRTR",
        "--rule",
    ),
    ("optimize", "--enable-attention-expandedattention", "--avoid-ops Attention"),
    ("optimize", "--enable-matmuladd-reshapegemm", "matmul_add_fusion"),
    ("quantize build config", "--precision w4a16", "with --precision fp16, then"),
    ("quantize build", "-p w4a8, -p w16a8", "the nearest are"),
    ("quantize", "--no-reduce-range", "by itself"),
    ("compile", "--compiler qairt, --qnn-sdk-root sdk", "backend_path"),
    ("eval perf", STAGES, "hone build"),
    (
        "perf",
        "--runtime winml-genai, --device config, --prompt hello, --prompt-file p.txt, "
        "--apply-template, --no-apply-template, --max-new-tokens 8, --compile-timeout 9",
        "decoder",
    ),
    ("perf", "--op-tracing detail", "--trace"),
    ("perf", "--top-k 3", "--op-tracing"),
    ("perf", "--no-memory", "always"),
    ("perf", "--compare-devices cpu", "--ep"),
    ("run", "--text hello, -I a=b, --input a=b, -P a=b, --param a=b", DATA),
    ("run", "--connect, --host h, --port 1", "no server"),
    ("-model", "-GPUAdapterName radeon, -gpuadapterindex 1", "device_id"),
    ("-model", "-CreateDeviceOnClient", "always creates"),
    ("-model", "-ConcurrentLoad, -NumThreads 2, -ThreadInterval 5", "one model at a time"),
    ("-model", "-GarbageDataMaxValue 9", "-Input"),
    ("-model", "-SavePerIterationPerf", "-perf all"),
    ("-model", "-LogCPUFallback", "hone analyze"),
    ("-model", "-WaitForDebugger", "gdb"),
    ("-model", "-SaveTensorData Last", "First or All"),
    ("-model", "-Tensor Normalize 255", "means and deviations"),
    ("-model", "-AutoScale Cubic", "-Input"),
    ("-model", "-PerIterationPath out", "-SaveTensorData"),
]


def refusal(line):
    before = sorted(Path().iterdir())
    ran = Ran(line, status=2)
    assert not ran.out and sorted(Path().iterdir()) == before
    return ran.err


@pytest.mark.parametrize(("commands", "flags", "way"), REFUSED)
def test_it_is_refused_with_its_name_and_the_way(commands, flags, way):
    for command in commands.split():
        for flag in flags.split(", "):
            message = refusal(f"{command} {'m.onnx' * (command != 'sys')} {flag}")
            assert flag.split()[0] in message and way in message


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("catalog --task fill-mask", "catalog: .*hone analyze"),
        ("serve -m m.onnx", "serve: .*hone run"),
        ("-vv inspect m.onnx", "-vv: .*after the command"),
        ("--debug inspect m.onnx", "--debug: give -v"),
        ("--no-color sys", "--no-color: .*after the command"),
        ("inspect -m org/name", "org/name.*hone export"),
        (
            "quantize m.onnx --precision int4 --precision fp16",
            "second --precision fp16: .*one pass",
        ),
        ("quantize m.onnx -p int4 -p=fp16", "second -p fp16: .*begin with fp16"),
        ("quantize m.onnx -p dynamic --weight-type int16", "--weight-type is int8 or uint8"),
        ("quantize m.onnx -p int8 --weight-type int16", "--weight-type is int8 or uint8"),
        ("build m.onnx --weight-type uint8", "--weight-type serves one precision"),
        ("compile -m m.onnx -m neg.onnx --output-dir out", "second -m neg.onnx: .*each by itself"),
        ("eval -m image=m.onnx -m text=neg.onnx", "second -m text=neg.onnx: .*their folder"),
        ("eval neg.onnx --reference-ep cuda --reference-device npu", "reference: .*not npu"),
        ("analyze m.onnx -d all -d npu", "all and as npu"),
        ("build m.onnx --quant=false", "--quant takes no value"),
        (f"{NEG} -InputImageFolder images", "either -Input FILE or -InputImageFolder"),
    ],
)
def test_other_refusals(line, words):
    assert re.search(words, refusal(line))


@pytest.mark.parametrize(
    "line",
    [
        "analyze m.onnx --output old.json",
        "analyze m.onnx --optim-config old.json",
        "config m.onnx -o old.json",
        "optimize m.onnx -o old.onnx",
        "quantize m.onnx -p dynamic -o old.onnx",
        "compile m.onnx --embed -o old.onnx",
        "eval m.onnx --reference m.onnx -o old.json",
        "perf m.onnx --iterations 1 -o old.json",
        "run m.onnx -o old.npz",
    ],
)
def test_no_overwrite_keeps_even_a_named_file(line):
    old = Path(line.split()[-1])
    old.write_text("mine")
    assert old.name in refusal(f"{line} --no-overwrite") and old.read_text() == "mine"
    Ran(f"{line} --overwrite")
    assert old.read_bytes() != b"mine"


@pytest.mark.parametrize("size", [(12, 10), (3, 7), (1, 1)])
@pytest.mark.parametrize("mode", ["Nearest", "Linear", "Cubic", "Fant"])
def test_autoscale_stretches_with_its_filter(mode, size):
    width, height = size
    pixels = np.random.default_rng(1).choice(np.uint8([0, 90, 255]), (height, width, 3))
    image = Image.fromarray(pixels)
    image.save("other.png")
    Ran(f"{IMAGE} -Input other.png -AutoScale {mode}")
    filters = {"Nearest": Image.NEAREST, "Linear": Image.BILINEAR, "Cubic": Image.BICUBIC}
    if mode == "Fant":
        expected = pixels.repeat(2, 0).repeat(4, 1).reshape(2, height, 4, width, 3).mean((1, 3))
    else:
        across = image.resize((4, height), filters[mode])  # first, as each step is clamped
        expected = np.asarray(across.resize((4, 2), filters[mode]))
    np.testing.assert_allclose(saved(), planes(expected), atol=1)


@pytest.mark.posix("file modes")
def test_saved_outputs_are_as_private_as_the_samples():
    Path("four.npy").chmod(0o600)
    Ran("run neg.onnx -f four.npy -o y.npz")
    Ran(f"{NEG} -SaveTensorData First")
    assert [path.stat().st_mode & 0o777 for path in (Path("y.npz"), *Path().glob("hone-*"))] == [
        0o600
    ] * 2


def test_two_passes_work_as_the_refusal_says():
    Ran("quantize m.onnx --precision fp16 -o half.onnx")
    assert Ran("quantize half.onnx --precision int4 -o q.onnx --json")["comparison.cosine"] > 0.99
    assert types("q.onnx") == {"UINT8", "FLOAT16"} and "MatMulNBits" in operators("q.onnx")


LEFT_TO_THE_RUNTIME = """bias-dropout-fusion bias-softmax-fusion conv-add-activation-fusion
    dynamic-quantize-matmul-fusion gather-to-slice-fusion gemm-activation-fusion gemm-sum-fusion
    matmul-activation-fusion nchwc-transformer nhwc-transformer"""
MADE_HERE = """slice-elimination expand-elimination unsqueeze-elimination pad-fusion
    gather-slice-to-split-fusion not-where-fusion gemm-transpose-fusion clamp-constant-values
    remove-isnan-in-attention-mask transpose-optimizer gelu-fusion fast-gelu-fusion bias-gelu-fusion
    quick-gelu-fusion gelu-approximation conv-add-fusion conv-bn-fusion conv-mul-fusion
    conv-activation-fusion attention-fusion concat-slice-elimination double-qdq-pairs-remover
    constant-folding matmul-add-fusion matmul-transpose-fusion matmul-scale-fusion matmul-bn-fusion
    layer-norm-fusion skip-layer-norm-fusion simplified-layer-norm-fusion embed-layer-norm-fusion
    bias-skip-layer-norm-fusion fuse-rmsnorm static-split-to-slice conv-channel-affine-folding
    exp-positive-scale-folding gelu-singlegelu gelu1-singlegelu gelu2-singlegelu gelu3-singlegelu
    gelu4-singlegelu layernormalization-singlelayernorm layernormpow-singlelayernorm
    layernormmul-singlelayernorm conv-add-batch-normalization-folding
    add-conv-batch-normalization-folding"""


@pytest.mark.parametrize("switch", ["enable", "disable"])
def test_each_capability_is_switched_or_said_to_be_the_runtimes(switch):
    for name in MADE_HERE.split():
        assert set(Ran(f"config --{switch}-{name}")["optim"].values()) == {switch == "enable"}
    names = LEFT_TO_THE_RUNTIME.split()
    ran = Ran("optimize m.onnx " + " ".join(f"--{switch}-{name}" for name in names))
    told = re.findall(r"warning: (\w+) is left to ONNX Runtime", ran.err)
    assert told == [name.replace("-", "_") for name in names]


def test_a_build_records_unsigned_dynamic_weights():
    Ran("build m.onnx -o a -p dynamic --weight-type uint8 --input-data data.npz --iterations 2")
    Ran("build m.onnx -o b -c a/build_config.json --iterations 2")
    assert types("a/model.onnx") == types("b/model.onnx") == {"UINT8"}


def test_unsigned_dynamic_weights_of_a_tied_table():
    text = """g (int64[N] x) => (float[N,96] y) {
        e = Gather(table, x) t = Transpose(table) y = MatMul(e, t) }"""
    model = parse(text, table=normal(96, 64))
    save(model, "tied.onnx")
    Ran("quantize tied.onnx -p dynamic --weight-type uint8 -o q.onnx")
    x = {"x": np.arange(96)}
    (want,), (got,) = session(model).run(None, x), session("q.onnx", True).run(None, x)
    assert types("q.onnx") >= {"UINT8"} and "INT8" not in types("q.onnx")
    assert np.linalg.norm(got - want) < 0.02 * np.linalg.norm(want)


def test_saved_outputs_keep_their_digits_and_names_stay_text():
    text = """g (float[1] x) => (int64[1] n, double[1] d, string[1] s, float[1] f) {
        n = Identity(big) d = Identity(third) s = Identity(words) f = Cast<to = 1>(d) }"""
    model = parse(
        text, big=np.int64([2**60 + 1]), third=np.float64([1 / 3]), words=np.array(["=1"])
    )
    model.graph.output[0].name = model.graph.node[0].output[0] = "@n,"
    save(model, "kinds.onnx")
    Ran("-model kinds.onnx -CPU -SaveTensorData First")
    assert [(row["output"], row["value"]) for row in table("hone-outputs-*")] == [
        ("'@n,", str(2**60 + 1)),
        ("d", "0.333333333333"),
        ("s", "'=1"),
        ("f", "0.33333334"),
    ]
