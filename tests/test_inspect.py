"""`hone inspect` and `hone sys`."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from support import hone, hone_json, normal, parse, save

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
