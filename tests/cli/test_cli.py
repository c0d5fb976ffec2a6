"""What holds for every command: flags, help, messages and exit status."""

import os
import re
import subprocess
from pathlib import Path

import onnx
import pytest
from support import BUILD, ROOT, hone, hone_json, parse, save

COMMANDS = [
    *("build", "export", "config", "inspect", "analyze", "optimize", "quantize", "compile"),
    *("eval", "perf", "run", "report", "extract", "sys"),
]


@pytest.fixture
def model(tmp_path):
    text = "g (float[N,4] x) => (float[N,4] y) { t = Identity(x) y = Relu(t) }"
    return save(parse(text), tmp_path / "m.onnx")


def test_version_and_overview():
    assert re.fullmatch(r"hone \d+\.\d+\.\d+\n", hone("--version").stdout)
    overview = hone("--help").stdout
    assert re.findall(r"^  (\w+)  ", overview, re.MULTILINE) == COMMANDS
    assert hone(status=2).stderr == overview


@pytest.mark.parametrize("command", COMMANDS)
def test_help_fits_the_terminal_and_its_examples_parse(command):
    text = hone(command, "--help").stdout
    assert hone("help", command).stdout == text
    assert max(map(len, text.splitlines())) <= 80
    for example in text.partition("Examples:\n")[2].splitlines():
        assert hone(*example.split()[1:], "--help").stdout == text


def test_the_docs_name_every_flag():
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    for command in COMMANDS:
        for flag in re.findall(r"^  (?:-\w,| {3}) --(\S+)", hone(command, "-h").stdout, re.M):
            assert "--" + flag.replace("[no-]", "no-") in manual


def test_spellings_of_the_model(model):
    expected = hone_json("inspect", model)
    for words in (["-m", model], ["--model", model], [f"--model={model}"]):
        assert hone_json("inspect", *words) == expected
    dashed = model.rename(model.with_name("-m.onnx"))
    assert "Relu" in hone("inspect", "--", dashed.name, cwd=dashed.parent).stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("optimise m.onnx", "did you mean 'optimize'?"),
        ("m.onnx", "'hone --help' lists the commands"),
        ("inspect", "needs a model"),
        ("inspect m.onnx m.onnx", "takes one model"),
        ("sys m.onnx", "takes no file"),
        ("inspect absent.onnx", "cannot open 'absent.onnx'"),
        ("inspect m.onnx --shaeps", "did you mean --shapes?"),
        ("inspect -model m.onnx", "did you mean --model?"),
        ("inspect m.onnx --warmup 3", "inspect has no flag --warmup"),
        ("inspect m.onnx --=", "inspect has no flag --"),
        ("inspect m.onnx --json=no", "--json takes no value"),
        ("perf m.onnx --input_data x", "did you mean --input-data?"),
        ("perf m.onnx -o --json", "--output needs a value"),
        ("perf m.onnx --iterations 0", "from 1 to"),
        ("perf m.onnx --threads -1", "from 1 to"),
        ("perf m.onnx --seed 99999999999999999999", "whole number"),
        ("perf m.onnx --dim N", "such as batch=1"),
        ("perf m.onnx --shape x=1x", "such as image=1x3x224x224"),
        ("perf m.onnx --ep cdua", "did you mean 'cuda'?"),
        ("perf m.onnx --ep QNNExecutionProvider", "pip install onnxruntime-qnn"),
        ("perf m.onnx --device NPU", "no provider at hand runs on --device npu"),
        ("perf m.onnx -o m.onnx", "would overwrite an input, the model"),
        ("inspect m.onnx --log-file ./m.onnx", "would overwrite an input, the model"),
        ("optimize m.onnx --level basci", "did you mean 'basic'?"),
        ("optimize m.onnx --enable-gelu-fusion=false", "takes no value"),
        ("eval m.onnx", "add --reference"),
        ("eval m.onnx --reference m.onnx --mode speed", "takes compare or accuracy"),
        ("eval m.onnx --reference m.onnx --min-cosine 99", "at most 1"),
        ("eval m.onnx --reference m.onnx --min-cosine 0,99", "such as 0.99"),
        ("quantize m.onnx --precision FP32", "is for 'hone build'"),
        ("build m.onnx --no-quant --precision dynamic", "contradicts"),
        ("build m.onnx -o m.onnx", "it is not a folder"),
    ],
)
def test_bad_usage_names_its_cause_and_writes_nothing(model, words, cause):
    before = model.read_bytes()
    done = hone(*words.split(), status=2, cwd=model.parent)
    assert done.stderr.startswith("error: ") and cause in done.stderr and not done.stdout
    assert list(model.parent.iterdir()) == [model] and model.read_bytes() == before


def test_optimize_writes_beside_the_model_unless_it_is_a_dry_run(model):
    hone("optimize", model, "--check-optim")
    hone("optimize", model, "--why", "gelu-fusion")
    assert "gelu" in hone("optimize", "--list-capabilities").stdout
    assert list(model.parent.iterdir()) == [model]
    assert "Nodes: 2 -> 1" in hone("optimize", model, "--ep=cpuexecutionprovider").stdout
    assert [node.op_type for node in onnx.load(model.with_name("m_opt.onnx")).graph.node] == [
        "Relu"
    ]


def test_quiet_verbose_and_the_log_file(model):
    log = model.with_name("run.log")
    usual = hone("optimize", model)
    quiet = hone("optimize", model, "-q", "--log-file", log)
    assert "wrote" in usual.stderr and quiet.stderr == "" and "Nodes" in quiet.stdout
    assert "debug: " in hone("optimize", model, "-v").stderr and "debug: " not in usual.stderr
    hone("inspect", "absent.onnx", "--log-file", log, status=2)
    lines = log.read_text().splitlines()
    assert all(re.match(r"\d{4}-\d\d-\d\dT[\d:.]+Z (debug|info|error) +\w+: ", x) for x in lines)
    assert "save: wrote" in lines[-2] and "error   inspect: cannot open" in lines[-1]


def test_control_codes_in_names_stay_text(tmp_path):
    model = parse("g (float[4] x) => (float[4] y) { y = Relu(x) }")
    name = "é\x1b[2J\n\x9b\u202e??"
    model.graph.input[0].name = model.graph.node[0].input[0] = model.graph.node[0].name = name
    path = tmp_path / "m.onnx"
    path.write_bytes(model.SerializeToString().replace(b"??", b"\xff\x9b"))
    shown = hone("inspect", path, "--nodes").stdout
    assert r"é\x1b[2J\x0a\u009b\u202e\xff\x9b" in shown
    assert hone_json("inspect", path)["inputs"][0]["name"] == name[:-2] + r"\xff\x9b"
    log = tmp_path / "log"
    error = hone("inspect", tmp_path / name, "--log-file", log, status=2).stderr
    assert r"é\x1b[2J\x0a" in error and error.count("\n") == 1
    for text in (shown, error, log.read_text(), hone("inspect", path, "--text").stdout):
        assert not set(text) & set("\x1b\x9b\u202e\ufffd")


def test_a_failed_write_to_stdout_is_an_error(model):
    with Path("/dev/full").open("w") as full:
        command = [BUILD / "hone", "inspect", model]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 2 and "cannot write to standard output" in done.stderr


@pytest.mark.parametrize(
    ("no_color", "flag", "coloured"),
    [("", "-v", True), ("1", "-v", False), ("", "--no-color", False)],
)
@pytest.mark.posix("a pseudo-terminal")
def test_colour_on_a_terminal(no_color, flag, coloured):
    import pty

    reader, terminal = pty.openpty()
    environment = {**os.environ, "NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run([BUILD / "hone", "inspect", flag], stderr=terminal, env=environment, check=False)
    shown = os.read(reader, 1000)
    os.close(reader)
    os.close(terminal)
    assert b"error:" in shown and (b"\x1b[" in shown) == coloured
