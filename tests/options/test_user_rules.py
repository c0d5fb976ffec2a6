"""optimize --rule."""

import json

import numpy as np
import onnx
import pytest
from support import hone, hone_json, normal, parse, save, session

NET = """g (float[N, 4] x) => (float[N, 4] y) <float one = {1}> {
    same = Identity(x) grown = Exp(same) more = Add(one, grown) soft = Log(more) y = Tanh(soft) }"""
SOFTPLUS = "Log(Exp(x) + 1) -> Softplus(x)"


@pytest.fixture
def net(tmp_path):
    return save(parse(NET), tmp_path / "m.onnx")


def operators(net):
    return [node.op_type for node in onnx.load(net.with_name("m_opt.onnx")).graph.node]


def test_a_rule_is_applied_beside_the_others_and_verified(net):
    result = hone_json("optimize", net, "--rule", SOFTPLUS)
    assert {"rule": SOFTPLUS, "capability": "user_rules", "count": 1} in result["rules"]
    assert result["verification"]["status"] == "verified"
    assert operators(net) == ["Softplus", "Tanh"]
    feed = {"x": normal(3, 4)}
    got = session(net.with_name("m_opt.onnx")).run(None, feed)
    np.testing.assert_allclose(got, session(net).run(None, feed), atol=1e-6)


def test_at_level_none_only_the_given_rules_fire(net):
    second = "Tanh(x) -> Sigmoid(x * 2) * 2 - 1"
    hone("optimize", net, "--level", "none", "--rule", SOFTPLUS, "--rule", second)
    assert operators(net) == ["Identity", "Softplus", "Mul", "Sigmoid", "Mul", "Sub"]


def test_a_wrong_rule_is_taken_back_unless_verification_is_off(net):
    result = hone_json("optimize", net, "--rule", "Tanh(x) -> Sigmoid(x)")
    assert result["verification"]["banned"] == [{"rule": "Tanh(x) -> Sigmoid(x)", "value": "y"}]
    assert operators(net)[-1] == "Tanh"
    hone("optimize", net, "--rule", "Tanh(x) -> Sigmoid(x)", "--no-verify")
    assert operators(net)[-1] == "Sigmoid"


def test_a_rule_that_changes_nothing_is_named_and_explained(net):
    rule = "Tanh(Softplus(x)) -> Mish(x)"
    words = ["optimize", net, "--no-verify", "--rule", SOFTPLUS, "--rule", rule]
    warnings = " ".join(hone(*words).stderr.split())
    assert f"'{rule}' changed nothing" in warnings and SOFTPLUS not in warnings
    [miss] = hone_json(*words, "--why", "user-rules")["why"]["misses"]
    assert miss["rule"] == rule and "Mish" in miss["reason"]


def test_an_invalid_replacement_is_declined(net):
    result = hone_json("optimize", net, "--rule", "Tanh(x) -> Constant(x)", "--why", "user-rules")
    assert "the new Constant would be invalid" in result["why"]["misses"][0]["reason"]


def test_a_build_takes_rules_from_its_config_and_records_them(net, tmp_path):
    config, out = tmp_path / "c.json", tmp_path / "out"
    config.write_text(json.dumps({"rules": [SOFTPLUS], "quant": None}))
    hone("build", net, "-c", config, "-o", out)
    optimized = onnx.load(out / "m_optimized.onnx")
    assert [node.op_type for node in optimized.graph.node] == ["Softplus", "Tanh"]
    assert json.loads((out / "build_config.json").read_text())["rules"] == [SOFTPLUS]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("Tanh(x)", "PATTERN -> REPLACEMENT"),
        ("Tanj(x) -> x", "no operator 'Tanj'"),
        ("Tanh(x -> x", "expected ')' at column 8"),
        ("Tanh(x) -> Relu(y)", "the pattern has no name 'y'"),
        ("x -> Relu(x)", "a pattern needs an operator"),
        ("Tanh(x) -> Relu|Abs(x)", "which operator to make"),
        ("Reshape(x, [1]) -> x", "can only be an attribute"),
        ("Tanh(x) -> Tanh(x)", "does not come to an end"),
    ],
)
def test_a_faulty_rule_is_refused(net, rule, message):
    assert message in " ".join(hone("optimize", net, "--rule", rule, status=2).stderr.split())
    assert not net.with_name("m_opt.onnx").exists()
