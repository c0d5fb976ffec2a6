"""A child process gets a request file and leaves a result file. Its printing is ignored."""

import json
import os

import numpy as np
import pytest
from support import BUILD, execute, fixture_provider, hone, hone_json, parse, save

RELU = "g (float[N,4] x) => (float[N,4] y) { y = Relu(x) }"


def serve(folder, request):
    (folder / "request").write_text(json.dumps(request))
    done = hone("--child", folder / "request", folder / "result")
    assert not done.stdout and not done.stderr
    return [json.loads(line) for line in (folder / "result").read_text().splitlines()]


def test_the_result_has_the_messages_and_then_the_answer(tmp_path):
    model = save(parse(RELU), tmp_path / "m.onnx")
    options = {"dim": ["N=3"], "elements": ["true"], "min-cosine": ["0.9"]}
    *messages, last = serve(tmp_path, {"job": "run", "model": str(model), "options": options})
    assert any("nothing to judge" in line["message"] and line["level"] == 2 for line in messages)
    assert last["answer"]["runs"][0]["inputs"] == {"x": "float[3,4]"}


def test_an_error_is_a_result_too(tmp_path):
    (line,) = serve(tmp_path, {"job": "dance", "options": {}})
    assert "no job 'dance'" in line["error"]


@pytest.mark.posix("names that are no Unicode")
def test_a_path_need_not_be_utf8(tmp_path):
    folder = tmp_path / os.fsdecode(b"mod\xe8les \xc3\xa9")
    folder.mkdir()
    (folder / "m.onnx").write_bytes(parse(RELU).SerializeToString())
    with (folder / "m.npz").open("wb") as file:
        np.savez(file, x=np.ones((2, 4), np.float32))
    (row,) = hone_json("run", "--folder", folder)["rows"]
    assert row["passed"] and row["samples"] == 2
    assert hone_json("compile", folder / "m.onnx", *fixture_provider.FLAGS)["validated"]


def test_every_option_of_the_inputs_reaches_a_child(tmp_path):
    model = parse("g (float[1,3,2,2] x) => (float[1,3,2,2] y) { y = Neg(x) }")
    save(model, tmp_path / "m.onnx")
    flags = ["--color", "bgr", "--scale", "1/255", "--mean", "0.1,0.2,0.3", "--std", "0.3"]
    flags += ["--seed", "7", "--elements"]
    here = hone_json("run", tmp_path / "m.onnx", *flags)["samples"]
    apart = hone_json("-model", tmp_path / "m.onnx", "-CPU", "-TopK", 1, *flags[:-1])
    (there,) = apart["rows"][0]["runs"]
    summary = {key: there["outputs"][0][key] for key in ("min", "max", "mean")}
    assert summary.items() <= here[0]["outputs"][0].items()


@pytest.mark.posix("/dev/shm")
def test_no_temporary_folder_is_needed(tmp_path):
    save(parse(RELU), tmp_path / "m.onnx")
    absent = {"TMPDIR": str(tmp_path / "absent")}
    done = hone("run", "--folder", tmp_path, "--json", env=os.environ | absent)
    assert json.loads(done.stdout)["rows"][0]["passed"]


@pytest.mark.posix("a limit on memory")
def test_running_out_of_memory_is_no_crash(tmp_path):
    if b"__asan_init" in (BUILD / "hone").read_bytes():
        pytest.skip("the sanitizer needs more address space than the limit")
    save(parse(RELU), tmp_path / "m.onnx")
    words = ["run", "--folder", tmp_path, "--dim", "N=120000000", "--threads", 1, "--json"]
    done = execute("prlimit", f"--as={1500 << 20}", BUILD / "hone", *words, status=1)
    assert json.loads(done.stdout)["rows"][0]["reason"] == "out of memory"
