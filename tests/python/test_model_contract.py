"""What code that was written for Neural Compressor 2.6 expects of an ONNXModel."""

import copy
import inspect
import pickle

import numpy as np
import onnx
import pytest
from onnx import helper
from support import normal, parse, save, session
from support.small_models import classifier, images, named, operators

import hone

# Each method with the names of its arguments.
METHODS = """
    add_initializer(tensor) add_initializers(tensors) add_node(node) add_nodes(nodes_to_add)
    add_tensors_to_outputs(tensor_names) check_is_large_model() export(save_path,conf)
    find_node_by_name(node_name,new_nodes_list,graph) find_nodes_by_initializer(graph,initializer)
    framework() get_children(node,input_name_to_nodes) get_initializer(name)
    get_initializer_share_num(name) get_node(name)
    get_nodes_chain(start_node,stop_node,result_chain)
    get_parent(node,idx,output_name_to_node) get_parents(node,output_name_to_node)
    get_scale_zero(tensor) get_siblings(node) graph() initializer() input() ir_version()
    is_smoothquant_model() match_first_parent(node,parent_op_type,output_name_to_node,exclude)
    match_parent(node,parent_op_type,input_index,output_name_to_node,exclude,return_indice)
    match_parent_path(node,parent_op_types,parent_input_index,output_name_to_node,return_indice)
    nodes() opset_import() output() re_org_output(origin_output) remove_initializer(tensor)
    remove_initializers(init_to_remove) remove_node(node) remove_nodes(nodes_to_remove)
    remove_tensors_from_outputs(tensor_names) remove_unused_init() remove_unused_nodes()
    replace_input_of_all_nodes(old_input_name,new_input_name,white_optype,black_optype)
    replace_node_input(node,old_input_name,new_input_name)
    replace_node_output(node,old_output_name,new_output_name)
    replace_output_of_all_nodes(old_output_name,new_output_name,white_optype,black_optype)
    save(root,overwrite) save_model_to_file(output_path,use_external_data_format,overwrite)
    set_initializer(tensor,array,raw) topological_sort(enable_subgraph) update()
"""
ABSENT = {
    "find_ffn_matmul": "match_parent_path",
    "find_qkv_in_attention": "match_parent_path",
    "find_split_node_for_layer_wise_quantization": "match_parent_path",
    "find_split_nodes": "match_parent_path",
    "hf_config": "AutoConfig",
    "load_model_initializer_by_tensor": "read as it is used",
    "merge_split_models": "merge_models",
    "split_model_with_node": "hone.extract",
    "write_external_data_to_new_location": "save_model_to_file",
}


def forked():
    text = """g (float[2,3] x) => (float[2,3] y) {
        a = Add(x, w)
        left = Relu(a)
        right = Relu(a)
        square = Mul(a, a)
        sum = Sum(square, left, right)
        y = Sum(sum, w, w)
    }"""
    return named(parse(text, w=normal(2, 3), unused=normal(2)))


@pytest.fixture
def model():
    return hone.ONNXModel(forked())


@pytest.fixture(params=["handles", "protos"])
def nodes(request, model):
    return model.nodes() if request.param == "handles" else forked().graph.node


def made(nodes):
    return [node.output[0] for node in nodes]


def test_arguments_have_their_names_and_order(model):
    for call in METHODS.split():
        name = call.partition("(")[0]
        assert f"{name}({','.join(inspect.signature(getattr(model, name)).parameters)})" == call


def test_what_is_absent_says_what_to_use(model):
    for name, advice in ABSENT.items():
        with pytest.raises(AttributeError, match=f"no {name}: .*{advice}"):
            getattr(model, name)


def test_inputs_and_outputs_are_names(model):
    assert (model.input(), model.output()) == (["x"], ["y"])


def test_notes_go_with_a_copy(model, tmp_path):
    assert (model.framework(), model.q_config, model.model_path) == ("onnxruntime", None, None)
    model.q_config, model.model_path = {"approach": "static"}, tmp_path / "m.onnx"
    for other in copy.copy(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        assert (other.q_config, other.model_path) == (model.q_config, str(tmp_path / "m.onnx"))
    assert copy.deepcopy(model).q_config is not model.q_config
    assert hone.ONNXModel(forked()).q_config is None


def test_external_data_makes_a_model_large(model, tmp_path):
    path = tmp_path / "m.onnx"
    onnx.save(classifier(), path, save_as_external_data=True, location="m.data")
    large = hone.ONNXModel(path, ignore_warning=True, load_external_data=False)
    assert large.is_large_model and not large.large_size and not model.is_large_model
    model.model_path = path
    model.model = onnx.load(path, load_external_data=False)
    model.check_is_large_model()
    assert model.is_large_model and (model.weights["dense"] == large.weights["dense"]).all()


def test_smoothquant_is_known_by_its_names(model):
    assert not model.is_smoothquant_model()
    model.rename_tensor("w", "x_smooth_scale")
    assert model.is_smoothquant_model()


def test_neighbours_are_listed_once(model, nodes):
    a, left, _, square, _, y = nodes
    assert made(model.get_children(a)) == ["left", "right", "square"]
    assert made(model.get_parents(square)) == ["a"]
    assert made(model.get_siblings(left)) == ["right", "square"]
    assert model.get_siblings(a) == model.get_siblings(y) == []
    assert made(model.input_name_to_nodes["w"]) == ["a", "y"]
    for graph in None, model.graph():
        assert made(model.find_nodes_by_initializer(graph, "w")) == ["a", "y"]
    shares = [model.get_initializer_share_num(name) for name in ("w", "unused", "a")]
    assert shares == [2, 0, 0]
    assert model.get_node("make_left") == left and model.get_node("left") is None


def test_nodes_without_names_have_siblings_and_ancestors(model):
    for node in model.nodes():
        node.name = ""
    assert made(model.get_siblings(model.get_producer("square"))) == ["left", "right"]
    assert len(model.get_nodes_chain([model.get_producer("y")], [])) == 6


def test_a_map_takes_the_place_of_the_graph(model, nodes):
    a, left, _, _, total, _ = nodes
    readers, makers = model.input_name_to_nodes, model.output_name_to_node
    model.remove_node(left)
    assert made(model.get_children(a)) == ["right", "square"]
    assert made(model.get_children(a, readers)) == ["left", "right", "square"]
    assert made(model.get_parents(total, makers)) == ["square", "left", "right"]
    assert model.get_parent(total, 1) is None and model.get_parent(total, 1, makers) == left
    assert model.match_first_parent(total, "Relu", makers) == (left, 1)
    assert model.match_parent(total, "Relu", output_name_to_node=makers) == left
    assert model.match_parent_path(total, ["Relu", "Add"], [1, 0], makers) == [left, a]
    assert model.get_children(a, {}) == model.get_parents(total, {}) == []


def test_matching_a_parent(model, nodes):
    _, left, right, _, total, _ = nodes
    indices = []
    assert model.match_parent(total, "Relu", return_indice=indices) == left
    assert model.match_parent(total, "Relu", exclude=[left], return_indice=indices) == right
    assert model.match_parent(total, "Add", return_indice=indices) is None
    assert model.match_parent(total, "Relu", 2, return_indice=indices) == right
    assert indices == [1, 2, None]
    for index, exclude in (0, []), (3, []), (2, [right]):
        assert model.match_parent(total, "Relu", index, exclude=exclude) is None
    with pytest.raises(hone.ArgumentError, match="cannot be -1"):
        model.match_parent(total, "Relu", -1)


def test_matching_a_path(model, nodes):
    y, indices = nodes[-1], []
    path = model.match_parent_path(y, ["Sum", "Relu", "Add"], [0, None, None], None, indices)
    assert (made(path), indices) == (["sum", "left", "a"], [1, 0])
    assert model.match_parent_path(y, ["Sum", "Relu"], [0, 0]) is None
    with pytest.raises(hone.ArgumentError, match="2 operators needs as many indices, not 1"):
        model.match_parent_path(y, ["Sum", "Relu"], [0])


def test_a_chain_goes_on_from_an_earlier_one(model):
    chain = model.get_nodes_chain(["make_left"], [])
    assert model.get_nodes_chain(["make_sum"], ["make_right"], chain) is chain
    assert chain == ["make_left", "make_a", "make_sum", "make_square"]
    assert model.get_nodes_chain(["make_a"], []) == ["make_a"]


def test_a_node_equals_its_proto(model):
    proto = forked().graph.node[1]
    assert proto in model.nodes() and model.nodes().index(proto) == 1
    proto.attribute.append(helper.make_attribute("alpha", 1.0))
    assert proto not in model.nodes()


def test_inner_tensors_as_outputs(tmp_path):
    model, [sample] = hone.ONNXModel(classifier()), images(1)
    model.add_tensors_to_outputs(["r", "scores", "n", "r"])
    assert model.output() == ["scores", "r", "n"]
    assert model.output_info()[0] == classifier().graph.output[0]
    model.save(tmp_path / "m.onnx")
    _, rectified, normed = session(tmp_path / "m.onnx").run(None, sample)
    assert normed.min() < 0 and (rectified == np.maximum(normed, 0)).all()
    [outputs] = hone.run(hone.optimize(model).model, input_data=sample).outputs
    np.testing.assert_allclose(outputs["n"], normed, atol=1e-4)
    model.re_org_output(["n", "scores"])
    with pytest.raises(hone.ArgumentError, match="no output 'r'"):
        model.re_org_output(["r"])
    assert model.output() == ["n", "scores"]
    model.remove_tensors_from_outputs(["n", "absent"])
    assert model.to_bytes() == hone.ONNXModel(classifier()).to_bytes()
    model.add_tensors_to_outputs(["absent"])
    with pytest.raises(hone.ModelError, match="'absent'"):
        model.check()


def test_an_initializer_takes_raw_bytes(model):
    model.set_initializer("w", np.full(6, 0x3F800000, np.uint32), raw=True)
    with pytest.raises(hone.ArgumentError, match="holds 48 bytes"):
        model.set_initializer("w", np.zeros(6), raw=True)
    np.testing.assert_array_equal(model.weights["w"], np.ones((2, 3), np.float32), strict=True)


def test_only_loose_nodes_are_removed():
    text = """g (float[2] x) => (float[2] y, float[2] shown, float kept) {
        kept = Constant<value = float {1}>()
        unread = Constant<value = float {2}>()
        loose = Neg(spare)
        dead = Neg(x)
        q = QuantizeLinear(x, scale)
        dq = DequantizeLinear(q, scale)
        codes = QuantizeLinear(x, step)
        y = DequantizeLinear(codes, step)
    }"""
    weights = {name: normal(2) for name in ("spare", "shown", "unused")}
    model = hone.ONNXModel(parse(text, **weights, scale=np.float32(1), step=np.float32(1)))
    model.remove_unused_init()
    assert list(model.weights) == ["spare", "shown", "scale", "step"]
    model.remove_unused_nodes()
    assert made(model.nodes()) == ["kept", "dead", "codes", "y"]
    assert list(model.weights) == ["shown", "step"]
    model.check()


def test_rewiring_the_children_reaches_into_a_subgraph():
    text = """g (bool c, float[2] x) => (float[2] y) { a = Identity(x)
        y = If(c)<then_branch = t () => (float[2] p) { p = Add(a, w) },
                  else_branch = e () => (float[2] r) { r = Neg(a) }> }"""
    model = hone.ONNXModel(parse(text, w=np.float32([1, 2])))
    identity = model.nodes()[0]
    for child in model.get_children(identity):
        hone.ONNXModel.replace_node_input(child, "a", "x")
    model.remove_node(identity)
    model.remove_unused_nodes()
    [outputs] = hone.run(model, input_data={"c": True, "x": [10, 20]}).outputs
    assert operators(model) == ["If"] and outputs["y"].tolist() == [11, 22]


def test_export_takes_only_the_config_that_asks_for_qdq(tmp_path):
    model = hone.ONNXModel(save(forked(), tmp_path / "m.onnx"))
    with pytest.raises(hone.ArgumentError, match="takes no Torch2ONNXConfig"):
        model.export(tmp_path / "out.onnx", type("Torch2ONNXConfig", (), {})())
    assert not (tmp_path / "out.onnx").exists()
    model.export(tmp_path / "out.onnx", type("ONNXQlinear2QDQConfig", (), {})())
    assert operators(hone.ONNXModel(tmp_path / "out.onnx")) == operators(model)
