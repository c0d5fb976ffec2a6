"""`hone inspect` and `hone sys`."""

import json
import os
import subprocess

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from support import BUILD, hone, hone_json, normal, parse, save

BRANCHING = """g (float[N,8] x, bool c, float[4] b) => (float[N,4] y) {
    [first] h = MatMul(x, w)
    two = Constant<value = float {2}>()
    y = If(c) <then_branch = t () => (float[N,4] r) { r = Mul(h, two) },
               else_branch = e () => (float[N,4] s) { a = Mul(h, b) s = com.microsoft.Gelu(a) }>
}"""


@pytest.fixture
def path(tmp_path):
    model = parse(BRANCHING, w=normal(8, 4), b=normal(4), unused=np.arange(3))
    model.producer_name = "maker"
    return save(model, tmp_path / "m.onnx")


def test_summary(path):
    found = hone_json("inspect", path)
    assert found["ir_version"] == 9 and found["opsets"] == {"ai.onnx": 17, "com.microsoft": 1}
    assert found["bytes"] == path.stat().st_size and found["producer_name"] == "maker"
    assert [(i["name"], i["dtype"], i["shape"], i["has_default"]) for i in found["inputs"]] == [
        ("x", "float", ["N", 8], False),
        ("c", "bool", [], False),
        ("b", "float", [4], True),
    ]
    counts = [("Mul", 2), ("Constant", 1), ("If", 1), ("MatMul", 1), ("com.microsoft.Gelu", 1)]
    assert list(found["operator_counts"].items()) == counts and found["node_count"] == 6
    assert (found["parameter_count"], found["parameter_bytes"]) == (40, 37 * 4 + 3 * 8)
    assert found["precision"] == "fp32"


def test_nodes_and_shapes(path):
    lines = hone("inspect", path, "--nodes", "--shapes", "--check").stdout.splitlines()
    assert "  [first] h = MatMul(x, w)" in lines and "    r = Mul(h, two)" in lines
    assert ["h", "float[N,4]"] in [line.split() for line in lines]
    assert lines[-1] == "Check: valid"


def test_text_is_what_onnx_parses(path):
    parsed = onnx.parser.parse_model(hone("inspect", path, "--text").stdout)
    assert [node.op_type for node in parsed.graph.node] == ["MatMul", "Constant", "If"]


def test_a_long_name_keeps_the_table_narrow(tmp_path):
    name = "n" * 75
    model = parse(f"g (float[batch,128] {name}, float[1] b) => (float[1] y) {{ y = Relu(b) }}")
    text = hone("inspect", save(model, tmp_path / "m.onnx").name, cwd=tmp_path).stdout
    assert name in text and max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("g (float[2,3] a, float[4,5] b) => (float[2,5] y) { y = MatMul(a, b) }", "MatMul"),
        ("g (float[2] a, int64[2] b) => (float[2] y) { y = Add(a, b) }", "int64"),
        ("g (float[2] a) => (float[3] y) { y = Relu(a) }", "declared float[3], but is float[2]"),
        ("g (float[2] a) => (float[2] y) { y = Relu<gain = 2>(a) }", "gain"),
    ],
)
def test_check_answers_no(tmp_path, text, cause):
    found = hone_json("inspect", save(parse(text), tmp_path / "m.onnx"), "--check", status=1)
    assert not found["check"]["valid"] and cause in found["check"]["problem"]


def test_sys_reports_the_runtime_or_its_absence(tmp_path):
    found = hone_json("sys")
    assert found["runtime"]["version"] == ort.__version__ and found["cpu"]["cores"] >= 1
    assert "CPUExecutionProvider" in hone("sys").stdout
    assert "absent.so" in hone("sys", "--ort-lib", tmp_path / "absent.so", status=1).stdout


def costs(tmp_path, text, *flags, opset=17, **weights):
    return hone_json("inspect", save(parse(text, opset, **weights), tmp_path / "m.onnx"), *flags)


@pytest.mark.parametrize(
    ("inputs", "call", "multiply_adds"),
    [
        ("float[1,4,8,8] x, float[6,2,3,3] w", "Conv<group = 2>(x, w)", 6 * 6 * 6 * 2 * 9),
        ("float[1,4,5,5] x, float[4,3,2,2] w", "ConvTranspose<strides = [2,2]>(x, w)", 100 * 12),
        ("float[7,2,3] x, float[3,5] w", "MatMul(x, w)", 7 * 2 * 3 * 5),
        ("float[3] x, float[3] w", "MatMul(x, w)", 3),
        ("float[3,2] x, float[5,3] w", "Gemm<transA = 1, transB = 1>(x, w)", 2 * 3 * 5),
        ("float[7,2,3] x, float[3,5] w", 'Einsum<equation = "...j,jk->...k">(x, w)', 210),
        (
            "float[5,2,3] x, float[1,16,3] w, float[1,16,4] r",
            "LSTM<hidden_size = 4>(x, w, r)",
            5 * 2 * 16 * (3 + 4),
        ),
        ("float[1,2,5,4] q, float[1,2,7,4] k", "Attention(q, k, k)", 2 * (2 * 5 * 7 * 4)),
        ("float[2,3] x", "Transpose(x)", 0),
    ],
)
def test_multiply_adds(tmp_path, inputs, call, multiply_adds):
    text = f"g ({inputs}) => (float[] y) {{ y = {call} }}"
    work = costs(tmp_path, text, opset=23)["work"]
    assert (work["multiply_adds"], work["uncounted_nodes"]) == (multiply_adds, 0)


def test_open_sizes_are_stated_and_can_be_set(tmp_path):
    text = "g (float[N,8] x) => (float[N,4] y) { h = Gemm(x, w, b) y = Relu(h) }"
    weights = {"w": normal(8, 4), "b": normal(4)}
    usual = costs(tmp_path, text, **weights)
    assert usual["work"]["assumed_sizes"] == {"N": 1} and usual["work"]["flops"] == 64 + 4 + 4
    gemm = usual["operators"]["Gemm"]
    assert (gemm["nodes"], gemm["parameters"], gemm["bytes"], gemm["flops"]) == (1, 36, 144, 68)
    chosen = costs(tmp_path, text, "--dim", "N=10", "--shapes", **weights)
    assert chosen["work"]["assumed_sizes"] == {} and chosen["work"]["flops"] == 720
    assert chosen["inputs"][0]["shape"] == ["N", 8]
    assert "'M'" in hone("inspect", tmp_path / "m.onnx", "--dim", "M=2", status=2).stderr


def test_a_weight_counts_once_for_the_operator_that_computes_with_it(tmp_path):
    text = """g (float[1,8] x) => (float[1,8] y) {
        w = DequantizeLinear(q, s)  h = MatMul(x, w)  y = Gemm(h, w) }"""
    found = costs(tmp_path, text, q=np.ones((8, 8), np.int8), s=np.float32(1))["operators"]
    assert {name: (op["bytes"], op["dtype"], op["flops"]) for name, op in found.items()} == {
        "MatMul": (68, "int8", 128),
        "Gemm": (0, None, 128),
        "DequantizeLinear": (0, None, 0),
    }


def test_reading_a_weights_shape_does_not_claim_it(tmp_path):
    text = """g (float[1,8] x) => (float[8,8] y) {
        s = Shape(w)  wide = Expand(x, s)  y = MatMul(wide, w) }"""
    found = costs(tmp_path, text, w=normal(8, 8))["operators"]
    assert (found["MatMul"]["parameters"], found["Expand"]["parameters"]) == (64, 0)


def test_what_cannot_be_counted_is_said(tmp_path):
    text = "g (float[4] x) => (float[] y) { a = Relu(x) b = com.example.Odd(a) y = Relu(b) }"
    work = costs(tmp_path, text)["work"]
    assert (work["flops"], work["uncounted_nodes"]) == (4, 2)
    shown = hone("inspect", tmp_path / "m.onnx").stdout
    assert "at least 4" in shown and "com.example.Odd (1 node)" in shown


@pytest.mark.parametrize(
    "op", ["Conv", "Einsum", "LSTM", "MaxPool", "Resize", "com.microsoft.Attention", "If"]
)
def test_an_incomplete_node_is_still_described(tmp_path, op):
    found = costs(tmp_path, f"g (float[N] x) => (float[] y) {{ y = {op}(x) }}")
    assert found["operators"][op]["nodes"] == 1 and found["work"]["multiply_adds"] == 0


@pytest.mark.posix("a child's peak memory")
def test_weights_are_not_read(tmp_path):
    """Reading this file's holes would bring 3 GB into memory."""
    import resource

    rows, columns = 30_000, 25_000
    model = parse(f"g (float[1,{rows}] x) => (float[1,{columns}] y) {{ y = MatMul(x, w) }}")
    weight = model.graph.initializer.add(name="w", data_type=1, dims=[rows, columns])
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value="w.bin")
    with (tmp_path / "w.bin").open("wb") as file:
        file.truncate(4 * rows * columns)
    words = [BUILD / "hone", "inspect", save(model, tmp_path / "m.onnx"), "--check", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        found = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    assert found["operators"]["MatMul"]["bytes"] == 3 * 10**9 and found["check"]["valid"]
    # A child starts out with its parent's peak.
    assert usage.ru_maxrss <= max(1_500_000, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def differences(tmp_path, before, after):
    paths = save(before, tmp_path / "a.onnx"), save(after, tmp_path / "b.onnx")
    found = hone_json("inspect", paths[0], "--diff", paths[1], status=1)["differences"]
    return {(e["change"], e["name"], e["detail"]) for part in found.values() for e in part}


def test_diff_lists_each_change(tmp_path):
    weight = normal(4)
    nudged = weight + np.float32([0, 0, 0.5, 0])
    before = parse(
        "g (float[N,4] x) => (float[N,4] y) { a = Add(x, w) b = Elu<alpha=1.0>(a) y = Relu(b) }",
        w=weight,
        old=normal(2),
    )
    after = parse(
        "g (float[1,4] x) => (float[N,4] y) { a = Add(w, x) b = Elu<alpha=2.0>(a) y = Tanh(b) }",
        opset=18,
        w=nudged,
    )
    assert differences(tmp_path, before, after) == {
        ("changed", "opset ai.onnx", "17 -> 18"),
        ("changed", "input x", "float[N,4] -> float[1,4]"),
        ("changed", "a", "input 0: x -> w; input 1: w -> x"),
        ("changed", "b", "alpha: 1 -> 2"),
        ("removed", "y", None),
        ("added", "y", None),
        ("changed", "w", "1 of 4 values differ, by up to 0.5"),
        ("removed", "old", "float[2]"),
    }
    shown = hone("inspect", "a.onnx", "--diff", "b.onnx", cwd=tmp_path, status=1).stdout
    assert "  - y (Relu)\n  + y (Tanh)\n" in shown and max(map(len, shown.splitlines())) <= 80


def test_diff_looks_inside_branches_and_constants(tmp_path):
    changed = BRANCHING.replace("Mul(h, two)", "Mul(two, h)").replace("{2}", "{3}")
    before, after = (parse(text, w=normal(8, 4)) for text in (BRANCHING, changed))
    assert differences(tmp_path, before, after) == {
        ("changed", "two", "value: 1 of 1 values differ, by up to 1"),
        ("changed", "y/then_branch/r", "input 0: h -> two; input 1: two -> h"),
    }


def test_diff_ignores_order_and_storage(path, tmp_path):
    model = onnx.load(path)
    model.graph.node.insert(0, model.graph.node.pop(1))
    onnx.save(model, tmp_path / "other.onnx", save_as_external_data=True, size_threshold=0)
    assert "the same" in hone("inspect", path, "--diff", tmp_path / "other.onnx").stdout
    assert "--text" in hone("inspect", path, "--diff", path, "--text", status=2).stderr


def test_wide_letters_keep_a_table_straight(tmp_path):
    text = 'g (float[2] "入力", float[2] other) => (float[2] y) { y = Add("入力", other) }'
    shown = hone("inspect", save(parse(text), tmp_path / "m.onnx")).stdout
    assert "  入力   float[2]\n  other  float[2]\n" in shown
