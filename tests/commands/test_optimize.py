"""The optimize command: choosing capabilities, dry runs, sizes, opsets and verification."""

import json
import os
from collections import Counter

import numpy as np
import onnx
import pytest
from support import driver, hone, hone_json, normal, operators, parse, save, session

NET = """net (float[N, 3, H, 4] x) => (float[N, 4, H, 4] y) {
    same = Identity (x)
    [conv] c = Conv (same, w)
    [norm] n = BatchNormalization (c, gamma, beta, mean, var)
    y = Relu (n)
}"""
WEIGHTS = {
    "w": normal(4, 3, 1, 1),
    "gamma": normal(4, seed=1),
    "beta": normal(4, seed=2),
    "mean": normal(4, seed=3),
    "var": np.abs(normal(4, seed=4)),
}
IMAGES = normal(2, 3, 5, 4)
UNFUSED = ["Conv", "BatchNormalization", "Relu"]


@pytest.fixture
def net(tmp_path):
    return save(parse(NET, **WEIGHTS), tmp_path / "net.onnx")


def optimize(path, *words, **options):
    """The result document and the checked model."""
    target = path.with_name("out.onnx")
    report = hone_json("optimize", path, "-o", target, *words, **options)
    onnx.checker.check_model(target, full_check=True)
    return report, onnx.load(target)


def assert_agree(model, original, x=IMAGES):
    got, want = (session(m).run(None, {"x": x}) for m in (model, original))
    np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5)


def test_the_result_is_verified_and_reported(net):
    before = net.read_bytes()
    report, model = optimize(net)
    assert report["nodes"] == {"before": 4, "after": 2}
    assert {(r["rule"], r["count"]) for r in report["rules"]} == {
        ("identity", 1),
        ("conv-batchnorm", 1),
    }
    verification = report["verification"]
    assert (verification["status"], verification["banned"]) == ("verified", [])
    assert verification["samples"] >= 2 and verification["max_error"] < 1e-4
    assert model.graph.node[0].name == "conv"
    assert_agree(model, net)
    assert net.read_bytes() == before
    assert "Nodes: 4 -> 2 (50.0% reduction)" in hone("optimize", net).stdout


@pytest.mark.parametrize(
    ("flags", "left"),
    [
        ("--level basic", UNFUSED),
        ("--level extended", ["Conv", "Relu"]),
        ("--disable-conv-bn-fusion", UNFUSED),
        ("--disable-conv-bn-fusion --enable-conv-bn-fusion", ["Conv", "Relu"]),
        ("--level none --enable-conv-bn-fusion", ["Identity", "Conv", "Relu"]),
        ("--enable-conv-activation-fusion", ["Conv", "Relu"]),
        ("--enable-conv-activation-fusion --ep cpu", ["FusedConv"]),
    ],
)
def test_levels_and_switches(net, flags, left):
    report, model = optimize(net, "--no-verify", *flags.split())
    assert operators(model) == left
    assert report["verification"]["status"] == "skipped"
    assert_agree(model, net)


def test_level_none_changes_nothing(net):
    assert optimize(net, "--level", "none", "--no-verify")[1] == onnx.load(net)


def test_a_capability_that_needs_a_provider_says_so(net):
    done = hone("optimize", net, "--no-verify", "--enable-conv-activation-fusion")
    assert "--ep cpu" in done.stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("flat.json", '{"conv_bn_fusion": false}'),
        ("flat.yaml", "conv-bn-fusion: false\n"),
        ("build.json", '{"export": null, "optim": {"conv_bn_fusion": false}, "quant": {}}'),
    ],
)
def test_config_files_and_flags_that_beat_them(net, name, text):
    config = net.with_name(name)
    config.write_text(text)
    assert operators(optimize(net, "--no-verify", "-c", config)[1]) == UNFUSED
    _, model = optimize(net, "--no-verify", "--enable-conv-bn-fusion", "-c", config)
    assert operators(model) == ["Conv", "Relu"]


def test_foreign_keys_of_a_config_get_a_warning(net):
    config = net.with_name("winml.json")
    config.write_text('{"nchwc_transformer": true, "gelu_fusion": true}')
    done = hone("optimize", net, "--no-verify", "-c", config)
    assert "nchwc_transformer" in done.stderr and "gelu_fusion" not in done.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"conv_bn_fuson": true}', "did you mean 'conv_bn_fusion'"),
        ('{"optim": {"zzzzzzzz": true}}', "--list-capabilities"),
        ('{"gelu_fusion": "maybe"}', "true or false"),
    ],
)
def test_a_bad_config_is_refused(net, text, cause):
    config = net.with_name("bad.json")
    config.write_text(text)
    message = " ".join(hone("optimize", net, "-c", config, status=2).stderr.split())
    assert cause in message and "bad.json" in message
    assert not net.with_name("net_opt.onnx").exists()


def test_capabilities_are_listed_with_their_rules():
    listed = {c["name"]: c for c in hone_json("optimize", "--list-capabilities")["capabilities"]}
    assert {"conv-batchnorm", "batchnorm-conv"} <= set(listed["conv_bn_fusion"]["rules"])
    assert listed["conv_bn_fusion"]["level"] == "extended"
    assert listed["clamp_constant_values"]["changes_results"]
    assert listed["clamp_constant_values"]["level"] is None
    rules = Counter(rule for entry in listed.values() for rule in entry["rules"])
    assert max(rules.values()) == 1, "a ban and a test know a rule by its name"
    text = hone("optimize", "--list-capabilities").stdout
    assert all(name in text for name in listed)


def test_check_optim_names_the_places_and_writes_nothing(net):
    report = hone_json("optimize", net, "--check-optim")
    assert {r["rule"]: r["at"] for r in report["rules"]}["conv-batchnorm"] == ["norm"]
    assert "conv-batchnorm, 1 time" in hone("optimize", net, "--check-optim").stdout
    assert list(net.parent.iterdir()) == [net]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("=> (", "=> (float[N, 4, H, 4] c, ", "'c' is also an output"),
        ("4] x)", "4] x, float[4] gamma)", "found 'gamma' (an input)"),
    ],
)
def test_why_a_fusion_did_not_fire(tmp_path, old, new, reason):
    path = save(parse(NET.replace(old, new), **WEIGHTS), tmp_path / "net.onnx")
    (miss,) = hone_json("optimize", path, "--why", "conv-bn-fusion")["why"]["misses"]
    assert miss["rule"] == "conv-batchnorm" and "'norm'" in miss["node"]
    assert reason in miss["reason"]
    assert reason in " ".join(hone("optimize", path, "--why", "conv_bn_fusion").stdout.split())


def test_why_of_a_capability_that_is_off(net):
    told = hone("optimize", net, "--why", "conv-bn-fusion", "--level", "basic").stdout
    assert "is off with these options: pass --enable-conv-bn-fusion" in told
    assert hone_json("optimize", net, "--why", "bias_gelu_fusion")["why"]["needs"] == "--ep cpu"


def test_why_tells_each_real_miss_once(tmp_path):
    layer = """squares{0} = Mul (x{0}, x{0})
        power{0} = ReduceMean <axes = [-1]> (squares{0})
        safe{0} = Add (power{0}, one)
        root{0} = Sqrt (safe{0})
        inverse{0} = Div (one, root{0})
        x{1} = Mul (x{0}, inverse{0})
    """
    layers = "".join(layer.format(i, i + 1) for i in range(3))
    text = f"g (float[N, 4] x0) => (float[N, 4] x3) <float one = {{1}}> {{ {layers} }}"
    path = save(parse(text), tmp_path / "norms.onnx")
    misses = hone_json("optimize", path, "--why", "fuse_rmsnorm")["why"]["misses"]
    assert ["--opset 23" in miss["reason"] for miss in misses] == [True] * 3
    told = hone("optimize", path, "--why", "fuse_rmsnorm").stdout
    assert told.count("--opset 23") == 1 and "and at 2 more" in told
    assert hone_json("optimize", path, "--why", "quick_gelu_fusion")["why"]["misses"] == []


@pytest.mark.parametrize(
    ("flags", "sizes"), [("--dim N=2", [2, "H"]), ("--shape x=2x3x5x4", [2, 5])]
)
def test_fixed_sizes_reach_inputs_and_outputs(net, flags, sizes):
    report, model = optimize(net, *flags.split())
    assert report["verification"]["status"] == "verified"
    for info in [*model.graph.input, *model.graph.output]:
        assert [d.dim_param or d.dim_value for d in info.type.tensor_type.shape.dim][::2] == sizes
    assert_agree(model, net)


def test_the_opset_rises_only_on_request(tmp_path):
    text = """g (float[N, 3, H, 4] x) => (float[N, H, 4] y) {
        s = Softmax <axis = 1> (x)
        c = Clip <min = 0.01> (s)
        y = ReduceSum <axes = [1], keepdims = 0> (c)
    }"""
    path = save(parse(text, opset=9, ir=4), tmp_path / "old.onnx")
    _, model = optimize(path, "--no-verify")
    assert (model.opset_import[0].version, model.ir_version) == (9, 4)
    report, model = optimize(path, "--opset", 21)
    assert model.opset_import[0].version == report["opset"]["after"] == 21
    assert report["verification"]["status"] == "verified"
    assert_agree(model, path)
    assert "opset" in hone("optimize", path, "--opset", 8, status=2).stderr


def test_a_fusion_asked_for_by_name_raises_no_opset_in_vain(net):
    report, _ = optimize(net, "--no-verify", "--enable-gelu-fusion")
    assert report["opset"] == {"before": 17, "after": 17, "raised_for": None}


def test_ir_3_stays_ir_3(tmp_path):
    listed = "".join(f", float{list(a.shape)} {name}" for name, a in WEIGHTS.items())
    text = NET.replace("4] x)", f"4] x{listed})")
    path = save(parse(text, opset=8, ir=3, **WEIGHTS), tmp_path / "old.onnx")
    _, model = optimize(path)
    assert (model.ir_version, operators(model)) == (3, ["Conv", "Relu"])
    assert [i.name for i in model.graph.input] == ["x", *(t.name for t in model.graph.initializer)]
    assert_agree(model, path)


def test_the_output_may_be_the_input(net):
    original = onnx.load(net)
    hone("optimize", net, "-o", net)
    assert operators(onnx.load(net)) == ["Conv", "Relu"]
    assert_agree(net, original)
    assert list(net.parent.iterdir()) == [net]


def test_a_custom_operator_is_optimized_around_but_not_verified(tmp_path):
    text = NET.replace("Relu", "com.example.Mystery")
    path = save(parse(text, **WEIGHTS), tmp_path / "custom.onnx")
    report, model = optimize(path)
    assert operators(model) == ["Conv", "Mystery"]
    assert report["verification"]["status"] == "not_verified"
    assert "Mystery" in report["verification"]["reason"]
    assert "Not verified: " in hone("optimize", path).stdout


def test_without_a_runtime_the_model_is_not_verified(net):
    missing = net.with_name("no_runtime.so")
    report, model = optimize(net, env=os.environ | {"HONE_ORT_LIB": str(missing)})
    assert operators(model) == ["Conv", "Relu"]
    assert report["verification"]["status"] == "not_verified"
    assert missing.name in report["verification"]["reason"]
    assert missing.name in hone("optimize", net, "--ort-lib", missing, status=2).stderr


def test_a_random_model_is_not_verified_and_nothing_is_banned(tmp_path):
    text = """g (float[64] x) => (float[64] y) {
        same = Identity (x)
        noise = RandomNormalLike (same)
        y = Add (same, noise)
    }"""
    report, model = optimize(save(parse(text), tmp_path / "random.onnx"))
    assert operators(model) == ["RandomNormalLike", "Add"]
    assert report["verification"]["banned"] == []


def test_a_change_that_was_asked_for_is_reported_and_kept(tmp_path):
    text = "g (float[N] x) => (float[N] y) <float never = {-30000}> { y = Add (x, never) }"
    path = save(parse(text), tmp_path / "mask.onnx")
    assert optimize(path)[0]["rules"] == []
    report, model = optimize(path, "--enable-clamp-constant-values")
    verification = report["verification"]
    assert (verification["status"], verification["banned"]) == ("differs", [])
    assert verification["max_error"] == pytest.approx(29000, abs=1)
    assert onnx.numpy_helper.to_array(model.graph.initializer[0]) == -1000


def optimize_wrongly(folder, body):
    """The bans and the operators left, once the model has proved to be right."""
    path = save(parse(f"g (float[N, 8] x) => (float[N, 8] y) {{ {body} }}"), folder / "in.onnx")
    report = json.loads(driver("optimize_wrongly", path, folder / "out.onnx").stdout)
    assert report["verification"]["status"] == "verified"
    assert_agree(folder / "out.onnx", path, normal(3, 8))
    bans = [(ban["rule"], ban["value"]) for ban in report["verification"]["banned"]]
    return bans, Counter(operators(onnx.load(folder / "out.onnx")))


def test_bisection_bans_a_rule_only_where_it_is_wrong(tmp_path):
    body = "".join(
        f"{name}0 = {op} (x) {name}1 = Identity ({name}0) {name}2 = Mul ({name}1, {name}1) "
        f"{name} = Sqrt ({name}2) "
        for name, op in [("a", "Exp"), ("b", "Tanh"), ("c", "Sigmoid"), ("d", "Abs")]
    )
    bans, left = optimize_wrongly(tmp_path, body + "y = Sum (a, b, c, d)")
    assert bans == [("wrong-if-negative", "b")]
    assert (left["Sqrt"], left["Identity"]) == (1, 0)


def test_bisection_gives_up_on_a_rule_that_is_always_wrong(tmp_path):
    body = "".join(f"s{i + 1} = Sin (s{i}) " for i in range(10))
    bans, left = optimize_wrongly(tmp_path, f"s0 = Identity (x) {body} y = Neg (s10)")
    assert {rule for rule, _ in bans} == {"always-wrong"}
    assert len(bans) < 10 and bans[-1][1] is None
    assert left == {"Sin": 10, "Neg": 1}


def test_bisection_finds_what_keeps_the_model_from_loading(tmp_path):
    bans, left = optimize_wrongly(tmp_path, "a = Identity (x) b = Sinh (a) y = Identity (b)")
    assert {rule for rule, _ in bans} == {"does-not-load"}
    assert left == {"Sinh": 1}


def amplifying_model():
    """A phase of a million turns, from a product whose sums the runtime may reorder."""
    text = """g (float[N, 64] x) => (float[N, 64] y) <float turns = {1e6}> {
        biased = Gemm(x, w, b)
        normal = BatchNormalization(biased, gamma, beta, mean, var)
        image = Reshape(normal, square)
        mixed = Conv(image, filters)
        scaled = BatchNormalization(mixed, gamma, beta, mean, var)
        flat = Flatten(scaled)
        bent = Tanh(flat)
        phase = Mul(bent, turns)
        y = Sin(phase)
    }"""
    names = ("b", "gamma", "beta", "mean", "var")
    vectors = {name: 1 + np.abs(normal(64, seed=i)) for i, name in enumerate(names)}
    return parse(
        text,
        w=normal(64, 64, scale=0.1),
        filters=normal(64, 64, 1, 1, scale=0.03),
        square=np.array([0, 64, 1, 1]),
        **vectors,
    )


def test_a_model_that_amplifies_rounding_keeps_its_outputs(tmp_path):
    model, out = amplifying_model(), tmp_path / "out.onnx"
    result = hone_json("optimize", save(model, tmp_path / "in.onnx"), "-o", out)["verification"]
    assert (result["status"], result["banned"]) == ("verified", [])
    assert result["held_back"] == ["conv_bn_fusion", "matmul_bn_fusion"]
    feed = {"x": normal(3, 64, seed=9)}
    np.testing.assert_array_equal(session(out).run(None, feed), session(model).run(None, feed))


def test_such_a_model_is_fused_for_a_target_and_verified_in_stretches(tmp_path):
    source, out = save(amplifying_model(), tmp_path / "in.onnx"), tmp_path / "out.onnx"
    result = hone_json("optimize", source, "-o", out, "--ep", "cpu")["verification"]
    assert (result["status"], result["banned"], result["held_back"]) == ("verified", [], [])
    assert result["pinned_values"] == 1 and result["runtime_drift"] > 1e-3
    assert "BatchNormalization" not in {node.op_type for node in onnx.load(out).graph.node}


def test_nodes_are_counted_as_inspect_does_with_functions_expanded(tmp_path):
    text = """g (float[2] x) => (float[2] y) { a = local.f(x) b = local.f(a) y = local.f(b) }
        <domain: "local", opset_import: ["" : 17]> f (p) => (q) { r = Sin(p) q = Exp(r) }"""
    path = save(parse(text), tmp_path / "m.onnx")
    assert sum(cost["nodes"] for cost in hone_json("inspect", path)["operators"].values()) == 6
    assert optimize(path)[0]["nodes"] == {"before": 6, "after": 6}
