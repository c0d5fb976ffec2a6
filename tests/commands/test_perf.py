"""`hone perf`. Its statistics are tested on made-up timings, in test_benchmark.c."""

import csv
import json
import os
import shutil
import signal
import subprocess
from collections import Counter

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from support import BUILD, hone, hone_json, normal, parse, save, session
from support import fixture_provider as fixture
from support.decoders import tiny_decoder

QUICK = ("--warmup", 1, "--iterations", 6, "--threads", 1)
LEVELS = {
    "none": ort.GraphOptimizationLevel.ORT_DISABLE_ALL,
    "basic": ort.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "extended": ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    "all": ort.GraphOptimizationLevel.ORT_ENABLE_ALL,
}


def layer(batch="N", x="x"):
    text = f"""g (float[{batch},32] {x}) => (float[{batch},16] y) {{
        same = Identity({x})  product = MatMul(same, w)  sum = Add(product, b)  y = Relu(sum) }}"""
    return parse(text, w=normal(32, 16), b=normal(16))


@pytest.fixture
def model(tmp_path):
    return save(layer(), tmp_path / "m.onnx")


def perf(folder, *words, status=0):
    """The text, the document and the CSV's lines of one timing."""
    document, table = folder / "out" / "r.json", folder / "out" / "r.csv"
    text = hone("perf", *words, "-o", document, "--csv", table, status=status).stdout
    breakable = [line for line in text.splitlines() if " " in line[13:].strip()]
    assert all(len(line) <= 80 or str(folder) in line for line in breakable), text
    with table.open(newline="", encoding="utf-8") as lines:
        return text, json.loads(document.read_text()), list(csv.DictReader(lines))


def test_it_runs_as_it_is_told(model, tmp_path):
    flags = ["--warmup", 2, "--iterations", 9, "--threads", 1, "--dim", "N=5", "--loads", 4]
    text, found, lines = perf(tmp_path, model, "--reference", model, *flags)
    assert "9, after 2 to warm up in each of 4 loads" in text and "Reference" in text
    assert found["threads"] == 1 and found["inputs"] == {"x": "float[5,32]"}
    assert found["provider"] == "CPUExecutionProvider" and found["peak_memory_bytes"] > 0
    for role, line in zip(("model", "reference"), lines, strict=True):
        timing, latency = found[role], found[role]["latency_ms"]
        assert timing == found["rows"][0][role] and line["role"] == role
        assert 0 < latency["min"] <= latency["p50"] <= latency["p99"] <= latency["max"]
        assert timing["samples_per_second"] == pytest.approx(5000 / latency["mean"])
        assert float(line["p95_ms"]) == pytest.approx(latency["p95"])
        assert timing["gpu_ms"] is None and line["gpu_ms"] == ""
        for stage in ("load", "bind", "first_run"):
            assert float(line[f"{stage}_cpu_ms"]) == pytest.approx(timing[f"{stage}_cpu_ms"])
    speedup = found["speedup"]
    assert speedup["low"] < speedup["median"] < speedup["high"]
    assert (speedup["verdict"] == "no difference") == (speedup["low"] <= 1 <= speedup["high"])
    assert lines[0]["verdict"] == speedup["verdict"] and speedup["verdict"] in text


def test_a_few_runs_give_no_verdict(model):
    assert "too few runs" in hone("perf", model, "--reference", model, "--iterations", 3).stdout


def test_without_a_warm_up_the_first_run_counts(model):
    timing = hone_json("perf", model, "--warmup", 0, "--iterations", 1)["model"]
    assert timing["latency_ms"]["p50"] == timing["first_run_ms"] and timing["warmup"] == 0


def test_it_takes_the_text_syntax(model, tmp_path):
    hone("optimize", model, "-o", tmp_path / "a.onnxtxt", "--no-verify")
    found = hone_json("perf", tmp_path / "a.onnxtxt", "--iterations", 3)
    assert found["model"]["iterations"] == 3 and "speedup" not in found


def test_a_model_with_fixed_sizes_is_timed_against_its_original(model, tmp_path):
    fixed = save(layer(batch=3), tmp_path / "fixed.onnx")
    assert hone_json("perf", fixed, "--reference", model, *QUICK)["inputs"] == {"x": "float[3,32]"}


def test_a_sweep_sizes_every_input_that_has_the_batch(tmp_path):
    text = """g (float[T,batch,4] x, float[batch,4] shift, float[4] gain) => (float[T,batch,4] y)
        { sum = Add(x, shift)  y = Mul(sum, gain) }"""
    path = save(parse(text), tmp_path / "m.onnx")
    shown, found, lines = perf(tmp_path, path, "--batch-size", "4,1,4", "--dim", "T=7", *QUICK)
    assert [row["inputs"] for row in found["rows"]] == [
        {"x": f"float[7,{n},4]", "shift": f"float[{n},4]", "gain": "float[4]"} for n in (4, 1)
    ]
    assert [line["batch_size"] for line in lines] == ["4", "1"] and "batch 4" in shown


def test_a_sweep_fills_batches_from_the_users_samples(tmp_path):
    text = "g (int64[N] i) => (float[N,2] y) { y = Gather(table, i) }"
    path = save(parse(text, table=normal(5, 2)), tmp_path / "m.onnx")
    np.savez(tmp_path / "i.npz", i=np.array([0, 4, 99]))
    words = ["--input-data", tmp_path / "i.npz", "--batch-size", "2,3"]
    shown, found, lines = perf(tmp_path, path, *words, *QUICK, status=1)
    assert "error" not in found["rows"][0] and "99" in found["rows"][1]["error"]
    assert "FAILED" in shown and "99" in lines[1]["error"] and not lines[1]["p50_ms"]


@pytest.mark.parametrize("external", [False, True])
def test_each_level_is_what_the_runtime_makes_of_the_model(tmp_path, external):
    path = tmp_path / "m.onnx"
    onnx.save(layer(), path, save_as_external_data=external, location="weights")
    text, found, _ = perf(tmp_path, path, "--save-levels", tmp_path / "levels", *QUICK)
    feed = {"x": normal(2, 32)}
    expected = session(path).run(None, feed)
    for (name, level), entry in zip(LEVELS.items(), found["levels"], strict=True):
        options = ort.SessionOptions()
        options.graph_optimization_level, options.log_severity_level = level, 4
        options.optimized_model_filepath = str(tmp_path / "oracle.onnx")
        ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        graph = onnx.load(tmp_path / "oracle.onnx").graph
        counts = Counter(f"{n.domain}.{n.op_type}".lstrip(".") for n in graph.node)
        assert (entry["level"], entry["nodes"], entry["operators"]) == (
            name,
            counts.total(),
            counts,
        )
        assert entry["path"] == str(tmp_path / "levels" / f"m_{name}.onnx")
        assert (tmp_path / "levels" / f"m_{name}.onnx.data").exists() == external
        np.testing.assert_allclose(session(entry["path"]).run(None, feed), expected, atol=1e-5)
    assert [entry["nodes"] for entry in found["levels"]] == [4, 2, 1, 1]
    assert ["over_first" in row for row in found["rows"]] == [False, True, True, True]
    assert found["model"] == found["rows"][3]["model"] and "Against none" in text


def test_tracing_keeps_names_as_text(tmp_path):
    names = ["=1+1", '<script>"\\', "\x1b[31mred", "é" * 70]
    text = """g (float[N,8] x) => (float[N,8] y)
        { a = Sin(x)  b = Cos(a)  c = Sin(b)  y = Softmax(c) }"""
    traced = parse(text)
    for node, name in zip(traced.graph.node, names, strict=True):
        node.name = name
    path, trace = save(traced, tmp_path / "m.onnx"), tmp_path / "new" / "trace.json"
    shown, found, lines = perf(tmp_path, path, "--reference", path, "--trace", trace, *QUICK)
    assert {op["op"]: op["nodes"] for op in found["operators"]} == {
        "Sin": 2,
        "Cos": 1,
        "Softmax": 1,
    }
    assert {node["name"] for node in found["reference"]["nodes"]} == set(names)
    assert "\\x1b[31mred" in shown and "\x1b" not in shown and not shown.endswith("\n\n")
    assert {line["node"] for line in lines} >= {"'=1+1", "\\x1b[31mred", names[1]}

    events = json.loads(trace.read_text())["traceEvents"]
    titles = [event["args"]["name"] for event in events if event["ph"] == "M"]
    assert titles == ["model m.onnx", "reference m.onnx"]
    nodes = [event for event in events if event.get("cat") == "node"]
    assert Counter(event["name"] for event in nodes) == dict.fromkeys(names, 2 * 6)
    assert all(event["ts"] >= 0 and event["args"]["inputs"] == "float[1,8]" for event in nodes)


def test_providers_compare_and_one_that_fails_is_a_row(model, tmp_path):
    words = [model, "--ep-library", fixture.LIBRARY, *QUICK, "--ep"]
    text, found, _ = perf(tmp_path, *words, "all", "--op-tracing", "--bind", "device")
    cpu, plugin = found["rows"]
    assert (cpu["provider"], plugin["provider"]) == ("CPUExecutionProvider", fixture.NAME)
    assert plugin["device"] == "gpu" and plugin["bind"] == "device" and "over_first" in plugin
    assert {op["provider"] for op in plugin["operators"]} == {cpu["provider"], fixture.NAME}
    assert "Gemm (CPU)" in text

    words += [f"{fixture.NAME},qnn,cpu", "--ep-options", "fault=fail_on_run"]
    text, found, _ = perf(tmp_path, *words, status=1)
    plugin, qnn, cpu = found["rows"]
    assert "cannot run" in plugin["error"] and "pip install" in qnn["error"]
    assert found["model"] == cpu["model"] and text.count("FAILED") == 2


@pytest.mark.parametrize(
    ("fault", "flags"), [("crash_on_load", ["--levels"]), ("crash_on_run", [])]
)
def test_a_provider_that_crashes_spares_the_others(model, tmp_path, fault, flags):
    words = [model, *fixture.fault(fault), "--ep", "cpu", *flags, *QUICK]
    rows = perf(tmp_path, *words, status=1)[1]["rows"]
    assert {(row["provider"], "crashed" in row.get("error", "")) for row in rows} == {
        (fixture.NAME, True),
        ("CPUExecutionProvider", False),
    }


@pytest.mark.posix("files with holes by default")
def test_rows_that_would_not_fit_in_memory_together_are_timed_apart(tmp_path):
    """The weights are a hole in a file, and nothing reads them."""
    size = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4
    with (tmp_path / "hole").open("wb") as hole:
        hole.truncate(size)
    heavy = layer()
    unused = heavy.graph.initializer.add(name="unused", data_type=onnx.TensorProto.UINT8)
    unused.dims.append(size)
    unused.data_location = onnx.TensorProto.EXTERNAL
    unused.external_data.add(key="location", value="hole")
    done = hone("perf", save(heavy, tmp_path / "m.onnx"), "--levels", *QUICK, "--json")
    rows = json.loads(done.stdout)["rows"]
    assert "4 sessions do not fit in memory" in done.stderr
    assert [(row["model"]["iterations"], "over_first" in row) for row in rows] == [(6, False)] * 4


def test_a_providers_warning_comes_once_for_all_loads(model):
    done = hone("perf", model, *fixture.FLAGS, "--loads", 3, *QUICK)
    assert done.stderr.count("nodes to the CPU") == 1


def test_two_runtimes_compare(model, tmp_path):
    first = hone_json("perf", model, *QUICK)["rows"][0]["runtime_path"]
    second = shutil.copy(first, tmp_path)
    words = ["--ort-lib", first, "--ort-lib", second, "--ort-lib", first]
    rows = perf(tmp_path, model, *words, *QUICK)[1]["rows"]
    assert [row["runtime_path"] for row in rows] == [first, os.path.realpath(second)]
    assert rows[0]["label"] != rows[1]["label"] and "over_first" in rows[1]


def test_a_folder_gives_a_row_for_each_model_and_batch_size(model, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(model.read_bytes()[:100])
    _, found, lines = perf(tmp_path, "--folder", tmp_path, "--batch-size", "1,2", *QUICK, status=1)
    rows = [(row["model"], row["passed"], row.get("batch_size")) for row in found["rows"]]
    assert rows == [("cut.onnx", False, None), ("m.onnx", True, 1), ("m.onnx", True, 2)]
    assert found["rows"][2]["timing"]["iterations"] == 6 and len(lines) == 3
    assert found["rows"][2]["settings"] == {"batch_size": 2}
    assert found["rows"][2]["inputs"] == {"x": "float[2,32]"}


def test_a_guessed_shape_is_named(model, tmp_path):
    for flags in ([], ["--batch-size", "1,2"]):
        text, found, lines = perf(tmp_path, model, *flags, *QUICK)
        assert found["guessed"] == ["x"] and "x: float[1,32] (guessed)" in text
        assert found["clock"] == "wall" and found["busy"] == ("was busy" in text)
        assert found["busy"] == any(line["busy"] == "true" for line in lines)
        assert found["generated_inputs"] and found["generated"] == [] and "prompt" not in found
        assert found["rows"][0]["phase"] is None
        assert (lines[0]["guessed"], lines[0]["phase"]) == ("x", "")
    text, found, _ = perf(tmp_path, model, "--dim", "N=2", *QUICK)
    assert found["guessed"] == [] and "(guessed)" not in text


def test_an_input_that_the_samples_lack_is_named_in_every_record(tmp_path):
    text = "g (float[1,2] x, float[1,2] shift) => (float[1,2] y) { y = Add(x, shift) }"
    path = save(parse(text), tmp_path / "m.onnx")
    np.savez(tmp_path / "m.npz", x=normal(1, 2))
    flags = ["--input-data", tmp_path / "m.npz", *QUICK]
    assert "--generate-missing" in hone("perf", path, *flags, status=2).stderr
    flags.append("--generate-missing")
    text, found, lines = perf(tmp_path, path, *flags)
    assert found["generated"] == ["shift"] == [lines[0]["generated"]]
    assert "shift, which the samples lack" in text
    text, found, lines = perf(tmp_path, "--folder", tmp_path, *flags)
    assert found["rows"][0]["generated"] == ["shift"] == [lines[0]["generated"]]
    assert "with shift generated" in text
    ran = hone("run", "--folder", tmp_path, *flags[:2], "--generate-missing")
    assert "with shift generated" in ran.stdout
    assert "with shift generated" in hone("report", path, *flags, cwd=tmp_path).stdout


@pytest.fixture
def decoder(tmp_path):
    return save(tiny_decoder(layers=1), tmp_path / "d.onnx")


def phases(found):
    return [(row["phase"], row["tokens"], row["cached_tokens"]) for row in found["rows"]]


@pytest.mark.parametrize("position_ids", [False, True])
def test_a_decoder_is_timed_in_two_phases(tmp_path, position_ids):
    path = save(tiny_decoder(position_ids=position_ids), tmp_path / "d.onnx")
    text, found, lines = perf(tmp_path, path, *QUICK)
    assert phases(found) == [("generation", 1, 127), ("prompt", 128, 0)]
    generation, prompt = found["rows"]
    assert found["model"] == generation["model"] and found["prompt"]["model"] == prompt["model"]
    assert [line["phase"] for line in lines] == ["generation", "prompt"]
    assert "one token after 127" in text and "128 tokens on an empty cache" in text
    assert "input_ids" in found["guessed"] and "over_first" not in prompt


def test_each_phase_has_its_batches_reference_and_trace(decoder, tmp_path):
    np.savez(tmp_path / "t.npz", input_ids=np.arange(27).reshape(3, 9))
    words = ["--input-data", tmp_path / "t.npz", "--batch-size", "1,4", "--reference", decoder]
    text, found, _ = perf(tmp_path, decoder, *words, "--trace", tmp_path / "t.json", *QUICK)
    names = ("input_ids", "attention_mask", "past_key_values.0.key")
    assert [[row["inputs"][name] for name in names] for row in found["rows"]] == [
        [f"int64[{n},{tokens}]", f"int64[{n},9]", f"float[{n},2,{9 - tokens},16]"]
        for tokens in (1, 9)
        for n in (1, 4)
    ]
    assert all(row["speedup"] and row["reference"]["operators"] for row in found["rows"])
    assert found["guessed"] == [] and not found["generated_inputs"]
    assert "the model (prompt, batch 4)" in text
    assert "reference d.onnx, generation, batch 4" in (tmp_path / "t.json").read_text()


def test_levels_are_compared_within_a_phase(decoder, tmp_path):
    found = perf(tmp_path, decoder, "--levels", *QUICK)[1]
    assert ["over_first" in row for row in found["rows"]] == [False] * 2 + [True] * 6
    assert [found["model"], found["prompt"]["model"]] == [r["model"] for r in found["rows"][6:]]


def test_a_decoder_keeps_the_sizes_that_the_user_gives(decoder, tmp_path):
    cache = {f"past_key_values.0.{part}": normal(1, 2, 5, 16) for part in ("key", "value")}
    np.savez(tmp_path / "t.npz", input_ids=np.array([[3]]), **cache)
    found = hone_json("perf", decoder, "--input-data", tmp_path / "t.npz", *QUICK)
    assert phases(found) == [("generation", 1, 5), ("prompt", 6, 0)]
    (row,) = hone_json("perf", decoder, "--dim", "sequence=1", *QUICK)["rows"]
    assert (row["phase"], row["tokens"]) == ("generation", 1)
    (row,) = hone_json("perf", decoder, "--dim", "sequence=7", *QUICK)["rows"]
    assert row["phase"] is None and row["inputs"]["input_ids"] == "int64[1,7]"


@pytest.mark.parametrize(("needs", "index"), [("input_ids", 1), ("attention_mask", 4)])
def test_what_only_looks_like_a_decoder_is_timed_on_its_sample(tmp_path, needs, index):
    """It needs two tokens, which generation lacks, or five in all, which both phases lack."""
    odd = tiny_decoder(layers=1)
    odd.graph.initializer.append(onnx.numpy_helper.from_array(np.array(index), "at"))
    odd.graph.node.append(onnx.helper.make_node("Gather", [needs, "at"], ["picked"], axis=1))
    odd.graph.output.append(onnx.helper.make_tensor_value_info("picked", 7, ["batch"]))
    cache = {f"past_key_values.0.{part}": normal(1, 2, 5, 16) for part in ("key", "value")}
    np.savez(tmp_path / "t.npz", input_ids=np.array([[3, 4]]), **cache)
    words = [save(odd, tmp_path / "d.onnx"), "--input-data", tmp_path / "t.npz"]
    text, found, _ = perf(tmp_path, *words, *QUICK)
    assert [row["phase"] for row in found["rows"]] == [None] and "Generation" not in text
    assert found["inputs"]["attention_mask"] == "int64[1,7]"


def test_a_folder_gives_a_row_for_each_phase(decoder, tmp_path):
    text, found, lines = perf(tmp_path, "--folder", decoder.parent, *QUICK)
    assert [row["settings"] for row in found["rows"]] == [{"phase": x["phase"]} for x in lines]
    assert "d.onnx generation" in text and "d.onnx prompt" in text and "guessed shape" in text


@pytest.mark.parametrize("paired", [False, True])
def test_a_report_keeps_the_phases_apart(decoder, tmp_path, paired):
    words = ["report", decoder, *(["--reference", decoder] if paired else []), *QUICK]
    text = " ".join(hone(*words, "-o", tmp_path / "r.html").stdout.split())
    assert "for each token generated, at a guessed shape" in text and "for the prompt" in text
    page = (tmp_path / "r.html").read_text()
    assert all(f"latency by batch size ({phase})" in page for phase in ("generation", "prompt"))
    assert "reads the prompt in" in page and (">Prompt<" in page) == paired


def test_the_monitor_keeps_a_history(model, tmp_path):
    text, found, _ = perf(tmp_path, model, "--monitor", "--duration", 0.25)
    monitor = found["monitor"]
    times = [sample["time_ms"] for sample in monitor["samples"]]
    assert times == sorted(times) and "CPU use:" in text
    assert 0 < monitor["mean_cpu_percent"] <= monitor["peak_cpu_percent"] + 1e-6
    assert all(0 < s["memory_bytes"] <= monitor["peak_memory_bytes"] for s in monitor["samples"])


@pytest.mark.posix("a pseudo-terminal")
def test_the_monitor_is_live_on_a_terminal_and_stops_cleanly(model, tmp_path):
    import pty

    words = ["perf", model, "--monitor", "--duration", "200", "--trace", tmp_path / "t.json"]
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    with subprocess.Popen([BUILD / "hone", *words], stderr=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        while shown.count(b" MB [") < 2:
            shown += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=100) == -signal.SIGINT
    os.close(ours)
    assert b"\r\x1b[Ktiming, CPU" in shown and list(tmp_path.iterdir()) == [model]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("m.onnx --reference other.onnx", "needs the input 'x'"),
        ("m.onnx --batch-size 1,,4", "as in 1,4,8"),
        ("m.onnx --batch-size 0", "as in 1,4,8"),
        ("m_all.onnx --batch-size 1,4", "fixed at 1, so it cannot be 4"),
        ("m.onnx --iterations 5 --duration 1", "drop one"),
        ("m.onnx --duration 1s", "such as 10"),
        ("--folder . --trace t.json", "--trace is for one model"),
        ("m.onnx --trace m.onnx", "would overwrite"),
        ("m.onnx --reference m_all.onnx --save-levels .", f"'.{os.sep}m_all.onnx' would overwrite"),
    ],
)
def test_bad_requests_are_refused_before_anything_is_written(model, tmp_path, words, cause):
    save(layer(x="u"), tmp_path / "other.onnx")
    save(layer(batch=1), tmp_path / "m_all.onnx")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in hone("perf", *words.split(), status=2, cwd=model.parent).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
