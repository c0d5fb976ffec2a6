"""hone analyze: verdicts by table and by the runtime, patterns, and optimizing for a provider."""

import json
import os
import shlex

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from support import ROOT, hone, hone_json, nodes, normal, onnx_cases, parse, save, session
from support import fixture_provider as fixture

PINNED = (ROOT / "tools" / "requirements.txt").read_text()
NO_RUNTIME = {**os.environ, "HONE_ORT_LIB": "/nonexistent/libonnxruntime.so"}
SOURCES = pytest.mark.parametrize("source", [("--static",), ()], ids=["table", "runtime"])
TABLES = [
    "CPU",
    "CUDA",
    "Dml",
    "QNN",
    "OpenVINO",
    "Tensorrt",
    "VitisAI",
    "MIGraphX",
    "CoreML",
    "WebGpu",
]

CHAIN = """g (float[2, 4] x) => (float[2, 4] y) {
    a = Relu (x)  b = Neg (a)  c = Sigmoid (b)  y = Abs (c)
}"""

GELU = """g (float[batch, 8] x) => (float[batch, 8] y)
<float root2 = {1.4142135}, float one = {1}, float half = {0.5}> {
    scaled = Div (x, root2)  erf = Erf (scaled)  gate = Add (erf, one)
    doubled = Mul (x, gate)  y = Mul (doubled, half)
}"""


@pytest.fixture
def write(tmp_path):
    return lambda text, **options: save(parse(text, **options), tmp_path / "model.onnx")


def survey(model, *flags, **options):
    (entry,) = hone_json("analyze", model, *flags, **options)["results"]
    return entry


def verdicts(entry):
    return {node["output"]: node["verdict"] for node in entry["nodes"]}


def troubles(entry):
    return {n["output"]: (n["verdict"], n["reason"]) for n in entry["nodes"] if n["reason"]}


def operators(path):
    return {node.op_type for node in nodes(onnx.load(path).graph)}


def loads(path):
    try:
        session(path, optimize=True)
    except Exception:  # the runtime's errors have no narrower base
        return False
    return True


def test_the_summary_and_the_result_file(write, tmp_path):
    out = hone("analyze", write(CHAIN), "-o", tmp_path / "result.json").stdout
    assert "CPUExecutionProvider (CPU): 4/0/0/0" in out and "Ready to deploy" in out
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["metadata"]["total_operators"] == 4
    assert result["metadata"]["operator_counts"] == {"Relu": 1, "Neg": 1, "Sigmoid": 1, "Abs": 1}
    (entry,) = result["results"]
    assert (entry["ep_type"], entry["device_type"]) == ("CPUExecutionProvider", "CPU")
    assert entry["runtime_support"] and entry["partitions"] == 1
    assert "OP/ai.onnx/Relu" in entry["classification"]["supported"]
    assert {node["source"] for node in entry["nodes"]} == {"runtime"}


def test_every_table_answers_without_a_runtime_and_names_its_source(write):
    model = write(CHAIN)
    results = hone_json("analyze", model, "--ep", "all", "--static", env=NO_RUNTIME)["results"]
    assert [r["ep_type"] for r in results] == [f"{name}ExecutionProvider" for name in TABLES]
    for entry in results:
        assert entry["source"]["document"] and entry["source"]["version"]
        assert {node["source"] for node in entry["nodes"]} == {"table"}
        assert sum(entry["counts"].values()) == 4
    lines = hone("analyze", model, "--ep", "all", env=NO_RUNTIME).stdout.splitlines()
    assert ["Neg", "1", "yes", "yes", "yes", "cpu", "yes"] in [line.split() for line in lines]
    assert max(map(len, lines)) <= 80


def test_all_may_stand_beside_a_plugin(write):
    flags = ("--ep", f"all,{fixture.NAME}", "--ep-library", fixture.LIBRARY, "--level", "none")
    results = hone_json("analyze", write(CHAIN), *flags)["results"]
    assert len(results) == len(TABLES) + 1 and results[-1]["ep_type"] == fixture.NAME


def test_a_device_alone_takes_the_providers_that_have_one(write):
    results = hone_json("analyze", write(CHAIN), "--device", "npu")["results"]
    assert {r["device_type"] for r in results} == {"NPU"}
    assert "QNNExecutionProvider" in [r["ep_type"] for r in results]
    assert "CUDAExecutionProvider" not in [r["ep_type"] for r in results]


@SOURCES
def test_every_node_that_the_cpu_lacks_is_found(write, source):
    model = write("""g (bfloat16[2] x, float[2] f) => (bfloat16[2] y, float[2] z, float[2] w) {
        a = Relu (x)  b = Identity (a)  y = Relu (b)
        z = com.example.Mystery (f)
        w = Sigmoid (f)
    }""")
    assert not loads(model)
    entry = survey(model, "--ep", "cpu", *source, status=1)
    lacking = ("unsupported", "type")
    assert troubles(entry) == {"a": lacking, "y": lacking, "z": ("unsupported", "operator")}
    assert not entry["runtime_support"] and entry["problem"] is None


@SOURCES
def test_subgraphs_and_functions_are_judged_node_by_node(write, source):
    model = write("""g (bool c, bfloat16[2] x) => (bfloat16[2] y, bfloat16[2] z) {
        y = If (c) <then_branch = yes () => (bfloat16[2] p) { p = Relu (x) },
                    else_branch = no () => (bfloat16[2] q) { q = Identity (x) }>
        z = local.Rectify (x)
    }
    <domain: "local", opset_import: ["" : 17]> Rectify (a) => (b) { b = Relu (a) }""")
    entry = survey(model, "--ep", "cpu", *source, status=1)
    assert verdicts(entry) == {
        "y": "supported",
        "p": "unsupported",
        "q": "supported",
        "z": "unsupported",
    }
    assert [node["subgraph"] for node in entry["nodes"]] == [None, "yes", "no", None]


@SOURCES
@pytest.mark.parametrize("fault", ["ir", "opset", "names"])
def test_what_stops_a_whole_model_from_loading(tmp_path, source, fault):
    model = parse(CHAIN, ir=99 if fault == "ir" else 9)
    if fault == "opset":
        model.opset_import.add(domain="ai.onnx.ml", version=99)
    if fault == "names":
        model.graph.node[0].name = model.graph.node[1].name = "twin"
    path = save(model, tmp_path / "model.onnx")
    assert not loads(path)
    entry = survey(path, "--ep", "cpu", *source, status=1)
    assert ("twin" if fault == "names" else "99") in entry["problem"]
    assert not entry["runtime_support"]


def test_the_cpu_verdict_is_the_runtimes_on_onnx_node_tests():
    cases = [case for case in onnx_cases.cases() if case.kind == "node"]
    outcomes = set()
    table = hone("analyze", cases[0].path, "--ep", "cpu", "--static").stdout
    has_table = f"({ort.__version__})" in table  # it speaks for the runtime that it came from
    assert has_table or f"onnxruntime=={ort.__version__}" not in PINNED
    for index, case in enumerate(cases[::17]):
        status = 0 if loads(case.path) else 1
        outcomes.add(status)
        by_table = [("--static",)] if has_table else []
        for source in by_table + ([()] if index % 8 == 0 else []):
            hone("analyze", case.path, "--ep", "cpu", "--level", "none", *source, status=status)
    assert outcomes == {0, 1}


@pytest.mark.parametrize(
    ("ep", "signature", "node", "opset", "expected"),
    [
        ("qnn", "float[4] x", "Acos (x)", 17, ("partial", "operator")),
        ("qnn", "int32[4] x", "Neg (x)", 17, ("partial", "type")),
        ("qnn", "double[4] x", "Abs (x)", 17, ("unknown", "type")),
        ("qnn", "float[2, 4] x", "LpNormalization <p = 1> (x)", 17, ("partial", "attribute")),
        ("cuda", "float[4] x", "Relu (x)", 17, None),
        ("cuda", "string[4] x", "StringNormalizer (x)", 17, ("partial", "operator")),
        ("dml", "double[4] x", "Sigmoid (x)", 17, ("partial", "type")),
        ("openvino", "float[2, 2] x", "Det (x)", 17, ("partial", "operator")),
        ("tensorrt", "float[4] x, int64 a", "CumSum (x, a)", 17, ("partial", "constant")),
        (
            "tensorrt",
            "float[1, 1, 4] x",
            "MaxPool <kernel_shape = [2]> (x)",
            17,
            ("partial", "rank"),
        ),
        ("tensorrt", "float[4] x", "Sin (x)", 22, ("unknown", "opset")),
        ("coreml", "float[2, 2] x", "Gemm (x, x)", 17, ("partial", "constant")),
        ("coreml", "int32[4] x", "Add (x, x)", 17, ("unknown", "type")),
        ("vitisai", "float[2, 4] x", "Softmax (x)", 17, ("partial", "missing_qdq")),
        ("migraphx", "float[4] x", "com.example.Mystery (x)", 17, ("unknown", "operator")),
        ("migraphx", "float[4] x, int64[2] p", "Pad (x, p)", 17, ("partial", "constant")),
        ("webgpu", "float[4] x", "Cast <to = 10> (x)", 17, None),
        ("webgpu", "float[2, 2] x", "Det (x)", 17, ("partial", "operator")),
    ],
)
def test_the_tables_give_their_reasons(write, ep, signature, node, opset, expected):
    text = f"g ({signature}, float[4] f) => (y, z) {{ y = {node}  z = Add (f, f) }}"
    entry = survey(write(text, opset=opset), "--ep", ep, "--static", "--level", "none")
    assert troubles(entry).get("y") == expected


def test_open_sizes_come_with_the_flags_that_fix_them(tmp_path):
    graph = parse("g (float[batch, 4] x, float[?, 3] w) => (y, z) { y = Relu (x)  z = Abs (w) }")
    graph.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "a batch's size"
    model = save(graph, tmp_path / "model.onnx")
    entry = survey(model, "--ep", "qnn", "--static", status=1)
    assert set(troubles(entry).values()) == {("partial", "dynamic_shape")}
    flags = shlex.split(entry["nodes"][0]["fix"].split("`")[1])[2:]
    assert flags == ["--dim", "a batch's size=1", "--shape", "w=1x3"]
    assert survey(model, "--ep", "qnn", "--static", *flags)["runtime_support"]
    hone("optimize", model, "-o", tmp_path / "fixed.onnx", "--no-verify", *flags)
    assert survey(tmp_path / "fixed.onnx", "--ep", "qnn", "--static")["runtime_support"]


def test_what_is_folded_at_load_is_not_held_against_a_provider(write):
    model = write(
        "g (float[2, 4] x) => (y) { s = Shape (x)  z = ConstantOfShape (s)  y = Add (x, z) }"
    )
    assert survey(model, "--ep", "qnn", "--static")["runtime_support"]


def test_qnn_takes_erf_only_within_gelu(write):
    assert survey(write(GELU), "--ep", "qnn", "--static", "--dim", "batch=1")["runtime_support"]
    alone = write("g (float[4] x) => (y) { a = Erf (x)  y = Relu (a) }")
    assert troubles(survey(alone, "--ep", "qnn", "--static")) == {"a": ("partial", "operator")}


def test_quantizers_go_with_the_node_between_them(write):
    model = write("""g (float[4] x) => (y) <float s = {0.1}, uint8 z = {0}> {
        q1 = QuantizeLinear (x, s, z)  d1 = DequantizeLinear (q1, s, z)  a = Tanh (d1)
        q2 = QuantizeLinear (a, s, z)  d2 = DequantizeLinear (q2, s, z)  b = Acos (d2)
        q3 = QuantizeLinear (b, s, z)  d3 = DequantizeLinear (q3, s, z)  c = Tanh (d3)
        q4 = QuantizeLinear (c, s, z)  y = DequantizeLinear (q4, s, z)
    }""")
    entry = survey(model, "--ep", "qnn", "--static")
    reasons = {output: reason for output, (_, reason) in troubles(entry).items()}
    inner = {"d2": "neighbor", "b": "operator", "q3": "neighbor"}
    assert reasons == {"q1": "boundary", "y": "boundary", **inner}
    assert entry["partitions"] == 2
    flags = entry["nodes"][0]["fix"].split("`")[1].split()
    assert troubles(survey(model, "--ep", "qnn", "--static", *flags)).keys() == inner.keys()


def test_a_provider_that_loads_is_asked(write):
    model = write(CHAIN)
    entry = survey(model, *fixture.FLAGS)
    assert troubles(entry) == {"c": ("partial", "declined")}
    assert entry["partitions"] == 2 and entry["device_type"] == "GPU"
    assert entry["source"]["kind"] == "runtime" and not entry["runtime_support"]
    narrowed = survey(model, *fixture.FLAGS, "--ep-options", "ops=Neg", "--device", "npu")
    assert troubles(narrowed).keys() == {"a", "c", "y"} and narrowed["device_type"] == "NPU"


def test_the_table_gives_the_reasons_of_a_provider_that_is_asked(write):
    model = write(CHAIN.replace("[2, 4]", "[batch, 4]"))
    assert troubles(survey(model, *fixture.AS_QNN)) == {"c": ("partial", "dynamic_shape")}
    fixed = survey(model, *fixture.AS_QNN, "--dim", "batch=1")
    assert troubles(fixed) == {"c": ("partial", "declined")}


def test_nodes_that_the_runtime_renames_or_drops_are_accounted_for(write):
    model = write(
        """g (float[2, 4] x, float16[4] h) => (y, z) {
            a = Relu (x)  same = Identity (a)  b = Neg (same)
            product = MatMul (b, w)  biased = Add (product, bias)  y = Mish (biased)
            half = Sigmoid (h)  z = Erf (half)
        }""",
        opset=18,
        w=normal(4, 4),
        bias=normal(4),
    )
    entry = survey(model, *fixture.FLAGS)
    assert troubles(entry).keys() == {"product", "biased", "y", "half", "z"}
    assert entry["partitions"] == 1


def test_a_repeated_node_shares_the_place_of_its_twin(write):
    model = write(
        "g (float[4] x) => (y, z) { a = Sigmoid (x)  b = Sigmoid (x)  y = Neg (a)  z = Abs (b) }"
    )
    assert troubles(survey(model, *fixture.FLAGS)).keys() == {"a", "b"}


@pytest.mark.parametrize("embed", [("--embed",), ()], ids=["embedded", "beside"])
def test_a_compiled_model_suits_its_own_provider_alone(write, tmp_path, embed):
    compiled = tmp_path / "out" / "compiled.onnx"
    hone("compile", write(CHAIN), *fixture.FLAGS, *embed, "-o", compiled)
    entry = survey(compiled, *fixture.FLAGS)
    assert entry["classification"]["supported"] == ["OP/com.microsoft/EPContext"]
    for flags in [("--ep", "cpu"), ("--ep", "qnn", "--static")]:
        entry = survey(compiled, *flags, status=1)
        assert entry["classification"]["unsupported"] == ["OP/com.microsoft/EPContext"]


def test_without_ep_the_providers_at_hand_answer(write):
    results = hone_json("analyze", write(CHAIN), "--ep-library", fixture.LIBRARY)["results"]
    assert [r["ep_type"] for r in results] == ["CPUExecutionProvider", fixture.NAME]


@pytest.mark.parametrize(("how", "words"), [("crash", "crashed"), ("hang", "no answer")])
def test_a_provider_that_breaks_is_an_answer(write, how, words):
    patience = ("--timeout", "2") if how == "hang" else ()
    entry = survey(write(CHAIN), *fixture.fault(f"{how}_on_load"), *patience, status=1)
    assert words in entry["problem"] and entry["counts"]["supported"] == 0


def test_a_plugin_that_crashes_as_it_loads_is_left_out(write):
    flags = ("--ep-library", fixture.LIBRARY)
    done = hone("analyze", write(CHAIN), *flags, env=fixture.broken_library("crash"))
    assert "Ready to deploy" in done.stdout and "crashed" in done.stderr


def test_a_missing_provider_falls_to_its_table_or_is_an_error(write):
    model = write(CHAIN)
    source = survey(model, "--ep", "qnn")["source"]
    assert source["kind"] == "table" and "pip install onnxruntime-qnn" in source["not_asked"]
    assert "--use_nnapi" in hone("analyze", model, "--ep", "nnapi", status=2).stderr
    assert "no table" in hone("analyze", model, "--ep", "nnapi", "--static", status=2).stderr


@pytest.mark.parametrize(
    "target", [(), ("--ep", "cpu"), ("--ep", "cuda")], ids=["any", "cpu", "cuda"]
)
def test_the_config_leaves_nothing_to_find(write, tmp_path, target):
    config, optimized = tmp_path / "optim.json", tmp_path / "optimized.onnx"
    model = write(GELU)
    result = hone_json("analyze", model, *target, "--static", "--optim-config", config)
    assert result["metadata"]["detected_pattern_count"] == {"gelu_fusion": 1}
    assert json.loads(config.read_text()) == {"gelu_fusion": True}
    hone("optimize", model, *target, "-c", config, "-o", optimized)
    assert operators(optimized) == {"Gelu"}
    hone("analyze", optimized, *target, "--static", "--optim-config", config)
    assert json.loads(config.read_text()) == {}


def test_check_optim_says_who_supports_what_is_made(write):
    model = write("g (float[4] x) => (y) { gate = Sigmoid (x)  y = Mul (x, gate) }")
    (check,) = hone_json("analyze", model, "--ep", "cpu,coreml", "--static", "--check-optim")[
        "check_optim"
    ]
    assert (check["capability"], check["makes"], check["fires"]) == (
        "quick_gelu_fusion",
        ["Swish"],
        True,
    )
    assert check["support"]["CPUExecutionProvider"] == "supported"
    out = hone("analyze", model, "--ep", "vitisai", "--static", "--check-optim").stdout
    assert "quick_gelu_fusion: 1 time, but left out for this provider" in out
    idle = hone("analyze", model, "--check-optim", "--level", "none", status=2)
    assert "nothing to check" in idle.stderr


@pytest.mark.parametrize("name", TABLES)
def test_optimizing_never_makes_what_the_provider_lacks(write, tmp_path, name):
    model = write(
        GELU.replace("y = Mul", "g = Mul").replace(
            "half)\n", "half) s = Sigmoid (g) y = Mul (g, s)"
        )
    )
    flags, out = ("--ep", name, "--dim", "batch=1"), tmp_path / "out.onnx"
    hone(
        "optimize",
        model,
        *flags,
        "-o",
        out,
        "--no-verify",
        "--enable-gelu-fusion",
        "--enable-quick-gelu-fusion",
    )
    made = operators(out) - operators(model)
    entry = survey(out, "--ep", name, "--static", "--level", "none")
    reasons = {n["reason"] for n in entry["nodes"] if n["op_type"] in made}
    assert reasons <= {None, "missing_qdq"}  # quantizing comes later
    assert ("Gelu" in made) == (name != "MIGraphX")  # whose document ends at an earlier opset


def test_the_opset_rises_only_as_far_as_the_provider_is_known_to_go(write, tmp_path):
    model = write("""g (float[1, 2, 4, 8] q, float[1, 2, 4, 8] k) => (float[1, 64] y)
    <float root2 = {1.4142135}, float one = {1}, float half = {0.5}> {
        turned = Transpose <perm = [0, 1, 3, 2]> (k)  scores = MatMul (q, turned)
        weights = Softmax (scores)  x = MatMul (weights, k)
        scaled = Div (x, root2)  erf = Erf (scaled)  gate = Add (erf, one)
        doubled = Mul (x, gate)  g = Mul (doubled, half)  y = Flatten (g)
    }""")
    out, flags = tmp_path / "out.onnx", ("--enable-gelu-fusion", "--enable-attention-fusion")
    done = hone("optimize", model, "--ep", "tensorrt", *flags, "--no-verify", "-o", out)
    assert "attention_fusion needs opset 23" in done.stderr
    assert onnx.load(out).opset_import[0].version == 20 and "Gelu" in operators(out)


def test_optimizing_expands_what_the_provider_lacks(write, tmp_path):
    model, out = (
        write("g (float[4] x) => (float[4] y) { a = Relu (x)  y = Neg (a) }"),
        tmp_path / "out.onnx",
    )
    result = hone_json("analyze", model, "--ep", "coreml", "--static")
    assert result["results"][0]["nodes"][1]["fix"] == "run `hone optimize --ep coreml`"
    assert result["optim_config"] == {"operator_expansion": True}
    hone("optimize", model, "--ep", "coreml", "-o", out)
    assert survey(out, "--ep", "coreml", "--static")["runtime_support"]
    feed = {"x": normal(4)}
    np.testing.assert_array_equal(session(out).run(None, feed), session(model).run(None, feed))


def test_a_mistyped_operator_to_avoid_is_refused(write):
    done = hone("optimize", write(GELU), "--avoid-ops", "Geluu", status=2)
    assert "did you mean 'Gelu'" in done.stderr


@pytest.mark.parametrize("flags", [("--static",), ("--ep", "cpu")])
def test_an_absent_plugin_is_an_error_even_if_none_would_load(write, flags):
    words = ("analyze", write(CHAIN), *flags, "--level", "none", "--ep-library")
    assert "'absent.so': there is no such file" in hone(*words, "absent.so", status=2).stderr
    hone(*words, f"{fixture.NAME}={fixture.LIBRARY}")


def test_a_table_from_a_fork_says_so(write):
    source = survey(write(CHAIN), "--static", "--ep", "cuda")["source"]
    assert source["document"].startswith("ONNX Runtime's")
    assert source["version"].startswith("as forked in onnxruntime-qnn at ")
