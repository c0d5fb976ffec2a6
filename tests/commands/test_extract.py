"""hone extract, against the values that ONNX Runtime computes in the whole model."""

import numpy as np
import onnx
import pytest
from support import hone, hone_json, normal, parse, save, session

NET = """g (float[N, 4] x, float[N, 3] gate) => (float[N, 3] y, float[N, 3] z) {
    [first] hidden = MatMul(x, w)
    left, right = Split<axis = 1>(hidden)
    active = Relu(left)
    mixed = Add(active, right)
    y = Mul(mixed, gate)
    z = Add(gate, b)
}"""
FEED = {"x": normal(2, 4), "gate": normal(2, 3, seed=1)}


def net(**versions):
    return parse(NET, w=normal(4, 6, seed=2), b=normal(3, seed=3), **versions)


def all_values(model, feed):
    probed = onnx.ModelProto()
    probed.CopyFrom(model)
    names = [name for node in model.graph.node for name in node.output]
    del probed.graph.output[:]
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return feed | dict(zip(names, session(probed).run(names, feed), strict=True))


def extract(model, folder, *words):
    hone("extract", save(model, folder / "m.onnx"), *words)
    part = onnx.load(folder / "m_part.onnx")
    onnx.checker.check_model(part, full_check=True)
    return part


def assert_agrees(part, values):
    run = session(part)
    outputs = run.run(None, {i.name: values[i.name] for i in run.get_inputs()})
    for declared, output in zip(part.graph.output, outputs, strict=True):
        np.testing.assert_array_equal(output, values[declared.name])


@pytest.mark.parametrize(
    ("words", "inputs", "ops", "weights"),
    [
        ("--outputs active", "x", "MatMul Split Relu", "w"),
        ("--inputs mixed,gate", "mixed gate", "Mul Add", "b"),
        ("--inputs hidden --outputs mixed,left", "hidden", "Split Relu Add", ""),
        ("--inputs left,x --outputs mixed", "left x", "MatMul Split Relu Add", "w"),
        ("--inputs active,active --outputs active", "active", "", ""),
        ("--outputs z,z", "gate", "Add", "b"),
    ],
)
def test_a_part_computes_what_the_whole_does(tmp_path, words, inputs, ops, weights):
    part = extract(onnx.shape_inference.infer_shapes(net()), tmp_path, *words.split())
    assert [i.name for i in part.graph.input] == inputs.split()
    assert [node.op_type for node in part.graph.node] == ops.split()
    assert [tensor.name for tensor in part.graph.initializer] == weights.split()
    assert_agrees(part, all_values(net(), FEED))


def test_the_result_has_the_inferred_types(tmp_path):
    path = save(net(), tmp_path / "m.onnx")
    result = hone_json("extract", path, "--inputs", "hidden", "--outputs", "active")
    assert result["inputs"] == [{"name": "hidden", "type": "float[N,6]"}]
    assert result["outputs"] == [{"name": "active", "type": "float[N,3]"}]
    assert result["nodes"] == {"before": 6, "after": 2}


def test_a_weight_can_become_an_input(tmp_path):
    part = extract(net(), tmp_path, "--inputs", "gate,b", "--outputs", "z")
    assert not part.graph.initializer
    assert_agrees(part, {"gate": FEED["gate"], "b": np.zeros(3, np.float32), "z": FEED["gate"]})


def test_before_ir_4_weights_stay_among_the_inputs(tmp_path):
    model = net(opset=8, ir=3)
    for tensor in model.graph.initializer:
        model.graph.input.append(onnx.helper.make_tensor_value_info(tensor.name, 1, tensor.dims))
    part = extract(model, tmp_path, "--inputs", "x", "--outputs", "hidden")
    assert [i.name for i in part.graph.input] == ["x", "w"]
    assert_agrees(part, all_values(model, FEED))


def test_what_a_subgraph_captures_is_kept_or_cut(tmp_path):
    model = parse("""g (bool c, float[2] x) => (float[2] y) {
        a = Neg(x) b = Exp(x)
        y = If(c) <then_branch = t () => (float[2] u) { u = Relu(a) },
                   else_branch = e () => (float[2] v) { v = Abs(b) }> }""")
    part = extract(model, tmp_path, "--inputs", "c,a,x")
    assert [node.op_type for node in part.graph.node] == ["Exp", "If"]
    for condition in (True, False):
        assert_agrees(part, all_values(model, {"c": np.array(condition), "x": normal(2)}))


def test_a_name_may_hold_a_comma(tmp_path):
    model = net()
    model.graph.node[2].output[0] = model.graph.node[3].input[0] = "a,b"
    part = extract(model, tmp_path, "--outputs", r"a\,b,left")
    assert [output.name for output in part.graph.output] == ["a,b", "left"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "--inputs, --outputs or both"),
        ("--outputs hiden", "did you mean 'hidden'?"),
        ("--outputs first", "its output is 'hidden'"),
        ("--inputs active --outputs y", "also depend on 'x', 'gate'"),
    ],
)
def test_a_wrong_cut_is_explained(tmp_path, words, message):
    done = hone("extract", save(net(), tmp_path / "m.onnx"), *words.split(), status=2)
    assert message in " ".join(done.stderr.split())
    assert not (tmp_path / "m_part.onnx").exists()
