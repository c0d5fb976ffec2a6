"""`hone quantize` around its quantizers: flags, cleanup, samples and the summary."""

import os
import subprocess

import numpy as np
import onnx
import pytest
from support import BUILD, hone, hone_json, normal, parse, save, session

NETWORK = """g (float[N,8,6,6] x) => (float[N,16] y) {
    [conv] c = Conv(x, w)
    [norm] n = BatchNormalization(c, gain, shift, shift, gain)
    r = Relu(n)
    f = Flatten(r)
    [hidden] p = MatMul(f, v)
    h = Add(p, bias)
    t = Tanh(h)
    [head] y = MatMul(t, u)
}"""


def network(text=NETWORK):
    weights = {"w": normal(8, 8, 3, 3, scale=0.1), "v": normal(128, 64, scale=0.05)}
    vectors = {"gain": np.abs(normal(8)) + 1, "shift": normal(8, seed=1), "bias": normal(64)}
    return parse(text, u=normal(64, 16), **weights, **vectors)


@pytest.fixture
def folder(tmp_path):
    save(network(), tmp_path / "m.onnx")
    np.savez(tmp_path / "data.npz", x=normal(16, 8, 6, 6))
    return tmp_path


def quantize(folder, flags):
    return hone_json("quantize", "m.onnx", "--threads", 1, *flags.split(), cwd=folder)


def written(folder):
    return onnx.load(folder / "m_qdq.onnx")


def test_the_default_is_int8_on_a_clean_graph(folder):
    done = hone("quantize", "m.onnx", "--input-data", "data.npz", "--min-cosine", 0.99, cwd=folder)
    assert "warning" not in done.stderr and max(map(len, done.stdout.splitlines())) <= 80
    text = " ".join(done.stdout.split())
    assert all(words in text for words in ("int8 for CPU", "12 samples", "4 samples kept"))
    operators = {node.op_type for node in written(folder).graph.node}
    assert "QuantizeLinear" in operators and "BatchNormalization" not in operators


@pytest.mark.parametrize(
    ("flags", "calibrating", "judging", "warning"),
    [
        ("--input-data data.npz --no-verify", 16, None, None),
        ("--input-data data.npz --samples 2", 1, 1, None),
        ("--input-data data.npz --samples 1", 1, 1, "both calibrates and judges"),
        ("--samples 11", 9, 2, "random inputs"),
        ("--precision dynamic --input-data data.npz --no-equalization --no-gptq", 12, 4, None),
    ],
)
def test_how_samples_are_shared(folder, flags, calibrating, judging, warning):
    found = quantize(folder, flags + " --log-file log")
    assert found.get("calibration", {}).get("samples") == calibrating
    assert found.get("comparison", {}).get("samples") == judging
    log = (folder / "log").read_text()
    assert warning in log if warning else "calibrate:" not in log


def test_saved_statistics_merge_and_serve_another_recipe(folder):
    x = np.load(folder / "data.npz")["x"]
    for name, part in (("a", x[:5]), ("b", x[5:])):
        np.savez(folder / f"{name}.npz", x=part)
        saving = f"--input-data {name}.npz --calibration-save {name}.json --exclude-nodes head"
        quantize(folder, saving + " --no-verify")
    recipe = "--method percentile --no-bias-correction --no-equalization --no-verify"
    quantize(folder, f"--input-data data.npz {recipe}")
    direct = written(folder)
    words = f"quantize --calibration-load a.json b.json m.onnx {recipe}".split()
    assert hone_json(*words, cwd=folder)["calibration"]["samples"] == 16
    assert written(folder) == direct
    assert "would overwrite" in hone(*words, "-o", "a.json", cwd=folder, status=2).stderr


def test_flags_change_only_what_they_name(folder):
    usual = quantize(folder, "--no-verify")["recipe"]
    flags = "--no-verify --per-channel --no-per-channel --symmetric --percentile 99.5"
    changes = {"per_channel": False, "symmetric": True, "method": "percentile", "percentile": 99.5}
    assert quantize(folder, flags)["recipe"] == usual | changes
    assert quantize(folder, "--no-verify --activation-type uint16")["precision"] == "w8a16"


def test_another_provider_sets_defaults_and_is_checked_on_the_cpu(folder):
    done = hone("quantize", "m.onnx", "--device", "npu", "--input-data", "data.npz", cwd=folder)
    assert "the CPU, not on QNNExecutionProvider" in done.stdout
    found = quantize(folder, "--ep TensorRT --input-data data.npz")
    assert found["recipe"]["symmetric"] and found["comparison"]["cosine"] > 0.99


@pytest.mark.parametrize(("named", "names"), [(True, "conv,hidden"), (False, "c,p")])
def test_excluded_nodes_outlast_the_cleanup(folder, named, names):
    unnamed = NETWORK.replace("[conv]", "").replace("[hidden]", "")
    model = network((NETWORK if named else unnamed).replace("y) {", "y, float[N,64] h) {"))
    save(model, folder / "m.onnx")
    found = quantize(folder, f"--precision dynamic --no-verify --exclude-nodes {names}")
    assert [layer["node"] for layer in found["quantized"]] == ["head"]
    folded = all(node.op_type != "BatchNormalization" for node in written(folder).graph.node)
    assert folded == named
    x = {"x": normal(2, 8, 6, 6)}
    want, got = (session(m).run(["h"], x)[0] for m in (model, written(folder)))
    assert np.allclose(got, want, atol=1e-5)


@pytest.mark.parametrize("precision", ["int8", "dynamic", "fp16", "int4"])
def test_nothing_to_quantize(tmp_path, precision):
    source = save(parse("g (int64[4] x) => (int64[4] y) { y = Neg(x) }"), tmp_path / "m.onnx")
    assert (
        "nothing to quantize" in hone("quantize", source, "--precision", precision, status=1).stdout
    )
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("quantize --precision dynamic --method entropy", "--method is for int8"),
        ("quantize --precision fp16 --no-per-channel", "--per-channel is for"),
        ("quantize --precision int4 --reduce-range", "nothing else saturates"),
        ("quantize --block-size 64", "--block-size is for int4 and w8, not int8"),
        ("quantize --precision w8 --gptq", "--gptq is for dynamic and int4, not w8"),
        ("quantize --precision int4 --gptq", "--gptq needs samples"),
        ("quantize --precision dynamic --activation-scale fixed", "fixed needs samples"),
        ("quantize --precision dynamic --float-channels --no-equalization", "drop one"),
        ("quantize --precision int4 --wide-nodes haed", "--wide-nodes: the model has no node"),
        ("quantize --precision int4 --block-size 48", "not 48"),
        ("quantize --precision int8 --weight-type int16", "is int8 or uint8, not int16"),
        ("quantize --method minmax --percentile 99", "is for --method percentile"),
        ("quantize --max-accuracy-drop 1%", "without a percent sign"),
        ("quantize --no-symetric", "did you mean --no-symmetric?"),
        ("quantize --no-verfy", "did you mean --no-verify?"),
        ("quantize --no-block-size", "see 'hone quantize --help'"),
        ("quantize --precision fp16 --op-types Conv,Gem", "no operator 'Gem'"),
        ("quantize --ep cuda --device npu", "runs on --device gpu"),
        ("quantize --min-cosine 0.9 --samples 1", "at least 2"),
        ("quantize --calibration-save m.onnx", "would overwrite an input, the model"),
        ("quantize --calibration-save q -o q", "both name"),
        ("quantize --calibration-load absent.json", "absent.json"),
        ("build --no-quant --exclude-nodes head", "is for a quantized model"),
        ("build --symmetric", "--symmetric is for"),
        ("build --ep qnn --no-optimize", "--no-compile"),
    ],
)
def test_flags_that_do_not_fit(folder, words, cause):
    assert cause in hone(*words.split(), "-m", "m.onnx", cwd=folder, status=2).stderr
    assert len(list(folder.iterdir())) == 2


@pytest.mark.posix("a pseudo-terminal")
def test_a_progress_bar_shows_on_a_terminal_only(folder):
    import pty

    words = ["quantize", "m.onnx", "--input-data", "data.npz", "--min-cosine", "0.99"]
    assert "calibrating" not in hone(*words, cwd=folder).stderr
    reader, terminal = pty.openpty()
    environment = {**os.environ, "NO_COLOR": "", "TERM": "xterm"}
    streams = {"stdout": subprocess.DEVNULL, "stderr": terminal}
    subprocess.run([BUILD / "hone", *words], cwd=folder, env=environment, check=True, **streams)
    os.close(terminal)
    shown = b""
    while b"wrote" not in shown:
        shown += os.read(reader, 4096)
    os.close(reader)
    assert b"calibrating [###############               ] 6/12" in shown
    assert shown.rpartition(b"\r\x1b[K")[2].startswith(b"wrote")
