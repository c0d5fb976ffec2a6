"""Each edit of hone.ONNXModel beside the same edit of a ModelProto."""

import copy
import gc
import random

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import normal, parse, save, session
from support.small_models import classifier, named, operators

import hone


def diamond():
    text = """g (float[2,3] x) => (float[2,3] y) {
        a = Add(x, w)
        left = Relu(a)
        right = LeakyRelu<alpha = 0.5>(a)
        both = Mul(left, right)
        y = Sub(both, w)
    }"""
    return named(parse(text, w=normal(3), unused=normal(2)))


@pytest.fixture
def proto():
    return diamond()


@pytest.fixture
def model():
    return hone.ONNXModel(diamond())


def outline(proto):
    graph = proto.graph
    return (
        [
            (n.name, n.domain, n.op_type, [*n.input], [*n.output], [*n.attribute])
            for n in graph.node
        ],
        [(t.name, t.data_type, numpy_helper.to_array(t).tolist()) for t in graph.initializer],
        [*graph.input],
        [*graph.output],
        [(opset.domain, opset.version) for opset in proto.opset_import],
        proto.ir_version,
    )


def assert_alike(model, proto):
    assert outline(model.model) == outline(proto)


def names(nodes):
    return [node.name for node in nodes]


def test_reading(tmp_path, proto):
    model = hone.ONNXModel(save(proto, tmp_path / "m.onnx"))
    assert_alike(model, proto)
    graph = proto.graph
    assert (model.input_info(), model.output_info()) == ([*graph.input], [*graph.output])
    assert model.initializer() == [*graph.initializer] and model.graph() == model.model.graph
    assert model.get_initializer("w") == graph.initializer[0] and not model.get_initializer("a")
    assert (model.ir_version(), model.opset_import()) == (9, [*proto.opset_import])
    assert model.model_path == str(tmp_path / "m.onnx") and not model.large_size
    assert model.graph_info == {node.name: node.op_type for node in graph.node}
    readers = {i: [n.name for n in graph.node if i in n.input] for m in graph.node for i in m.input}
    assert {name: names(nodes) for name, nodes in model.input_name_to_nodes.items()} == readers
    makers = {node.output[0]: node.name for node in graph.node}
    assert {name: node.name for name, node in model.output_name_to_node.items()} == makers


@pytest.mark.parametrize("live", [True, False])
def test_finding_by_handle_or_by_proto(model, proto, live):
    a, left, right, both, y = model.nodes() if live else proto.graph.node
    assert names(model.get_children(a)) == names([left, right]) == names(model.get_parents(both))
    assert model.get_parent(both, 1) == model.nodes()[2]
    assert model.get_parent(y, 1) is None and model.get_parent(y, 2) is None
    assert model.get_nodes_chain([y], [a]) == names([y, both, left, right])
    assert model.get_nodes_chain(["make_both"], ["make_left", "make_right"]) == ["make_both"]
    graph, extra = None if live else model.graph(), helper.make_node("Neg", ["x"], ["n"], "extra")
    assert model.find_node_by_name("make_left", [], graph) == model.nodes()[1]
    assert model.find_node_by_name("extra", [extra], graph) is extra
    assert model.find_node_by_name("absent", [extra], graph) is None
    found = model.find_nodes_by_initializer(graph, proto.graph.initializer[0])
    assert found == [model.nodes()[0], model.nodes()[4]]
    with pytest.raises(hone.ArgumentError, match="no node 'absent'"):
        model.get_nodes_chain(["absent"], [])


def test_a_removed_node_leaves_a_gap_until_its_readers_are_rewired(model, proto, tmp_path):
    left = model.nodes()[1]
    model.remove_node(proto.graph.node[1])
    model.remove_node(left)
    del proto.graph.node[1]
    assert_alike(model, proto)
    for attempt in (lambda: model.save(tmp_path / "m.onnx"), lambda: hone.run(model), model.check):
        with pytest.raises(hone.ModelError, match="'left'"):
            attempt()
    assert not list(tmp_path.iterdir())
    model.replace_input_of_all_nodes(left.output[0], left.input[0])
    model.update()
    proto.graph.node[2].input[0] = "a"
    model.save(tmp_path / "m.onnx")
    assert outline(onnx.load(tmp_path / "m.onnx")) == outline(proto)


def test_adding_and_sorting(model, proto):
    new = [
        helper.make_node("Abs", ["n"], ["m"], "abs"),
        helper.make_node("Neg", ["x"], ["n"], "neg"),
    ]
    model.add_nodes(new)
    model.nodes()[0].input[0] = proto.graph.node[0].input[0] = "m"
    proto.graph.node.extend(new)
    assert_alike(model, proto)
    model.topological_sort(enable_subgraph=True)
    assert names(model.nodes())[:3] == ["neg", "abs", "make_a"]
    onnx.checker.check_model(model.model, full_check=True)
    model.find_node_by_name("neg").input = ["y"]
    with pytest.raises(hone.ModelError, match=r"cycle.*depends on itself$"):
        model.topological_sort()


def test_subgraphs_are_read_renamed_and_sorted():
    text = """g (bool c, float[2] x) => (float[2] y) { a = Neg(x)
        y = If(c)<then_branch = t () => (float[2] p) { q = Abs(a) p = Relu(q) },
                  else_branch = e () => (float[2] r) { r = Identity(x) }> }"""
    model = hone.ONNXModel(named(parse(text)))
    choice = model.nodes()[1]
    assert model.input_name_to_nodes["a"] == [choice]
    branch = choice.attributes["then_branch"]
    branch.node.reverse()
    choice.attributes["then_branch"] = branch
    model.rename_tensor("a", "negated")
    model.topological_sort(True)
    assert [n.input[0] for n in choice.attributes["then_branch"].node] == ["negated", "q"]
    onnx.checker.check_model(model.model, full_check=True)


def test_changing_a_node(model, proto):
    for node in model.nodes()[2], proto.graph.node[2]:
        node.name, node.op_type = "selu", "Selu"
        node.attribute.append(helper.make_attribute("gamma", 2.0))
        del node.attribute[0]
        node.input.append("w")
        node.input.pop()
    assert_alike(model, proto)
    node = model.nodes()[2]
    assert node.attributes == {"gamma": 2.0} and node.input == ["a"] and node.domain == ""
    del node.attributes["gamma"]
    assert not node.to_proto().attribute


def test_replacing_names(model, proto):
    left, right = proto.graph.node[1:3]
    hone.ONNXModel.replace_node_input(model.nodes()[1], "a", "x")
    hone.ONNXModel.replace_node_input(left, old_input_name="a", new_input_name="x")
    model.replace_node_output(right, "right", "r")  # changes the proto, and the node it stands for
    assert (left.input, right.output) == (["x"], ["r"])
    assert_alike(model, proto)
    model.replace_input_of_all_nodes("w", "v", white_optype=["Sub"])
    model.replace_input_of_all_nodes("x", "z", black_optype=["Relu"])
    model.replace_output_of_all_nodes("both", "b", black_optype=["Mul"])
    model.replace_output_of_all_nodes("left", "l", white_optype=["Relu"])
    proto.graph.node[4].input[1], proto.graph.node[0].input[0], left.output[0] = "v", "z", "l"
    assert_alike(model, proto)


def test_initializers(model, proto):
    new = [numpy_helper.from_array(normal(2, 2, seed=i), name) for i, name in enumerate("pqw")]
    model.add_initializer(new[0])
    model.add_initializers(new)
    proto.graph.initializer.extend(new[:2])
    model.set_initializer("p", np.arange(4))
    square = numpy_helper.from_array(np.float32([[0, 1], [2, 3]]), "p")
    proto.graph.initializer[2].CopyFrom(square)
    assert_alike(model, proto)
    model.remove_initializer(new[1])
    model.remove_initializers(new[:2])
    del proto.graph.initializer[2:]
    assert_alike(model, proto)
    model.add_node(helper.make_node("Constant", [], ["k"], value=square))
    model.remove_unused_constant()
    del proto.graph.initializer[1]
    assert_alike(model, proto)
    with pytest.raises(hone.ArgumentError, match="no initializer 'p'"):
        model.set_initializer("p", [1])


def test_a_lone_item_stands_for_a_list_and_other_types_are_refused(model, proto):
    model.remove_initializers("unused")
    assert list(model.weights) == ["w"]
    assert model.get_nodes_chain(model.nodes()[1], proto.graph.node[0]) == ["make_left"]
    with pytest.raises(TypeError, match="NodeProto, not str"):
        model.remove_node("make_left")
    with pytest.raises(TypeError, match="not int"):
        hone.ONNXModel(proto, folder=3)


def test_the_interface_and_versions(model, proto):
    info = helper.make_tensor_value_info("both", TensorProto.FLOAT, [2, 3])
    flag = helper.make_tensor_value_info("flag", TensorProto.BOOL, [])
    model.set_output(info)
    model.remove_output("y")
    model.set_input(flag)
    model.set_opset("", 18)
    model.set_ir_version(10)
    proto.graph.output[0].CopyFrom(info)
    proto.graph.input.append(flag)
    proto.opset_import[0].version, proto.ir_version = 18, 10
    assert_alike(model, proto)
    model.remove_input(flag)
    assert model.input() == ["x"]
    model.model = diamond()
    assert_alike(model, diamond())


@pytest.mark.parametrize("kind", sorted(helper.get_all_tensor_dtypes()))
def test_weights_of_every_type(model, kind):
    dtype = helper.tensor_dtype_to_np_dtype(kind)
    for values in np.array([[1, 0, 1]]), np.array(1), np.empty((0, 2)):
        array = values.astype(str).astype(object) if dtype.kind == "O" else values.astype(dtype)
        model.weights["t"] = array
        stored = model.get_initializer("t")
        assert tuple(stored.dims) == array.shape
        stored.dims[:] = [array.size]  # some versions of onnx cannot unpack a scalar
        for got in model.weights["t"], numpy_helper.to_array(stored).reshape(array.shape):
            assert (got.dtype, got.shape) == (array.dtype, array.shape)
            assert repr(got.tolist()) == repr(array.tolist())


def test_views_and_nodes_outlive_edits_and_their_model(tmp_path):
    path = save(classifier(), tmp_path / "m.onnx")
    model = hone.ONNXModel(path)
    view, node = model.weights["dense"], model.nodes()[0]
    assert np.shares_memory(view, model.weights["dense"]) and not view.flags.owndata
    with pytest.raises(ValueError, match="WRITEABLE"):
        view.flags.writeable = True
    model.weights["dense"] = view * 2
    rows, doubled = view[1:], model.weights["dense"]
    model.save(path)
    assert (hone.ONNXModel(path).weights["dense"] == doubled).all()
    model.save(path)
    model.remove_node(node)
    del model.weights["dense"], model, view
    path.unlink()
    gc.collect()
    assert (node.op_type, node.in_graph) == ("Conv", False)
    del node
    gc.collect()
    expected = normal(512, 5, scale=0.1)
    assert (rows == expected[1:]).all() and (doubled == expected * 2).all()


@pytest.mark.posix("a mapped file that can be overwritten")
def test_a_file_that_was_overwritten_in_place_is_not_read(tmp_path):
    path = save(classifier(), tmp_path / "m.onnx")
    model = hone.ONNXModel(path)
    save(diamond(), path)
    for read in model.initializer, model.graph, model.to_bytes, lambda: model.weights["dense"]:
        with pytest.raises(hone.FileError, match="while hone had it open"):
            read()


def test_a_copy_is_apart_and_takes_nodes_of_the_original(model, proto):
    other = copy.deepcopy(model)
    other.remove_nodes(other.nodes())
    other.remove_node(model.nodes()[0])
    other.add_nodes(model.nodes())
    assert_alike(model, proto)
    assert_alike(other, proto)
    assert not set(other.nodes()) & set(model.nodes())


def test_external_data(tmp_path):
    hone.ONNXModel(classifier()).save_model_to_file(tmp_path / "m.onnx", True)
    assert (tmp_path / "m.onnx.data").stat().st_size >= 512 * 5 * 4
    assert outline(onnx.load(tmp_path / "m.onnx")) == outline(classifier())
    bare = onnx.load(tmp_path / "m.onnx", load_external_data=False)
    assert_alike(hone.ONNXModel(bare, folder=tmp_path), classifier())
    with pytest.raises(hone.Error, match="external data"):
        hone.ONNXModel(bare)


def test_scales_and_export_to_qdq(tmp_path):
    text = """g (float[2,3] x) => (float[2,4] y) {
        x_quantized = QuantizeLinear(x, xs, xz)
        y_quantized = QLinearMatMul(x_quantized, xs, xz, w, ws, xz, ys, xz)
        y = DequantizeLinear(y_quantized, ys, xz)
    }"""
    scales = {"xs": np.float32(0.02), "ws": np.float32(0.01), "ys": np.float32(0.05)}
    weights = np.arange(0, 240, 20, np.uint8).reshape(3, 4)
    proto = parse(text, w=weights, xz=np.uint8(128), **scales)
    model = hone.ONNXModel(proto)
    stored = {tensor.name: tensor for tensor in proto.graph.initializer}
    assert model.get_scale_zero("y_quantized") == (stored["ys"], stored["xz"])
    assert model.get_scale_zero("xs") == (None, None)
    model.export(tmp_path / "qdq.onnx")
    assert "QLinearMatMul" in operators(model)
    assert "QLinearMatMul" not in operators(hone.ONNXModel(tmp_path / "qdq.onnx"))
    feeds = {"x": normal(2, 3)}
    expected = session(proto).run(None, feeds)
    np.testing.assert_allclose(session(tmp_path / "qdq.onnx").run(None, feeds), expected, atol=1e-6)


def edit_at_random(rng, model, proto, fresh):
    """Makes one edit of both. Most keep the graph whole, and some break it."""
    nodes, handles = proto.graph.node, model.nodes()
    at = rng.randrange(len(nodes))
    node, handle = nodes[at], handles[at]
    tensors = ["x", "w", *(other.output[0] for other in nodes)]
    action = rng.choice(["add", "add", "bypass", "rewire", "rename", "weight", "remove"])
    if action == "add":
        new = helper.make_node("Add", [node.input[0], rng.choice(["x", "w"])], [fresh], fresh)
        model.add_node(new)
        handle.input[0] = node.input[0] = fresh
        nodes.append(new)
    elif action == "rewire":
        old, new = node.input[-1], rng.choice(tensors)
        model.replace_node_input(handle, old, new)
        node.input[:] = [new if name == old else name for name in node.input]
    elif action == "weight":
        values = normal(3, seed=at)
        model.set_initializer("w", values)
        proto.graph.initializer[0].CopyFrom(numpy_helper.from_array(values, "w"))
    elif node.output[0] != "y":
        old, new = node.output[0], fresh if action == "rename" else node.input[0]
        if action == "rename":
            model.rename_tensor(old, new)
            node.output[0] = new
        else:
            model.remove_node(rng.choice([handle, node]))
            del nodes[at]
        if action == "bypass":
            model.replace_input_of_all_nodes(old, new)
        for other in nodes if action != "remove" else ():
            other.input[:] = [new if name == old else name for name in other.input]


def is_whole(proto):
    """Every node can be reached, and y has the shape that only x can give it."""
    wide, waiting = {"x": True, "w": False}, list(proto.graph.node)
    while ready := [node for node in waiting if all(name in wide for name in node.input)]:
        wide |= {node.output[0]: any(wide[name] for name in node.input) for node in ready}
        waiting = [node for node in waiting if node.output[0] not in wide]
    return not waiting and wide["y"]


def test_random_edits_never_corrupt_a_graph():
    outcomes = []
    for seed in range(80):
        rng, proto = random.Random(seed), diamond()
        model = hone.ONNXModel(proto)
        for step in range(rng.randrange(1, 14)):
            edit_at_random(rng, model, proto, f"t{step}")
            assert outline(model.model) == outline(proto), seed
        outcomes.append(is_whole(proto))
        if not outcomes[-1]:
            with pytest.raises(hone.ModelError):
                model.to_bytes()
            continue
        saved, feeds = onnx.load_from_string(model.to_bytes()), {"x": normal(2, 3)}
        onnx.checker.check_model(saved, full_check=True)
        np.testing.assert_array_equal(*(session(m).run(None, feeds) for m in (saved, proto)))
    assert 15 < sum(outcomes) < 65
