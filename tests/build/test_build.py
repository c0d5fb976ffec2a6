"""`hone build`."""

import json
import sys

import numpy as np
import onnx
import pytest
from support import ROOT, execute, hone, hone_json, normal, parse, save, session
from support.building import LINEAR, QUICK, RECORDS, TIMING, linear, names


@pytest.fixture
def model(tmp_path):
    return linear(tmp_path)


def real(folder):
    np.savez(folder / "x.npz", x=normal(16, 64))
    return "--input-data", folder / "x.npz"


def test_the_example_from_end_to_end(tmp_path):
    source, out = tmp_path / "model.onnx", tmp_path / "out"
    execute(sys.executable, ROOT / "examples" / "make_model.py", source)
    flags = ["--precision", "dynamic", "--dim", "sequence=8", "--time-limit", 1, *QUICK]
    text = hone("build", source, "-o", out, *flags).stdout
    assert all(word in text for word in ("Nodes", "Size", "Budget used", "Latency", "<- chosen"))
    stages = {f"model_{stage}.onnx" for stage in ("original", "optimized", "quantized")}
    assert names(out) == RECORDS | stages
    assert onnx.load(out / "model_original.onnx") == onnx.load(source)
    assert (out / "model.onnx").read_bytes() == (out / "model_quantized.onnx").read_bytes()

    written = (out / "build_manifest.json").read_text()
    manifest = json.loads(written)
    assert manifest["manifest_version"] == 1 and '"/' not in written
    assert manifest["input_files"][0]["bytes"] == source.stat().st_size
    for stage in manifest["stages"].values():
        assert stage["bytes"] == (out / stage["file"]).stat().st_size
        assert stage["nodes"] == len(onnx.load(out / stage["file"]).graph.node)
    assert manifest["stages"]["quantized"]["bytes"] < 0.4 * source.stat().st_size

    mask = np.array([[1] * 8, [0] * 3 + [1] * 5])
    inputs = {"input_ids": np.arange(16).reshape(2, 8) * 99, "attention_mask": mask}
    (want,), (got,) = (session(m, True).run(None, inputs) for m in (source, out / "model.onnx"))
    assert np.linalg.norm(got - want) < 0.05 * np.linalg.norm(want)


@pytest.mark.parametrize(
    ("flags", "status", "quantized", "reason"),
    [
        ("--precision fp32", 0, False, "not asked for"),
        ("--no-quant --no-optimize", 0, False, "not asked for"),
        ("--no-optimize --precision dynamic", 0, True, "was asked for"),
        ("--min-cosine 0.9999999 --precision dynamic", 1, False, "budget"),
    ],
)
def test_which_model_is_shipped(model, flags, status, quantized, reason):
    found = hone_json("build", model, *flags.split(), *QUICK, status=status)
    out, chosen = model.with_name("net_build"), found["chosen"]
    assert (chosen == "quantized") == quantized and reason in found["reason"]
    assert names(out) - RECORDS == {stage["file"] for stage in found["stages"].values()}
    assert "--no-optimize" not in flags or "optimized" not in found["stages"]
    assert (out / "model.onnx").read_bytes() == (out / f"net_{chosen}.onnx").read_bytes()


def test_a_budget_binds_a_recipe_that_is_not_searched_for(tmp_path):
    text = "g (float[N,64] x) => (float[N,64] y) { y = Gelu(x) }"
    source = save(parse(text, opset=20), tmp_path / "m.onnx")
    config = tmp_path / "c.yaml"
    config.write_text("{search: null, quant: null, optim: {gelu_approximation: true}}")
    flags = ["-c", config, "--min-cosine", "0.9999999999"]
    found = hone_json("build", source, *flags, *QUICK, status=1)
    assert found["chosen"] == "original" and "budget" in found["reason"]


def test_the_usual_budget_binds_auto_but_only_warns_of_a_stated_precision(tmp_path):
    text = """g (float[N,64] x) => (float[N,16] y) <int64[1] first = {0}> {
        common = Gather<axis = 1>(x, first)  large = Mul(common, spike)
        h = Add(x, large)  y = MatMul(h, w) }"""
    w = normal(64, 16)
    w -= w.mean(0)  # it cancels what all channels share, which sets the step
    source = save(parse(text, w=w, spike=np.float32(1e4)), tmp_path / "m.onnx")
    assert "misses the budget" in hone_json("build", source, *real(tmp_path), *TIMING)["reason"]
    done = hone("build", source, "--precision", "dynamic", *QUICK)
    assert "warning: dynamic int8 misses" in done.stderr and "quantized model" in done.stdout


def test_a_model_that_cannot_run_stays_float_and_claims_nothing(tmp_path):
    model = parse(LINEAR.replace("Identity", "com.example.Odd"), w=normal(64, 16))
    found = hone_json("build", save(model, tmp_path / "m.onnx"))
    assert found["chosen"] == "optimized" and "Odd" in found["not_measured"]
    assert not any("latency_ms" in stage for stage in found["stages"].values())


def test_the_input_is_never_overwritten(tmp_path, model):
    source = model.rename(tmp_path / "model.onnx")
    assert "would overwrite an input" in hone("build", source, "-o", tmp_path, status=2).stderr
    assert names(tmp_path) == {"model.onnx"}

    external = {"save_as_external_data": True, "location": "model.onnx.data"}
    onnx.save(onnx.load(source), model, **external)
    source.unlink()
    assert "model.onnx.data" in hone("build", model, "-o", tmp_path, status=2).stderr
    assert names(tmp_path) == {"net.onnx", "model.onnx.data"}


def test_a_budget_that_no_quantized_model_meets_gives_float_and_says_why(model):
    flags = ["--min-cosine", "0.9999999", *real(model.parent), *TIMING]
    text = " ".join(hone("build", model, *flags).stdout.split())
    assert "budget" in text.split("Chosen:")[1].split("Closeness:")[0]
    shipped = onnx.load(model.with_name("net_build") / "model.onnx")
    assert {t.data_type for t in shipped.graph.initializer} == {onnx.TensorProto.FLOAT}


def test_a_quantized_input_is_preserved(tmp_path, model):
    source, out = tmp_path / "q.onnx", tmp_path / "out"
    hone("quantize", model, "-o", source, "--samples", 4)
    hone("build", "-m", source, "-o", out, "--no-quant", "--no-optimize", *QUICK)
    assert onnx.load(out / "model.onnx") == onnx.load(source)

    found = hone_json("build", source, "-o", out, *QUICK)
    assert "quantized already" in found["reason"] and "quantized" not in found["stages"]
    x = {"x": normal(3, 64)}
    np.testing.assert_array_equal(*(session(m).run(None, x) for m in (source, out / "model.onnx")))


def test_a_precision_that_finds_nothing_to_quantize_says_so(tmp_path):
    source = save(parse("g (float[4] x) => (float[4] y) { y = Neg(x) }"), tmp_path / "m.onnx")
    found = hone_json("build", source, "--precision", "dynamic", *QUICK)
    assert "nothing to quantize" in found["reason"] and found["precision"] is None


def test_integer_pixels_do_not_make_a_model_quantized(tmp_path):
    text = """g (uint8[N,64] x) => (float[N,16] y) <float s = {0.01}> {
        h = DequantizeLinear(x, s) y = MatMul(h, w) }"""
    source = save(parse(text, w=normal(64, 16)), tmp_path / "m.onnx")
    candidates = hone_json("build", source, *QUICK)["search"]["candidates"]
    assert "dynamic" in {candidate["precision"] for candidate in candidates}


def test_the_analysis_and_the_report_are_of_the_shipped_model(tmp_path, model):
    out = tmp_path / "out"
    hone("build", model, "-o", out, "--precision", "fp16", *QUICK)
    analysis = json.loads((out / "analyze_result.json").read_text())
    assert analysis["metadata"]["total_operators"] == len(onnx.load(out / "model.onnx").graph.node)
    assert analysis["results"][0]["ep_type"] == "CPUExecutionProvider"
    page = (out / "report.html").read_text()
    assert "fp16" in page and "generated inputs only" in page
    for name in ("report.html", "analyze_result.json", "build_manifest.json"):
        assert str(tmp_path) not in (out / name).read_text()
