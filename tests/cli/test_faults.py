"""What goes wrong around the program: its runtime, its input and its disk."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from support import BUILD, fixture_provider, hone, normal, parse, save

ENDLESS = """g (float[2] x) => (float[2] y) {
    on = Constant <value = bool {1}> ()
    same = Identity (x)
    y = Loop ("", on, same) <body = b (int64 i, bool c, float[2] a) => (bool d, float[2] n) {
        d = Identity (c)
        n = Neg (a)
    }>
}"""


@pytest.fixture
def relu(tmp_path):
    return save(parse("g (float[2] x) => (float[2] y) { y = Relu (x) }"), tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("command", "fault", "words"),
    [
        ("perf", "crash_on_load", "ONNX Runtime or its provider crashed"),
        ("run", "crash_on_run", "ONNX Runtime or its provider crashed"),
        ("run", "hang_on_load", "no answer in 2 s; --timeout allows longer"),
    ],
)
def test_a_runtime_that_crashes_or_hangs_is_named(tmp_path, relu, command, fault, words):
    earlier = tmp_path / ("out.json" if command == "perf" else "out.npz")
    earlier.write_text("earlier")
    flags = [*fixture_provider.fault(fault), "--timeout", 2 if "hang" in fault else 100]
    assert words in hone(command, relu, "-o", earlier, *flags, status=2).stderr
    assert earlier.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [relu, earlier]


def test_a_model_that_never_ends_is_given_up(tmp_path):
    model = save(parse(ENDLESS), tmp_path / "m.onnx")
    assert "no answer in 2 s" in hone("optimize", model, "--timeout", 2, status=2).stderr
    assert list(tmp_path.iterdir()) == [model]


def weighty(tmp_path, name="m.onnx", seed=0):
    text = "g (float[1, 256] x) => (float[1, 256] y) { y = MatMul (x, w) }"
    return save(parse(text, w=normal(256, 256, seed=seed)), tmp_path / name)


@pytest.mark.parametrize("command", [["quantize", "--precision", "dynamic"], ["optimize"]])
@pytest.mark.posix("a mapped file that can be cut short")
def test_an_input_that_is_cut_short_while_in_use_is_named(tmp_path, command):
    import fcntl

    model = weighty(tmp_path)
    # A pipe that is full holds the program at its first message.
    messages, full = os.pipe()
    os.write(full, b" " * fcntl.fcntl(full, fcntl.F_GETPIPE_SZ))
    with subprocess.Popen([BUILD / "hone", *command, model, "-v"], stderr=full) as process:
        os.close(full)
        while str(model) not in Path(f"/proc/{process.pid}/maps").read_text():
            assert process.poll() is None
            time.sleep(0.05)
        os.truncate(model, 0)
        with os.fdopen(messages) as stream:
            assert f"'{model}' was cut short while hone had it open" in stream.read()
    assert process.returncode == 2
    assert list(tmp_path.iterdir()) == [model]


@pytest.mark.posix("a limit on the size of files")
def test_a_full_disk_leaves_a_model_and_its_data(tmp_path):
    import resource

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    out, flags = tmp_path / "out" / "m.onnx", ["--external-data", "--no-verify"]
    hone("optimize", weighty(tmp_path), "-o", out, *flags)
    earlier = {file.name: file.read_bytes() for file in out.parent.iterdir()}
    other = weighty(tmp_path, "other.onnx", seed=1)
    done = hone("optimize", other, "-o", out, *flags, preexec_fn=limit_files, status=2)
    assert f"cannot write '{out}.data'" in done.stderr
    assert {file.name: file.read_bytes() for file in out.parent.iterdir()} == earlier


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("report -o m.onnx/new/page.html", "a file has the name of its folder"),
        ("report", "m_report.html': that is a folder"),
        ("perf --csv new/", "that is a folder"),
        ("eval --reference m.onnx -o m.onnx/r.json", "a file has the name of its folder"),
        ("run -o m.onnx/y.npz", "a file has the name of its folder"),
        ("optimize -o .", "that is a folder"),
    ],
)
def test_an_output_that_cannot_be_written_is_refused_before_the_work(tmp_path, words, cause):
    save(parse(ENDLESS), tmp_path / "m.onnx")
    (tmp_path / "m_report.html").mkdir()
    done = hone(*words.split(), "m.onnx", "--timeout", 2, status=2, cwd=tmp_path)
    assert cause in done.stderr and len(list(tmp_path.iterdir())) == 2
