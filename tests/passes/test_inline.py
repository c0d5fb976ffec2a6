"""Inlining local functions."""

import numpy as np
import onnx
import pytest
from support import local_function, nodes, normal, parse, session
from support.editing import assert_same, assert_stands_in, edit, edit_all


def model_of(body, *functions, outputs="float[2,3] y", opset=17):
    return parse(
        f"g (float[2,3] x, bool c) => ({outputs}) {{ {body} }}\n" + "".join(functions), opset, 10
    )


def calls(model):
    return [node.op_type for node in nodes(model.graph) if node.domain == "local"]


def branches(then, otherwise, suffix=""):
    return (
        f"<then_branch = a () => (float[2,3] p{suffix}) {{ p{suffix} = {then} }}, "
        f"else_branch = b () => (float[2,3] q{suffix}) {{ q{suffix} = {otherwise} }}>"
    )


TWICE = local_function("twice (a) => (b) { b = Add (a, a) }")
LEAKY = local_function("leaky <slope> (a) => (b) { b = LeakyRelu <alpha: float = @slope> (a) }")

INLINED = {
    "twice over": (2, model_of("t = local.twice (x) y = local.twice (t)", TWICE)),
    "names that clash": (
        1,
        model_of(
            "t = Neg (x) u = local.f (t) y = Add (u, t)",
            local_function("f (y) => (x) { t = Abs (y) x = Mul (t, y) }"),
        ),
    ),
    "attribute": (1, model_of("y = local.leaky <slope = 0.5> (x)", LEAKY)),
    "attribute left out": (1, model_of("y = local.leaky (x)", LEAKY)),
    "attribute passed down, or its default": (
        4,
        model_of(
            "t = local.f (x) y = local.f <s = 3.0> (t)",
            local_function(
                "f <s: float = 0.25> (a) => (b) { b = local.leaky <slope: float = @s> (a) }"
            ),
            LEAKY,
        ),
    ),
    "omitted input": (
        1,
        model_of(
            'top = Constant <value = float {0.5}> () y = local.f (x, "", top)',
            local_function("f (a, low, high) => (b) { b = Clip (a, low, high) }"),
        ),
    ),
    "omitted output": (
        1,
        model_of(
            '"", y = local.f (x)', local_function("f (a) => (d, b) { d = Neg (a) b = Exp (d) }")
        ),
    ),
    "output read inside": (
        1,
        model_of(
            "t, u = local.f (x) y = Sub (t, u)",
            local_function("f (a) => (b, d) { d = Neg (a) b = Exp (d) }"),
        ),
    ),
    "call in a subgraph": (
        1,
        model_of(f"y = If {branches('local.twice (x)', 'Neg (x)')} (c)", TWICE),
    ),
    "subgraph in a function": (
        2,
        model_of(
            "y = local.f (x, c)",
            local_function(
                f"f (a, k) => (b) {{ b = If {branches('Neg (a)', 'local.twice (a)')} (k) }}"
            ),
            TWICE,
        ),
    ),
    "older opset, same operators": (
        1,
        model_of("y = local.f (x)", local_function("f (a) => (b) { b = Exp (a) }", opset=13)),
    ),
}


@pytest.mark.parametrize("name", INLINED)
def test_calls_are_replaced_by_what_they_compute(name, tmp_path):
    count, model = INLINED[name]
    edited = edit(tmp_path, "inline", model)
    for condition in (False, True):
        assert_stands_in(edited, model, {"x": normal(2, 3), "c": np.array(condition)})
    assert edited.count == count
    assert not calls(edited.model) and not edited.model.functions
    assert [opset.domain for opset in edited.model.opset_import] == [""]


def run_inlined(tmp_path, model):
    edited = edit(tmp_path, "inline", model)
    assert edited.model, edited.error
    assert not calls(edited.model)
    return session(edited.model).run(None, {"x": normal(2, 3), "c": np.array(True)})


def test_an_output_may_be_an_input_or_repeated(tmp_path):
    model = model_of(
        "u, v, y = local.f (x)",
        local_function("f (a) => (a, b, b) { b = Neg (a) }"),
        outputs="float[2,3] u, float[2,3] v, float[2,3] y",
    )
    assert_same(run_inlined(tmp_path, model), [normal(2, 3), -normal(2, 3), -normal(2, 3)])


def test_a_call_may_leave_out_its_last_outputs(tmp_path):
    model = model_of(
        "y = local.f (x)", local_function("f (a) => (b, d) { d = Neg (a) b = Abs (d) }")
    )
    assert_same(run_inlined(tmp_path, model), [abs(normal(2, 3))])


def test_overloads_are_told_apart(tmp_path):
    negate = local_function("twice (a) => (b) { b = Neg (a) }")
    model = model_of("t = local.twice (x) y = local.twice (t)", TWICE, negate)
    model.functions[1].overload = model.graph.node[1].overload = "negative"
    assert_same(run_inlined(tmp_path, model), [-2 * normal(2, 3)])


def test_a_graph_given_as_an_attribute_is_copied_for_each_reference(tmp_path):
    choose = "b = If <then_branch: graph = @way, else_branch: graph = @way> (k)"
    model = model_of(
        "y = local.f <way = w () => (float[2,3] p) { p = local.twice (x) }> (c)",
        local_function(f"f <way> (k) => (b) {{ {choose} }}"),
        TWICE,
    )
    assert_same(run_inlined(tmp_path, model), [2 * normal(2, 3)])


def test_imports_of_a_function_join_the_models(tmp_path):
    body = local_function(
        "f (a) => (b) { b = com.microsoft.Gelu (a) }", extra=', "com.microsoft" : 1'
    )
    model = model_of("y = local.f (x)", body)
    expected = session(model).run(None, {"x": normal(2, 3), "c": np.array(True)})
    model.opset_import.pop()
    assert_same(run_inlined(tmp_path, model), expected)


def test_a_function_that_means_something_else_at_the_models_opset_stays(tmp_path):
    old = local_function(
        "old (a) => (b) { s = Softmax <axis = 0> (a) b = local.leaky (s) }", opset=11
    )
    model = model_of("t = local.twice (x) y = local.old (t)", TWICE, old, LEAKY)
    edited = edit(tmp_path, "inline", model)
    assert calls(edited.model) == ["old"]
    assert [kept.name for kept in edited.model.functions] == ["old", "leaky"]


def chain(length, body):
    """f0 calls f1 as `body` says, and so on down to a Neg."""
    links = [
        local_function(f"f{i} (a, k) => (b) {{ {body(f'local.f{i + 1}')} }}") for i in range(length)
    ]
    return model_of(
        "y = local.f0 (x, c)", *links, local_function(f"f{length} (a, k) => (b) {{ b = Neg (a) }}")
    )


def test_calls_stay_where_inlining_would_know_no_bounds(tmp_path):
    doubling = chain(60, lambda f: f"t = {f} (a, k) b = {f} (t, k)")
    assert calls(edit(tmp_path, "inline", doubling).model) == ["f0"]


def test_a_long_chain_of_calls_is_inlined(tmp_path):
    edited = edit(tmp_path, "inline", chain(5000, lambda f: f"b = {f} (a, k)"))
    assert [node.op_type for node in edited.model.graph.node] == ["Neg"]


def test_inlining_nests_no_deeper_than_protobuf_readers_go(tmp_path):
    nesting = chain(80, lambda f: f"b = If {branches(f'{f} (a, k)', 'Neg (a)')} (k)")
    edited = edit(tmp_path, "inline", nesting)
    assert edited.count > 10 and len(calls(edited.model)) == 1
    onnx.checker.check_model(edited.model)


def test_invalid_calls_are_errors(tmp_path):
    ping = local_function("ping (a) => (b) { b = local.pong (a) }")
    pong = local_function("pong (a) => (b) { b = local.ping (a) }")
    entry = local_function("f (a) => (b) { b = local.ping (a) }")
    second = local_function("f (a, b) => (b) { t = Neg (a) }")
    refusals = [
        (model_of("y = local.f (x)", entry, ping, pong), "function 'ping' calls itself"),
        (model_of("y = local.twice (x, x)", TWICE), "it has 2 inputs and 1 outputs"),
        (model_of("y = local.f (x)", second), "its output 'y' is an omitted input"),
    ]
    results = edit_all(tmp_path, [("inline", model) for model, _ in refusals])
    for (_, message), edited in zip(refusals, results, strict=True):
        assert message in edited.error
